"""Find what a withdrawal reaches, and what it holds back."""

from collections.abc import Collection, Iterator
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref, by_space
from memory_api.store.conditions import labels_allow, live_in_space, of_tenant, unexpired
from memory_api.store.sql import Later, Query, Select, param
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

m, r = Memory.c, Revision.c

_IDS = Query(sa.select(m.id).where(live_in_space(m), labels_allow(m)).order_by(m.id))
_HELD_BACK = Select(
    Revision,
    of_tenant(r) & r.withdrawn_at.is_not(None) & unexpired(r),
    param("cause") == sa.any_(r.withdrawn_with),
)
_IN_SPACE = Select(
    Revision, of_tenant(r) & r.withdrawn_at.is_not(None) & unexpired(r), r.space == param("space")
)
_CAUSES = Query(
    sa.select(r.withdrawn_with).where(of_tenant(r), r.withdrawn_at.is_not(None), unexpired(r))
)
# Citus lets an UPDATE pass a column only to immutable functions, which JSON's builders are not.
_NOTE_IN_RUNS = Query("""
    UPDATE runs SET withdrawals = jsonb_set(
        coalesce(nullif(withdrawals, 'null'), '{}'), ARRAY[%(memory)s::text],
        ('[' || message_count::text || ',' || revision::text || ',' || record_count::text || ','
         || (id = ANY(%(readers)s::bigint[]))::int::text || ']')::jsonb)
    WHERE space = %(space)s AND hidden_at IS NULL
      AND (%(all)s OR id = ANY(%(readers)s::bigint[]))
""")
_AT_A_TIME = 1000


class Reached(NamedTuple):
    """How far a run had come when a memory was withdrawn."""

    messages: int = 0
    revision: int = 0
    records: int = 0
    was_read: int = 0  # 1 if the run had read it, or what went with it.


def within_labels(tx: Transaction, space: UUID) -> Iterator[list[Ref]]:
    """In batches, the memories that the caller's labels allow, with those withdrawn already."""
    with tx.tenant_wide():
        ids = _IDS.column(tx, space=space)
    for start in range(0, len(ids), _AT_A_TIME):
        yield [Ref(space, id_) for id_ in ids[start : start + _AT_A_TIME]]


def note_in_runs(tx: Transaction, memory: Ref, readers: Collection[Ref]) -> None:
    """Mark how far these and its owner's runs have come, to tell what is said afresh."""
    tx.lock(runs := by_space(readers))
    with tx.tenant_wide():
        for space in {memory.space, *runs}:
            which = {"all": space == memory.space, "readers": [r.id for r in runs.get(space, ())]}
            _NOTE_IN_RUNS.run(tx, space=space, memory=memory.public("mem"), **which)


def reached(run: Run, memory: Ref) -> Reached:
    return Reached(*(run.withdrawals or {}).get(memory.public("mem"), ()))


def named_in(tx: Transaction, space: UUID) -> Later[set[Ref]]:
    """The memories that were withdrawn in their own right, whoever may read them."""
    with tx.tenant_wide():
        found = _IN_SPACE.soon(tx, space=space)
    return lambda: {
        row.ref
        for row in _IN_SPACE.rows(found)
        if row.ref.public("mem") in (row.withdrawn_with or ())
    }


def causes(tx: Transaction) -> set[str]:
    """The ids of the memories that hold anything back. Tenant-wide."""
    with tx.tenant_wide():
        return {cause for listed in _CAUSES.column(tx) for cause in listed or ()}


def held_back_by(tx: Transaction, memory: Ref) -> set[Ref]:
    """The memories with a revision that was withdrawn with this one, locked. Tenant-wide."""
    with tx.tenant_wide():
        while True:
            refs = {row.ref for row in _HELD_BACK.all(tx, cause=memory.public("mem"))}
            if not tx.lock({ref.space for ref in refs}):
                return refs
