"""Requests and replies for contexts."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from memory_api.core.validation import LongList, Name, Strict, Timezone
from memory_api.memory.search.schemas import SearchRequest

PROFILE_TOKENS = 500

Budget = Annotated[int, Field(ge=1, le=1_000_000)]


class ContextRequest(SearchRequest):
    """With `run_id`, the query defaults to the run's task and its latest user message."""

    owners: LongList[Name] = Field(default=[], description="With `run_id`, the run's by default.")
    limit: int | None = Field(  # type: ignore[assignment]
        default=None, ge=1, description="Without one, memories fill `max_tokens`."
    )
    max_tokens: Budget = 2000

    def as_search(self) -> SearchRequest:
        return self.model_copy(update={"limit": self.limit or 1})


class ProfileRequest(Strict):
    owner: Name
    max_tokens: Budget = PROFILE_TOKENS
    timezone: Timezone | None = None


class ProfileView(BaseModel):
    text: str
    tokens: int
    memory_ids: list[str]


class ContextView(BaseModel):
    id: str
    text: str
    tokens: int
    memory_ids: list[str]
    run_id: str | None = None
    run_revision: int | None = Field(default=None, description="The revision that it shows.")
    created_at: datetime | None = None
    expires_at: datetime | None = None
