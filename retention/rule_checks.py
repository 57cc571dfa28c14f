"""Refuse a proposed rule that can never match, and warn of one that may not do what was meant.

A stored policy is never checked, so whatever an earlier release accepted still loads.
"""

from collections.abc import Iterator
from datetime import timedelta

from retention.durations import Duration
from retention.rules import MATCH_VALUES, Rule
from retention.schedule import Schedule, ScheduleError

_LONGEST_TAG = 256
# Each duration, and those that leave it nothing to do if they end no later.
_FORESTALLED_BY = {
    "max_age": ("max_age",),
    "max_idle": ("max_idle", "max_age"),
    "review_after": ("review_after", "max_age"),
    "archive_after": ("archive_after", "max_age"),
}


def check_rules(schedule: Schedule) -> list[tuple[int, str]]:
    """Each warning, with its rule's position from 1. Raises ScheduleError if one cannot match."""
    warnings: list[tuple[int, str]] = []
    for position, rule in enumerate(schedule.rules, start=1):
        if cause := _why_it_cannot_match(rule):
            raise ScheduleError(f"can never match: {cause}", position, rule.name)
        doubts = [*_doubts(rule), *_forestalled(position, schedule.rules)]
        warnings += ((position, doubt) for doubt in doubts)
    return warnings


def _why_it_cannot_match(rule: Rule) -> str | None:
    if rule.trust == frozenset({"stated"}) and rule.sources and "user" not in rule.sources:
        return "only a memory whose source is user has the trust stated"
    if rule.tags and min(map(len, rule.tags)) > _LONGEST_TAG:
        return f"no tag is longer than {_LONGEST_TAG} characters"
    return None


def _doubts(rule: Rule) -> Iterator[str]:
    if (span := rule.archive_after) and not span.months and span.remainder < timedelta(days=1):
        yield f"it takes memories out of search only {span.in_words()} after they are written"
    for field, values in (("owners", rule.owners or ()), ("tags", rule.tags or ())):
        if any("*" in value for value in values):
            yield f"match.{field} takes whole names, so * matches only itself"
        if any(value != value.strip() for value in values):
            yield f"match.{field} has a name that begins or ends with a space"


def _forestalled(position: int, rules: tuple[Rule, ...]) -> Iterator[str]:
    rule = rules[position - 1]
    wider = [(at, other) for at, other in enumerate(rules, start=1) if _covers(other, rule)]
    for field, rivals in _FORESTALLED_BY.items():
        if (own := getattr(rule, field)) is None:
            continue
        for at, other in wider:
            # Of two rules that say the same, the later one is the spare.
            is_twin = at >= position and getattr(other, field) == own and _covers(rule, other)
            counted = rivals[1:] if is_twin else rivals
            if rival := next((r for r in counted if _ends_by(getattr(other, r), own)), None):
                whose = "its own" if at == position else f"rule {at} ({other.name}) and its"
                yield f"{field} is shadowed by {whose} {rival}, which never ends later"
                break


def _covers(wider: Rule, narrower: Rule) -> bool:
    for field in MATCH_VALUES:
        allowed, needed = getattr(wider, field), getattr(narrower, field) or MATCH_VALUES[field]
        if allowed is not None and (needed is None or not allowed.issuperset(needed)):
            return False
    return True


def _ends_by(first: Duration | None, second: Duration) -> bool:
    """Whether `first` ends no later than `second`, on whichever day they start."""
    if first is None:
        return False
    years, months = divmod(abs(second.months - first.months), 12)
    if second.months >= first.months:
        lead = timedelta(days=365 * years + max(28 * months, 30 * months - 2))
    else:
        lead = -timedelta(days=366 * years + 31 * months)
    return first.remainder <= second.remainder + lead
