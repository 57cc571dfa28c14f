"""Put an alias in place of a run's external id, an action's key or a record's name."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any
from urllib.parse import unquote

from memory_api.store import queries
from memory_api.store.queries.run_records import SEPARATOR
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.runs import Action, Run, RunRecord
from memory_api.store.transaction import Transaction
from retention.quotes import MARKER, Span

_FIELDS: dict[type[Sealed], str] = {Run: "external_id", Action: "key", RunRecord: "name"}
# By these the adapters know their own runs and records.
_PREFIX = re.compile(r"(?:langgraph:|openai-agents:|adk:session:|adk:copy:|adk:state$|user:|app:)?")

Found = dict[int, list[str]]
"""The words in each segment that has any. Only a record's name has more than one segment."""


def spellings(row: Sealed, payload: Any) -> list[str]:
    """Each segment as it is, and then as it was before any percent-encoding."""
    bare = [segment[len(_prefix(row, segment)) :] for segment in _segments(row, payload)]
    return [form for text in bare for form in (text, unquote(text))]


def find(
    tx: Transaction, row: Sealed, payload: Any, quotes_in: Callable[[list[str]], Iterable[Span]]
) -> Found:
    texts = spellings(row, payload)
    found: Found = {}
    for number, start, end in quotes_in(texts):
        found.setdefault(number // 2, []).append(texts[number][start:end])
    return {} if found and isinstance(row, RunRecord) and _is_in_a_graph(tx, row) else found


def replace(tx: Transaction, row: Sealed, payload: Any, numbers: Collection[int]) -> Any:
    """The payload without these segments. The row keeps its hashes."""
    if not numbers:
        return payload
    segments = _segments(row, payload)
    if isinstance(row, RunRecord):
        # A segment's hash is made from those before it, so each later one must carry its own.
        for number in range(min(numbers), len(segments)):
            old = segments[number]
            if number in numbers or MARKER not in old:
                prefix = _prefix(row, old) if number in numbers else f"{old} "
                segments[number] = queries.run_records.alias(tx, row, number, prefix)
    elif isinstance(row, Run):
        segments = [queries.runs.alias(tx, row, _prefix(row, segments[0]))]
    elif isinstance(row, Action):
        run = _run_of(tx, row)
        segments = [queries.grants.alias(tx, run, segments[0]) if run else MARKER]
    return {**payload, _FIELDS[type(row)]: SEPARATOR.join(segments)}


def _segments(row: Sealed, payload: Any) -> list[str]:
    name: str | None = payload[_FIELDS[type(row)]] if type(row) in _FIELDS else None
    if name is None:
        return []
    return name.split(SEPARATOR) if isinstance(row, RunRecord) else [name]


def _prefix(row: Sealed, segment: str) -> str:
    found = None if isinstance(row, Action) else _PREFIX.match(segment)
    return found[0] if found else ""


def _run_of(tx: Transaction, row: Sealed) -> Run | None:
    return queries.erasure_scope.kept_runs(tx, [row.ref]).get(row.ref)


def _is_in_a_graph(tx: Transaction, row: RunRecord) -> bool:
    """Such names are a program's nodes and channels, by which checkpoints refer to records."""
    opened = unseal_intact(tx, [run] if (run := _run_of(tx, row)) else [])
    return any((payload["external_id"] or "").startswith("langgraph:") for _, payload in opened)
