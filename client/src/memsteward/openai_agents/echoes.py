"""Take what a user's message lost, such as a password, out of the rest of its turn."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memsteward.openai_agents.history import STRUCTURE

_MARKERS = re.compile(r"\[(?:redacted|erased|not kept, at the user's request)\]")
_CLAUSE_END = re.compile(r"(?<=[.!?:])\s+")
_SHORTEST = 4  # A PIN.
_FEWEST_WORDS = 3


def lost(said: str, kept: str) -> Iterator[str]:
    """The parts of `said` that have a marker in their place, and their longer clauses."""
    first, *rest = _MARKERS.split(kept)
    if not rest or not said.startswith(first):
        return
    left = said[len(first) :].removesuffix(rest[-1])
    for between in filter(None, rest[:-1]):
        part, _, left = left.partition(between)
        yield from _with_clauses(part)
    yield from _with_clauses(left)


def without(item: Any, texts: list[str]) -> Any:
    options = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{options})(?![^\W_])")
    return _replaced(item, pattern, {*STRUCTURE, "name"}) if texts else item


def _with_clauses(part: str) -> list[str]:
    clauses = [each for each in _CLAUSE_END.split(part) if len(each.split()) >= _FEWEST_WORDS]
    found = [part.strip(), *(each.strip(" .!?:") for each in clauses)]
    return [each for each in found if len(each) >= _SHORTEST]


def _replaced(value: Any, pattern: re.Pattern[str], fixed: set[str]) -> Any:
    if isinstance(value, list):
        return [_replaced(each, pattern, fixed) for each in value]
    if isinstance(value, dict):
        return {n: v if n in fixed else _replaced(v, pattern, fixed) for n, v in value.items()}
    if not isinstance(value, str):
        return "[redacted]" if not fixed and pattern.fullmatch(str(value)) else value
    if value.startswith(("{", "[")):
        with suppress(ValueError):  # A tool's arguments must stay JSON, and may have escapes.
            data = json.loads(value)
            return value if (rest := _replaced(data, pattern, set())) == data else json.dumps(rest)
    return pattern.sub("[redacted]", value)
