"""Find a run's records by name, or by folder, although their names are sealed.

A name is stored as a keyed hash of each of its segments, joined. So the records of a folder share
their first bytes and lie in one range of the index, in an order that says nothing of their names.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any

import sqlalchemy as sa

from memory_api.core.paging import PageRequest
from memory_api.store import aliases
from memory_api.store.queries.run_log import RUN_KEY
from memory_api.store.sql import Delete, Select, among, paged, param
from memory_api.store.tables.runs import Run, RunRecord
from memory_api.store.transaction import Transaction

SEPARATOR = "/"

_HASH_BYTES = 12
_PAST_EVERY_HASH = b"\xff" * (_HASH_BYTES + 1)

_HASHES, _NUMBER, _POSITION = RunRecord.c.name_hashes, RunRecord.c.number, RunRecord.c.position
_ALL = Select(RunRecord, by=RUN_KEY)
_NUMBERED = _ALL.where(among(_NUMBER, "numbers"))
_DELETE = Delete(RunRecord, among(_NUMBER, "numbers"), by=RUN_KEY)
_UP_TO = Select(
    RunRecord,
    param("number") >= _NUMBER,
    by=RUN_KEY,
    order_by=[_NUMBER.desc()],
    limit=param("limit"),
)
_IN_RANGE = _ALL.where(param("low") <= _HASHES, param("high") > _HASHES)

_BOUNDS = [sa.cast(param(name), sa.ARRAY(_HASHES.type)) for name in ("lows", "highs")]
_RANGES = sa.func.unnest(*_BOUNDS).table_valued("low", "high").render_derived("wanted")
# OFFSET 0 keeps this to one probe of the index for each range, whatever the planner estimates.
_PROBE = (
    _ALL.statement.with_only_columns(_NUMBER)
    .where(_RANGES.c.low <= _HASHES, _RANGES.c.high > _HASHES)
    .offset(sa.literal_column("0"))
    .correlate(_RANGES)
    .lateral("found")
)
_FOUND = sa.select(_PROBE.c.number).select_from(_RANGES, _PROBE).scalar_subquery()
_IN_RANGES = _ALL.where(RunRecord.c.number == sa.any_(sa.func.array(_FOUND)))


class Names:
    """Hashes the names of one run's records."""

    def __init__(self, tx: Transaction, run: Run) -> None:
        @cache
        def digest(*segments: str) -> bytes:
            carried = aliases.hashes_in(tx.keys, run.ref, segments[-1], _HASH_BYTES)
            hashed = carried or tx.keys.digest("record name", run.space, run.id, segments)
            return hashed[:_HASH_BYTES]

        self._digest = digest

    def hashes(self, name: str) -> bytes:
        segments = name.split(SEPARATOR)
        return b"".join(self._digest(*segments[: n + 1]) for n in range(len(segments)))

    def ranges(self, selectors: Iterable[str]) -> list[tuple[bytes, bytes]]:
        """For each name or folder, the least hashes that it selects and the least past them."""
        return [self._range(selector) for selector in dict.fromkeys(selectors)]

    def _range(self, selector: str) -> tuple[bytes, bytes]:
        hashes = self.hashes(selector.removesuffix(SEPARATOR))
        if selector.endswith(SEPARATOR):
            return hashes + b"\0", hashes + _PAST_EVERY_HASH
        return hashes, hashes + b"\0"


def alias(tx: Transaction, row: RunRecord, segment: int, prefix: str) -> str:
    """Another spelling of one segment of the record's name."""
    hashed = row.name_hashes[segment * _HASH_BYTES :][:_HASH_BYTES]
    return aliases.make(tx.keys, row.ref, prefix, hashed)


def selected(tx: Transaction, run: Run, selectors: Sequence[str]) -> list[RunRecord]:
    """The records with these names, or in these folders."""
    if not selectors:
        return []
    records, params = _selecting(tx, run, selectors)
    return records.all(tx, **params)


def up_to(tx: Transaction, run: Run, number: int, limit: int) -> list[RunRecord]:
    """The latest of those that were put by the one with this number."""
    return _UP_TO.all(tx, **RunRecord.address(run), number=number, limit=limit)


def page(
    tx: Transaction,
    run: Run,
    request: PageRequest,
    selectors: Sequence[str] | None,
    *,
    max_position: int | None,
    ascending: bool,
    max_bytes: int,
) -> tuple[list[RunRecord], str | None]:
    """By position, and among equals in the order of their puts. Cut short at `max_bytes`."""
    records, params = _selecting(tx, run, selectors)
    sizes, params["max_position"] = _sizes(records, max_position is not None), max_position
    outline = paged(
        tx, sizes, request, _POSITION, _NUMBER, ascending=ascending, **params
    ).fetchall()
    fitting = sum(total <= max_bytes for total in accumulate(row[2] for row in outline))
    request = replace(request, limit=min(request.limit, max(fitting, 1)))
    shown, cursor = request.cut(outline, lambda row: row[:2])
    numbers = [row[1] for row in shown]
    rows = _NUMBERED.all(tx, **RunRecord.address(run), numbers=numbers) if numbers else []
    by_number = {row.number: row for row in rows}
    return [by_number[number] for number in numbers], cursor


def delete(tx: Transaction, run: Run, rows: Sequence[RunRecord]) -> None:
    _DELETE.apply(tx, **RunRecord.address(run), numbers=[row.number for row in rows])


@cache
def _sizes(records: Select[RunRecord], is_bounded: bool) -> sa.Select[Any]:
    size = sa.func.length(RunRecord.c.sealed)
    sizes = records.statement.with_only_columns(_POSITION, _NUMBER, size)
    return sizes.where(param("max_position") >= _POSITION) if is_bounded else sizes


def _selecting(
    tx: Transaction, run: Run, selectors: Sequence[str] | None
) -> tuple[Select[RunRecord], dict[str, Any]]:
    address = RunRecord.address(run)
    if selectors is None:
        return _ALL, address
    ranges = Names(tx, run).ranges(selectors)
    lows, highs = [low for low, _ in ranges], [high for _, high in ranges]
    if len(ranges) == 1:
        return _IN_RANGE, {**address, "low": lows[0], "high": highs[0]}
    return _IN_RANGES, {**address, "lows": lows, "highs": highs}
