"""Requests and replies for promotion."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from memory_api.core.validation import LongList, Reference, Strict
from memory_api.memory.schemas import WriteResult
from memory_api.runs.schemas import RunView
from memory_api.store.tables.memories import Kind


class Candidate(Strict):
    """Cites a message by its number, or a value in the state by its JSON Pointer."""

    message: int | None = Field(default=None, ge=1, lt=2**31)
    pointer: str | None = Field(default=None, max_length=1900)
    content: str | None = Field(default=None, description="By default, all that is cited.")
    kind: Kind = "fact"
    key: Reference | None = None

    @model_validator(mode="after")
    def _cites_one_place(self) -> Self:
        if (self.message is None) == (self.pointer is None):
            raise ValueError("give exactly one of message and pointer")
        return self


class PromotionRequest(Strict):
    candidates: LongList[Candidate] | None = Field(
        default=None, description="Without any, what is worth keeping is picked."
    )
    messages: LongList[Annotated[int, Field(ge=1, lt=2**31)]] | None = Field(
        default=None, description="Pick from the messages with these numbers only."
    )
    episodes: bool = Field(default=False, description="Also keep each user's message whole.")
    only_new: bool = Field(
        default=False, description="Make no episode of a message that was picked from before."
    )

    @model_validator(mode="after")
    def _cites_or_picks(self) -> Self:
        if self.candidates is not None and self.messages is not None:
            raise ValueError("give at most one of candidates and messages")
        if self.candidates is not None and self.episodes:
            raise ValueError("give at most one of candidates and episodes")
        return self


class FinishedRun(RunView):
    results: list[WriteResult] = Field(default=[], description="Those of `promote`.")
