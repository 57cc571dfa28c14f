"""Redaction tasks: the runs that an erasure has yet to search for quotes."""

from collections.abc import Collection, Iterable
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.errors import Unavailable
from memory_api.core.ids import Ref, by_space
from memory_api.store.conditions import listed
from memory_api.store.sql import Delete, Later, Query, Select, among, param
from memory_api.store.tables.erasure import RedactionTask as Task
from memory_api.store.tables.governance import HeldCopy
from memory_api.store.tables.registry import TABLES
from memory_api.store.tables.runs import Run, RunPart
from memory_api.store.transaction import Transaction

_RUNS_AT_ONCE = 50

_WAITING = Select(Task, ~Task.c.is_done, by=["erasure_id"])
_IN_SPACE = Select(Task, by=["erasure_id", "space", "is_done"], limit=_RUNS_AT_ONCE)
_OF_RUN = Select(Task, by=["erasure_id", "space", "record_id"])
_DELETE = Delete(Task, listed(Task.c, "record_id"), by=["erasure_id"])
_WAITING_FOR_RUNS = Select(Task, listed(Task.c, "record_id"), ~Task.c.is_done, limit=1)
_ERASURES = Query(
    sa.select(Task.c.erasure_id).distinct().where(among(Task.c.space, "spaces"), ~Task.c.is_done)
)
_OF_RUNS = [table for table in TABLES if issubclass(table, Run | RunPart)]
_SIZES = [
    Query(
        sa.select(sa.func.sum(sa.func.octet_length(table.c.sealed))).where(
            Task.c.erasure_id == param("erasure_id"),
            ~Task.c.is_done,
            Task.c.space == table.c.space,
            Task.c.record_id == table.c[table.record_column],
        )
    )
    for table in _OF_RUNS
]
_SIZES_OF_LISTED = [
    Query(
        sa.select(sa.func.sum(sa.func.octet_length(t.c.sealed))).where(listed(t.c, t.record_column))
    )
    for t in _OF_RUNS
]
_HELD_COPIES = Select(HeldCopy, by=["space", "record_id"])


class Unredacted(Unavailable):
    """An erasure is still removing quotes from this run. Retry shortly."""

    def __init__(self, spaces: Collection[UUID]) -> None:
        super().__init__()
        self.spaces = spaces


def require_redacted(tx: Transaction, runs: Iterable[Ref]) -> None:
    """Keep a run from being shown between the acceptance of an erasure and its redaction.

    After a crash that could last until the next sweep. So the request that meets such a run does
    the redaction itself, and starts again.
    """
    require_redacted_later(tx, runs)()


def require_redacted_later(tx: Transaction, runs: Iterable[Ref]) -> Later[None]:
    tasks = {
        space: _WAITING_FOR_RUNS.soon(tx, space=space, ids=[run.id for run in group])
        for space, group in by_space(runs).items()
        if space not in tx.caller.redacted_spaces
    }

    def check() -> None:
        if behind := [space for space, found in tasks.items() if found.rowcount]:
            raise Unredacted(behind)

    return check


def erasures_waiting(tx: Transaction, spaces: Collection[UUID]) -> list[UUID]:
    return _ERASURES.column(tx, spaces=list(spaces))


def next_task(tx: Transaction, erasure_id: UUID) -> Task | None:
    return _WAITING.first(tx, erasure_id=erasure_id)


def bytes_to_search(tx: Transaction, erasure_id: UUID) -> int:
    sums = [query.soon(tx, erasure_id=erasure_id) for query in _SIZES]
    return sum(int(total or 0) for ((total,),) in sums)


def bytes_in(tx: Transaction, runs: Iterable[Ref]) -> int:
    sums = [
        query.soon(tx, space=space, ids=[run.id for run in group])
        for space, group in by_space(runs).items()
        for query in _SIZES_OF_LISTED
    ]
    return sum(int(total or 0) for ((total,),) in sums)


def some_tasks(tx: Transaction, erasure_id: UUID, space: UUID, *, done: bool) -> list[Task]:
    return _IN_SPACE.all(tx, erasure_id=erasure_id, space=space, is_done=done)


def task_for(tx: Transaction, erasure_id: UUID, run: Ref) -> Task | None:
    return _OF_RUN.first(tx, erasure_id=erasure_id, space=run.space, record_id=run.id)


def delete_tasks(tx: Transaction, erasure_id: UUID, tasks: Iterable[Task]) -> None:
    for space, group in by_space(tasks).items():
        _DELETE.apply(tx, erasure_id=erasure_id, space=space, ids=[t.record_id for t in group])


def held_copies(tx: Transaction, run: Ref) -> list[HeldCopy]:
    return _HELD_COPIES.all(tx, space=run.space, record_id=run.id)
