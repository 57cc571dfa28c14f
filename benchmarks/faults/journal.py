"""What the clients were told, which is all that the checks hold the service to."""

from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memory_api.core.ids import Ref


class Written(NamedTuple):
    memory: str
    revision: int
    content: str


class Step(NamedTuple):
    run: str
    number: int
    content: str
    quotes: str | None  # The id of the memory whose content this is.


@dataclass
class Journal:
    """Threads only append to it and add to its sets, which needs no lock."""

    writes: list[Written] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    grants: list[tuple[str, str]] = field(default_factory=list)  # A run, and an action's key.
    erasures: list[str] = field(default_factory=list)
    erased: set[str] = field(default_factory=set)
    # An owner's erasure also takes an unanswered batch, whose ids no client was told.
    erased_spaces: set[UUID] = field(default_factory=set)
    # Requests that got no answer may have been carried out, but only as a whole.
    perhaps_erased: set[str] = field(default_factory=set)
    all_or_none: list[set[str]] = field(default_factory=list)  # Contents.
    outcomes: list[str] = field(default_factory=list)
    seen_under_load: list[tuple[str, str]] = field(default_factory=list)  # A check, and its fault.

    def never_erased(self, memories: set[str]) -> set[str]:
        unnamed = memories - self.erased - self.perhaps_erased
        return {m for m in unnamed if Ref.parse(m, "mem").space not in self.erased_spaces}
