"""Read which slots a statement fills, and tell when one statement replaces another."""

from collections.abc import Iterable
from dataclasses import dataclass

from policies import slot_words as known
from policies.slot_claims import Claim, claims_of
from policies.slot_clauses import clauses


@dataclass(frozen=True)
class Reading:
    """The claims of each clause, the main one first. A clause of unknown shape has none."""

    clauses: tuple[tuple[Claim, ...], ...] = ()

    @property
    def slots(self) -> set[str]:
        return {claim.slot for clause in self.clauses for claim in clause}

    @property
    def is_lasting(self) -> bool:
        """Of a habit's shape, only an ending surely is: "I have a question" has that shape too."""
        claims = (claim for clause in self.clauses for claim in clause)
        return any(not claim.is_habit or (claim.is_news and not claim.holds) for claim in claims)

    @property
    def has_parts(self) -> bool:
        return sum(len(clause) or 1 for clause in self.clauses) > 1

    def replaces(self, earlier: "Reading", helped_by: Iterable["Reading"] = ()) -> bool:
        """Whether this contradicts all that the earlier one says, or all that the others leave."""
        if not (all(earlier.clauses) and self.contradicts(earlier)):
            return False
        together = Reading(tuple(clause for each in (self, *helped_by) for clause in each.clauses))
        return all(map(together._overturns, earlier._standing))

    def contradicts(self, earlier: "Reading") -> bool:
        """Whether anything that the earlier statement says no longer holds."""
        return any(self._denies(claim) for clause in earlier._standing for claim in clause)

    @property
    def _standing(self) -> list[tuple[Claim, ...]]:
        known = [clause for clause in self.clauses if clause]
        return [clause for clause in known if clause[0].holds] or known

    def _overturns(self, clause: tuple[Claim, ...]) -> bool:
        denied = [*map(self._denies, clause)]
        return denied[0] or (any(denied) and {claim.slot for claim in clause} <= self.slots)

    def _denies(self, old: Claim) -> bool:
        return any(new.is_sure and _contradicts(new, old) for each in self.clauses for new in each)


def read(text: str) -> Reading:
    return Reading(tuple(claims_of(clause) for clause in clauses(text)))


def _contradicts(new: Claim, old: Claim) -> bool:
    if new.slot != old.slot or not (new.holds or old.holds):
        return False
    if new.is_plan != old.is_plan:
        return old.is_plan and old.holds and _fulfils(new, old)
    if not new.holds:
        return new.value <= old.value
    if not old.holds:
        return old.value <= new.value if new.is_habit else new.value == old.value
    if new.slot == "title" and new.is_news:
        return not new.value <= old.value  # From engineer to senior engineer.
    if new.value <= old.value or old.value <= new.value:
        return False
    if new.is_habit:
        return False  # Tennis on Sundays leaves room for tennis on Mondays.
    if new.place:
        return _lie_apart(new.place, old.place)
    return new.is_news or not (new.is_loose or old.is_loose)


def _fulfils(new: Claim, plan: Claim) -> bool:
    """To live in Berlin still, or to quit one job, leaves the plan for the next standing."""
    if not (new.holds and new.value):
        return False
    return new.value <= plan.value or plan.value <= new.value


def _lie_apart(first: str, second: str) -> bool:
    if first in known.REGIONS or second in known.REGIONS:
        return {first, second} <= known.REGIONS - known.WIDE_REGIONS
    if first in known.COUNTRIES or second in known.COUNTRIES:
        countries = {known.COUNTRY_OF.get(place, place) for place in (first, second)}
        return len(countries) == 2 and countries <= known.COUNTRIES
    return first != second
