"""Requests and replies for a run's records."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from memory_api.core.validation import LongList, Reference, Strict
from memory_api.runs.schemas import LeaseId
from memory_api.store.queries.run_records import SEPARATOR

# Far above the limit on memories, since a task's writes must go in together however many they are.
_LARGEST_BATCH = 10_000
_MOST_SEGMENTS = 16


def _selector(text: str) -> str:
    if text.count(SEPARATOR) >= _MOST_SEGMENTS:
        raise ValueError(f"must have at most {_MOST_SEGMENTS} segments")
    return text


def _name(text: str) -> str:
    if text.endswith(SEPARATOR):
        raise ValueError(f"must not end with {SEPARATOR}, which stands for a folder")
    return text


Selector = Annotated[Reference, AfterValidator(_selector)]
Position = Annotated[int, Field(ge=0, lt=2**63)]
Order = Literal["ascending", "descending"]


class RecordPut(Strict):
    name: Annotated[Selector, AfterValidator(_name)]
    value: Any = Field(description="Its strings can be redacted, except under a member `$fixed`.")
    position: Position = Field(default=0, description="Its place in a list. Kept in the clear.")
    if_absent: bool = Field(default=False, description="Leave a record of this name as it is.")


class RecordChanges(Strict):
    """All are made, or none. Deletions come first, then the puts in order."""

    put: LongList[RecordPut] = Field(default=[], max_length=_LARGEST_BATCH)
    delete: list[Selector] = Field(
        default=[], max_length=_LARGEST_BATCH, description="Names, or folders such as `a/b/`."
    )
    lease: LeaseId | None = None
    copied_from: Reference | None = Field(
        default=None, description="A run whose records this one gets, so that erasures follow."
    )


class RecordQuery(Strict):
    names: list[Selector] | None = Field(
        default=None, max_length=_LARGEST_BATCH, description="Names or folders. By default, all."
    )
    max_position: Position | None = None
    order: Order = "ascending"


class ChangeCounts(BaseModel):
    put: int
    deleted: int


class RecordView(BaseModel):
    name: str
    value: Any
    position: int
    created_at: datetime
