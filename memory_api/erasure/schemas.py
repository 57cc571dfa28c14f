"""The request and reply models of erasure."""

import unicodedata
from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field, field_validator, model_validator

from memory_api.core.validation import Name, RecordId, Reference, Strict
from memory_api.store.tables.erasure import ErasureKind, ErasureStatus

_TARGETS = ("memory_ids", "owner", "subject", "run_id", "provenance_ref", "mentions", "message")


class Mentions(Strict):
    """All of an owner's memories that have the text as whole words, in any case."""

    owner: Name
    text: Reference

    @field_validator("text")
    @classmethod
    def _has_a_word(cls, text: str) -> str:
        if not any(unicodedata.category(char)[0] in "LNS" for char in text):
            raise ValueError("must have a word")
        return text


class MessageAddress(Strict):
    """One message of a conversation, with the memories that cite it."""

    run_id: RecordId
    number: int = Field(ge=1, lt=2**31)


class ErasureRequest(Strict):
    """Exactly one target."""

    memory_ids: list[RecordId] | None = Field(default=None, min_length=1, max_length=10_000)
    owner: Name | None = None
    subject: Name | None = None
    run_id: RecordId | None = None
    provenance_ref: Reference | None = None
    mentions: Mentions | None = None
    message: MessageAddress | None = None
    dry_run: bool = False

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if sum(getattr(self, name) is not None for name in _TARGETS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_TARGETS)}")
        return self


class ErasureCounts(BaseModel):
    memories: int = Field(description="Every kind but summaries.")
    summaries: int
    embeddings: int
    cache_entries: int
    runs: int
    runs_redacted: int
    contexts: int
    episodes_redacted: int = 0
    memories_redacted: int = Field(default=0, description="Other kinds that lose a quote.")


class ErasureView(BaseModel):
    id: UUID
    kind: ErasureKind = Field(description="Its target's name, or `purge` for a correction's.")
    status: ErasureStatus
    counts: ErasureCounts
    read_by_runs: list[str] | None = Field(
        default=None, description="By provenance_ref only: the runs that read what was erased."
    )
    withdrawn: list[str] = Field(
        default=[],
        description="What a token or MCP client could only withdraw, or a purge held back.",
    )
    memory_ids: list[str] | None = Field(
        default=None,
        description="In a dry run by mentions, subject or provenance_ref: the memories that go.",
    )
    redacted_ids: list[str] | None = Field(
        default=None, description="In a dry run only: the memories that would lose a quote."
    )
    receipt: str | None = None
    created_at: datetime
    completed_at: datetime | None
