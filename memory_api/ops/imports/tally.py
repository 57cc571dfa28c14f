"""Count what becomes of an import's entries, and report each that needs a look."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from memory_api.memory.schemas import ReasonView
from memory_api.ops.imports.items import Broken, Caveat, Place, Skipped
from policies.write import Reason

OUTCOMES = ("stored", "duplicate", "review", "rejected", "skipped", "broken")


@dataclass
class Tally:
    report: Callable[[Place, str], None]
    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # By reason.
    statements: int = 0  # Kept beside the turns of chats that they were picked from.
    former_owners: set[str] = field(default_factory=set)
    caveats: list[str] = field(default_factory=list)

    def pass_over(self, entry: Skipped | Broken | Caveat) -> None:
        if isinstance(entry, Caveat):
            self.caveats.append(f"{entry.place}: {entry.message}")
            self.report(entry.place, entry.message)
        elif isinstance(entry, Broken):
            self.outcomes["broken"] += 1
            self.report(entry.place, entry.cause)
        else:
            self.outcomes["skipped"] += 1
            self.skipped[entry.reason] += 1

    def reject(self, place: Place, reasons: Iterable[Reason | ReasonView]) -> None:
        self.outcomes["rejected"] += 1
        rules = ", ".join(reason.rule for reason in reasons if reason.action == "reject")
        self.report(place, f"rejected by the rule {rules}")
