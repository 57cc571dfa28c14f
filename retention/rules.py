"""One retention rule: how it is written, and which records it matches."""

import difflib
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from retention.durations import Duration, DurationError, parse_duration

Record = Literal["memory", "pending", "old_revision", "run", "finished_run", "context", "cache"]

RECORDS: tuple[Record, ...] = get_args(Record)
LONGEST_NAME = 200
LONGEST_OWNER = 256

# Each field of `match` with the values that it takes. None stands for any text.
MATCH_VALUES: Mapping[str, tuple[str, ...] | None] = {
    "records": RECORDS,
    "kinds": ("fact", "preference", "episode", "procedure", "summary"),
    "tags": None,
    "sources": ("user", "document", "import", "tool", "model"),
    "trust": ("confirmed", "stated", "unconfirmed"),
    "sensitivities": ("normal", "personal", "restricted"),
    "owners": None,
}
DURATIONS = ("max_age", "max_idle", "review_after", "archive_after")

# A field that cannot apply to a record is refused, so that no admin relies on a rule that is idle.
_REVISIONS = ("memory", "pending", "old_revision")
APPLIES_ONLY_TO: Mapping[str, tuple[str, ...]] = {
    "max_idle": ("memory", "run", "finished_run", "context", "cache"),
    "review_after": ("memory",),
    "archive_after": ("memory",),
    **dict.fromkeys(("kinds", "tags", "sources", "trust", "sensitivities"), _REVISIONS),
}


class RuleError(ValueError):
    """Part of a policy is wrong. The message names the field and the cause."""


@dataclass(frozen=True, slots=True)
class Facts:
    """What the rules may know of a stored record. `changed_at` is its last change of content."""

    record: Record
    owner: str
    changed_at: datetime
    used_at: datetime | None = None
    kind: str | None = None
    tags: Container[str] = ()
    source: str | None = None
    trust: str | None = None
    sensitivity: str | None = None
    unarchived_at: datetime | None = None
    confirmed_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """A checked rule. A condition that is None holds for every record."""

    name: str
    records: frozenset[str]
    kinds: frozenset[str] | None = None
    tags: frozenset[str] | None = None
    sources: frozenset[str] | None = None
    trust: frozenset[str] | None = None
    sensitivities: frozenset[str] | None = None
    owners: frozenset[str] | None = None
    max_age: Duration | None = None
    max_idle: Duration | None = None
    review_after: Duration | None = None
    archive_after: Duration | None = None

    def matches(self, facts: Facts) -> bool:
        return (
            facts.record in self.records
            and (self.owners is None or facts.owner in self.owners)
            and (self.kinds is None or facts.kind in self.kinds)
            and (self.sources is None or facts.source in self.sources)
            and (self.trust is None or facts.trust in self.trust)
            and (self.sensitivities is None or facts.sensitivity in self.sensitivities)
            and (self.tags is None or any(tag in facts.tags for tag in self.tags))
        )


def parse_rule(written: Any) -> Rule:
    check_fields(written, ("name", "match", *DURATIONS), "a rule")
    name = written.get("name")
    if not is_name(name):
        raise RuleError(f"name must be printable text of 1 to {LONGEST_NAME} characters")
    match = written.get("match", {})
    check_fields(match, MATCH_VALUES, "match")
    conditions = {field: _parse_values(field, values) for field, values in match.items()}
    durations = {
        field: _parse_duration(field, written[field])
        for field in DURATIONS
        if written.get(field) is not None
    }
    if not durations:
        raise RuleError(f"a rule needs at least one of {', '.join(DURATIONS)}")
    records = conditions.pop("records", frozenset({"memory"}))
    _check_applicable([*conditions, *durations], records)
    if "run" in records:
        records |= {"finished_run"}
    fields: dict[str, Any] = {**conditions, **durations}
    return Rule(name, records, **fields)


def is_name(name: object) -> bool:
    return (
        isinstance(name, str)
        and bool(name.strip())
        and len(name) <= LONGEST_NAME
        and name.isprintable()
    )


def check_fields(written: Any, known: Collection[str], what: str) -> None:
    if not isinstance(written, dict):
        raise RuleError(f"{what} must be a mapping, with fields among {', '.join(known)}")
    for field in written:
        if field not in known:
            raise RuleError(f"{what} has the unknown field {_with_advice(field, known)}")


def _with_advice(unknown: object, known: Collection[str]) -> str:
    shown = str(unknown)[:60]
    if close := difflib.get_close_matches(shown, known, n=1):
        return f"{shown!r}; did you mean {close[0]!r}?"
    return f"{shown!r}; use one of {', '.join(known)}"


def _parse_values(field: str, values: Any) -> frozenset[str]:
    # An empty list is refused: read as "every record", it would destroy what nobody meant to.
    if not isinstance(values, list) or not values:
        raise RuleError(f"match.{field} must be a list of one value or more, or be left out")
    known = MATCH_VALUES[field]
    for value in values:
        if not isinstance(value, str) or not value:
            raise RuleError(f"match.{field} must hold only text that is not empty; quote numbers")
        if known is not None and value not in known:
            raise RuleError(f"match.{field} has the unknown value {_with_advice(value, known)}")
        if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value):
            raise RuleError(f"match.{field} holds a NUL or half of a surrogate pair")
        if field == "owners" and len(value) > LONGEST_OWNER:
            raise RuleError(f"match.owners holds a name of over {LONGEST_OWNER} characters")
    return frozenset(values)


def _parse_duration(field: str, text: Any) -> Duration:
    try:
        return parse_duration(text)
    except DurationError as error:
        raise RuleError(f"{field} {error}") from None


def _check_applicable(fields: Iterable[str], records: frozenset[str]) -> None:
    for field in fields:
        applicable = APPLIES_ONLY_TO.get(field, RECORDS)
        if others := sorted(records.difference(applicable)):
            raise RuleError(
                f"{field} does not apply to {', '.join(others)}, only to {', '.join(applicable)}"
            )
