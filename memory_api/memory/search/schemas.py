"""The request and the reply of a search."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from memory_api.core.validation import (
    Label,
    LongList,
    Name,
    RecordId,
    Reference,
    Strict,
    Time,
    Timezone,
)
from memory_api.memory.schemas import MemoryView, Namespace
from memory_api.memory.search import filters
from memory_api.store.tables.memories import Kind
from policies.access import Source

Conditions = Annotated[dict[str, Any], AfterValidator(filters.checked_metadata)]
ValueConditions = Annotated[dict[str, Any], AfterValidator(filters.checked_value)]


class SearchFilter(Strict):
    """A memory must meet every field. A list is met by any of its items."""

    kinds: list[Kind] | None = Field(default=None, min_length=1, max_length=100)
    tags: list[Label] | None = Field(default=None, min_length=1, max_length=100)
    sources: list[Source] | None = Field(default=None, min_length=1, max_length=100)
    observed_after: Time | None = Field(default=None, description="At or after.")
    observed_before: Time | None = None
    min_outcome_score: float | None = Field(default=None, ge=0, le=1)
    metadata: Conditions | None = None
    value: ValueConditions | None = None
    key: Reference | None = None
    namespace: Namespace | None = Field(default=None, description="Exactly this one.")

    def matches_sealed(self, metadata: dict[str, Any], value: Any) -> bool:
        return filters.METADATA.matches_fields(metadata, self.metadata or {}) and (
            not self.value or filters.VALUE.matches(value, self.value)
        )


class SearchRequest(Strict):
    query: str | None = Field(default=None, description="Without one, the newest come first.")
    owners: LongList[Name] = Field(min_length=1)
    limit: int = Field(default=10, ge=1)
    offset: int = Field(default=0, ge=0, lt=2**31)
    filter: SearchFilter | None = None
    namespace_prefix: Namespace | None = None
    unindexed: bool = Field(
        default=False, description="After the ranked results, those written with `index: false`."
    )
    min_relevance: float | None = Field(
        default=None, ge=0, le=1, description="Leaves out less relevant results. Needs a query."
    )
    asked_at: Time | None = None
    timezone: Timezone | None = Field(
        default=None, description="For days. By default the owner's latest conversation's, or UTC."
    )
    run_id: RecordId | None = None
    rerank: bool = False

    def unsealed_filters(self) -> dict[str, Any]:
        """Those that the database can apply."""
        sealed = {"metadata", "value"}
        given = self.filter.model_dump(exclude=sealed, exclude_none=True) if self.filter else {}
        return {**given, "prefix": self.namespace_prefix} if self.namespace_prefix else given


class SearchResult(BaseModel):
    memory: MemoryView
    score: float | None = Field(description="Comparable within one search. Null with no query.")
    relevance: float | None = Field(
        description="From 0 to 1, and comparable between searches. Null with no query."
    )
    passage: str | None = Field(description="The part of a long memory that matched.")


class SearchResults(BaseModel):
    results: list[SearchResult]
