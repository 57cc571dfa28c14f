"""A tenant's retention policy, and the deadlines that it sets for a record."""

import copy
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

import yaml

from retention.durations import Duration
from retention.rules import (
    RECORDS,
    Facts,
    Record,
    Rule,
    RuleError,
    check_fields,
    is_name,
    parse_rule,
)

__all__ = [
    "Deadlines",
    "Facts",
    "Record",
    "Schedule",
    "ScheduleError",
    "default_schedule",
    "earliest",
    "parse_schedule",
    "shipped_schedule",
]

RunTreatment = Literal["redact", "drop"]

MOST_RULES = 1000
SHIPPED = ("default", "chat")


class ScheduleError(ValueError):
    """A policy is refused. `position` counts rules from 1, and is None for a fault outside them."""

    def __init__(self, cause: str, position: int | None = None, rule: str | None = None) -> None:
        self.cause = cause
        self.position = position
        self.rule = rule
        named = f" ({rule})" if rule else ""
        super().__init__(cause if position is None else f"rule {position}{named}: {cause}")


@dataclass(frozen=True, slots=True)
class Deadlines:
    """A record's deadlines. `watches_use` says that using it may postpone `expires_at`."""

    expires_at: datetime | None
    review_at: datetime | None
    archive_at: datetime | None
    watches_use: bool
    rules: tuple[str, ...]


_NEVER = Deadlines(expires_at=None, review_at=None, archive_at=None, watches_use=False, rules=())


class Schedule:
    """A checked policy, made by `parse_schedule`."""

    def __init__(
        self, document: dict[str, Any], rules: list[Rule], runs_that_read_erased: RunTreatment
    ) -> None:
        self.rules = tuple(rules)
        self.runs_that_read_erased = runs_that_read_erased
        self._document = copy.deepcopy(document)
        self._rules_by_record = {
            record: [rule for rule in rules if record in rule.records] for record in RECORDS
        }

    @property
    def document(self) -> dict[str, Any]:
        """The policy as it was written, in plain JSON."""
        return copy.deepcopy(self._document)

    def deadlines(self, facts: Facts) -> Deadlines:
        """Of the rules that match, the shortest wins for each deadline."""
        matching = [rule for rule in self._rules_by_record[facts.record] if rule.matches(facts)]
        if not matching:
            return _NEVER
        changed_at = facts.changed_at
        idle_since = max(changed_at, facts.used_at or changed_at)
        indexed_since = max(changed_at, facts.unarchived_at or changed_at)
        unreviewed_since = max(changed_at, facts.confirmed_at or changed_at)
        return Deadlines(
            expires_at=earliest(
                _first_end(changed_at, [rule.max_age for rule in matching]),
                _first_end(idle_since, [rule.max_idle for rule in matching]),
            ),
            review_at=_first_end(unreviewed_since, [rule.review_after for rule in matching]),
            archive_at=_first_end(indexed_since, [rule.archive_after for rule in matching]),
            watches_use=any(rule.max_idle for rule in matching),
            rules=tuple(rule.name for rule in matching),
        )


def parse_schedule(document: Any) -> Schedule:
    """Check a policy that was read from YAML or JSON, or raise `ScheduleError`."""
    try:
        check_fields(document, ("rules", "runs_that_read_erased"), "the policy")
    except RuleError as error:
        raise ScheduleError(str(error)) from None
    treatment = document.get("runs_that_read_erased", "redact")
    if treatment not in get_args(RunTreatment):
        raise ScheduleError("runs_that_read_erased must be redact or drop")
    written = document.get("rules")
    if not isinstance(written, list) or len(written) > MOST_RULES:
        raise ScheduleError(f"rules must be a list of at most {MOST_RULES} rules")
    return Schedule(document, _parse_rules(written), treatment)


def default_schedule() -> Schedule:
    return shipped_schedule("default")


@cache
def shipped_schedule(name: str) -> Schedule:
    if name not in SHIPPED:
        raise ScheduleError(f"the shipped retention policies are {' and '.join(SHIPPED)}")
    text = files("retention").joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    return parse_schedule(yaml.safe_load(text))


def earliest(*times: datetime | None) -> datetime | None:
    """The first of some deadlines, where None stands for never."""
    return min(filter(None, times), default=None)


def _first_end(start: datetime, durations: list[Duration | None]) -> datetime | None:
    return earliest(*[duration.after(start) for duration in durations if duration])


def _parse_rules(written: list[Any]) -> list[Rule]:
    rules: dict[str, Rule] = {}
    for position, entry in enumerate(written, start=1):
        try:
            rule = parse_rule(entry)
        except RuleError as error:
            name = entry.get("name") if isinstance(entry, dict) else None
            raise ScheduleError(str(error), position, name if is_name(name) else None) from None
        if rule.name in rules:
            raise ScheduleError("an earlier rule has the same name", position, rule.name)
        rules[rule.name] = rule
    return list(rules.values())
