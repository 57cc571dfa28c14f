"""The requests and replies of writing and reading memories."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from memory_api.core.json_text import to_json
from memory_api.core.validation import (
    Label,
    LongList,
    Name,
    RecordIds,
    Reference,
    Seconds,
    Strict,
    Time,
)
from memory_api.erasure.schemas import ErasureView
from memory_api.store.tables.memories import Kind, Status
from policies.access import Sensitivity, Source, Trust

OUT_OF_DATE = "out-of-date"  # The tag of the note that marks a memory so.

Outcome = Literal["stored", "review", "duplicate", "rejected"]
RevisionNumber = Annotated[int, Field(ge=0, lt=2**31)]
Namespace = Annotated[list[Name], Field(max_length=32)]


class ProvenanceIn(Strict):
    source: Source | None = None
    ref: Reference | None = None
    speaker: Name | None = None
    episode: Reference | None = None
    origin: Reference | None = None
    derived_from: RecordIds = []


class MemoryFields(Strict):
    content: str = ""
    kind: Kind = "fact"
    key: Reference | None = None
    namespace: Namespace = []
    value: Any = None
    index: bool = True
    tags: list[Label] = Field(default=[], max_length=100)
    metadata: dict[str, Any] = {}
    subjects: list[Name] = Field(default=[], max_length=100)
    readers: list[Name] = Field(default=[], max_length=100)
    purposes: list[Label] = Field(default=[], max_length=100)
    sensitivity: Sensitivity = "normal"
    provenance: ProvenanceIn = ProvenanceIn()
    observed_at: Time | None = None
    expires_at: Time | None = None
    ttl_seconds: Seconds | None = None
    pinned: bool = Field(default=False, description="Put it first in every context of its owner.")
    supersedes: RecordIds = Field(default=[], description="The owner's memories that it replaces.")


class MemoryWrite(MemoryFields):
    """`content` is required, unless there is a `value`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner": "user:alice", "content": "Prefers aisle seats."}]}
    )

    owner: Name


class BatchWrite(Strict):
    memories: LongList[MemoryWrite]


class MemoryChange(MemoryFields):
    """What is left out stays as it is. `derived_from` adds to the memory's sources."""

    expected_revision: RevisionNumber
    purge_history: bool = False
    superseded_by: None = Field(default=None, description="Send null to make it current again.")


class Marks(BaseModel, frozen=True):
    """What a write does to a memory's pin and links."""

    pinned: bool | None = None
    supersedes: list[str] = []
    unlinks: bool = Field(default=False, description="Whether it clears `superseded_by`.")

    def __bool__(self) -> bool:
        return self.pinned is not None or bool(self.supersedes) or self.unlinks


class ReviewRequest(Strict):
    revision: RevisionNumber | None = None


class Outdating(ReviewRequest):
    content: str | None = Field(default=None, description="What is true now, if anything is.")


class ReasonView(BaseModel):
    rule: str
    action: str
    detail: str


class ProvenanceView(BaseModel):
    source: Source
    ref: str | None
    speaker: str | None
    episode: str | None
    origin: str | None
    derived_from: list[str]
    written_by: str
    confirmed_by: str | None
    run_id: str | None
    message: int | None


WITHDRAWN = ReasonView(
    rule="withdrawn",
    action="review",
    detail="An assistant asked to forget this, or a memory that it repeats or was made from.",
)
FORGOTTEN = ReasonView(
    rule="withdrawn",
    action="review",
    detail="Its user asked to forget this, or a memory that it repeats or was made from.",
)
HELD_BACK = ReasonView(
    rule="withdrawn",
    action="review",
    detail="This was made from a memory that has been corrected, and still has some old words.",
)


class MemoryView(BaseModel):
    """One revision of a memory: the current one, except in a history, a review or `as_of`."""

    id: str
    revision: int
    owner: str
    content: str
    kind: Kind
    key: str | None
    namespace: list[str]
    value: Any
    index: bool
    tags: list[str]
    metadata: dict[str, Any]
    subjects: list[str]
    readers: list[str]
    purposes: list[str]
    sensitivity: Sensitivity
    provenance: ProvenanceView
    status: Status
    trust: Trust
    reasons: list[ReasonView] = Field(description="What the write policy did to this revision.")
    pending_revision: int | None = Field(description="The revision that waits for review.")
    outcome_score: float | None
    observed_at: datetime
    created_at: datetime
    updated_at: datetime
    superseded_at: datetime | None
    review_at: datetime | None
    archived: bool = Field(description="Whether a retention rule has taken it out of search.")
    expires_at: datetime | None
    pinned: bool
    superseded_by: str | None = Field(description="The memory that has replaced this one.")
    proposes: Marks | None = Field(description="What else approving this revision would do.")

    @property
    def is_withdrawn(self) -> bool:
        return WITHDRAWN in self.reasons or self.is_held_back or self.is_forgotten

    @property
    def is_forgotten(self) -> bool:
        return FORGOTTEN in self.reasons

    @property
    def is_held_back(self) -> bool:
        return HELD_BACK in self.reasons

    @property
    def is_out_of_date_note(self) -> bool:
        """It says only that its source no longer holds."""
        vouched = self.trust == "confirmed" and self.provenance.source == "user"
        return vouched and OUT_OF_DATE in self.tags and bool(self.provenance.derived_from)

    def as_text(self) -> str:
        return as_text(self.content, self.value)


def as_text(content: str, value: Any) -> str:
    """All that a memory says, for a model to read."""
    if value is None:
        return content
    return f"{content} {to_json(value)}" if content else to_json(value)


class WriteResult(BaseModel):
    outcome: Outcome
    reasons: list[ReasonView]
    memory: MemoryView | None


class WriteResults(BaseModel):
    results: list[WriteResult]


class Rejection(BaseModel):
    id: str
    revision: int = Field(description="The revision that was destroyed.")
    memory: MemoryView | None = Field(description="What is left, if anything is.")
    erasure: ErasureView | None = Field(default=None, description="Of a withdrawn memory.")
