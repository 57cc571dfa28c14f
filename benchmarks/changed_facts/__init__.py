"""How often the right version of a changed fact comes first, through the API.

Beside the public cases there are model-written ones, with a blank line between two people's. A line
of `changed.txt` has a fact, its change, and questions about the present and the past. In
`unchanged.txt` the later remark replaces nothing, so the earlier one must stay ahead.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

import httpx

from benchmarks.datasets import Change, History, Question, Turn
from benchmarks.recall import ask, load

_START = datetime(2024, 1, 1, tzinfo=UTC)


def written_cases() -> dict[str, list[Change]]:
    people = list(map(_cases, _people("changed.txt"), _people("unchanged.txt")))
    return {name: [case for own in people for case in own[name]] for name in people[0]}


def _cases(changed: list[list[str]], unchanged: list[list[str]]) -> dict[str, list[Change]]:
    texts = [line[telling] for telling in (0, 1) for line in changed + unchanged]
    turns = [Turn(text, "user", str(n), _START + timedelta(days=n)) for n, text in enumerate(texts)]
    now = _START + timedelta(days=len(turns))
    return {
        "present": [Change(turns, asked, now, new, old) for old, new, asked, _ in changed],
        "past": [Change(turns, asked, now, old, new) for old, new, _, asked in changed],
        "unchanged": [Change(turns, asked, now, fact, other) for fact, other, asked in unchanged],
    }


def right_first(client: httpx.Client, cases: Sequence[Change]) -> float:
    """The share of the cases that are met. `datasets.load_updates` gives the public ones."""
    met, loaded = [], None
    for case in cases:
        if loaded is None or loaded.history.turns != case.turns:
            loaded = load(client, History("changes", case.turns, []))
        _, found = ask(client, loaded, Question(case.question, frozenset(), "", case.asked_at))
        met.append(case.is_met_by([case.turns[position].text for position in found]))
    return fmean(met)


def _people(name: str) -> list[list[list[str]]]:
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [[line.split(" | ") for line in own.splitlines()] for own in text.split("\n\n")]
