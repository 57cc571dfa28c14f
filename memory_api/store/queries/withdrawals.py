"""Find what a withdrawal reaches, and what it holds back."""

from collections.abc import Iterator
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store.conditions import labels_allow, live_in_space, of_tenant, unexpired
from memory_api.store.sql import Query, Select, param
from memory_api.store.tables.memories import Memory, Revision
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
_NOTE_IN_RUNS = Query("""
    UPDATE runs SET withdrawals = coalesce(nullif(withdrawals, 'null'), '{}')
        || jsonb_build_object(%(memory)s::text, ARRAY[message_count, revision])
    WHERE space = %(space)s AND hidden_at IS NULL
""")
_AT_A_TIME = 1000


def within_labels(tx: Transaction, space: UUID) -> Iterator[list[Ref]]:
    """In batches, the memories that the caller's labels allow, with those withdrawn already."""
    with tx.tenant_wide():
        ids = _IDS.column(tx, space=space)
    for start in range(0, len(ids), _AT_A_TIME):
        yield [Ref(space, id_) for id_ in ids[start : start + _AT_A_TIME]]


def note_in_runs(tx: Transaction, memory: Ref) -> None:
    """Mark how far each of its owner's runs has come, to tell what is said afresh."""
    with tx.tenant_wide():
        _NOTE_IN_RUNS.run(tx, space=memory.space, memory=memory.public("mem"))


def named_in(tx: Transaction, space: UUID) -> set[Ref]:
    """The memories that were withdrawn in their own right, whoever may read them."""
    with tx.tenant_wide():
        rows = _IN_SPACE.all(tx, space=space)
    return {row.ref for row in rows if row.ref.public("mem") in (row.withdrawn_with or ())}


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
