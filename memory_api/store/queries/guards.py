"""Find the guards that erasures have left on a run, or for a conversation call to come."""

from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.store.conditions import listed
from memory_api.store.sql import Later, Query, Select
from memory_api.store.tables.erasure import Cutoff, Guard
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

_LISTED = Select(Guard, listed(Guard.c))
_WAITING = Select(Guard, by=["tenant_id", "asker"], order_by=[Guard.c.id], planned_once=True)
_IN_SPACE = Select(Guard, by=["space"])
_DROPPED_CONTEXTS = Query("""
    SELECT a.asker, c.space, c.id, e.source_space, e.source_id, e.source_revision
    FROM erasure_targets t
    JOIN contexts c ON (c.space, c.id) = (t.space, t.record_id)
    JOIN context_askers a ON (a.space, a.record_id) = (c.space, c.id)
    JOIN edges e ON (e.space, e.record_id) = (c.space, c.id)
    WHERE t.erasure_id = %(erasure)s AND t.record_type = 'context' AND c.created_at > %(since)s
      AND e.source_type = 'memory' AND NOT e.is_bridge
      AND NOT EXISTS (SELECT 1 FROM cutoffs u WHERE u.space = c.space AND c.id <= u.through)
""")
_UNDER_CUTOFF = Query("""
    SELECT a.asker, c.space, c.id, e.source_space, e.source_id, e.source_revision
    FROM contexts c
    JOIN context_askers a ON (a.space, a.record_id) = (c.space, c.id)
    JOIN edges e ON (e.space, e.record_id) = (c.space, c.id)
    WHERE c.space = %(space)s AND c.id <= %(through)s AND c.created_at > %(since)s
      AND e.source_type = 'memory' AND NOT e.is_bridge
""")


class Showing(NamedTuple):
    """One revision that a context showed to one asker."""

    asker: int
    context: Ref
    read: tuple[Ref, int]


def of_run(tx: Transaction, run: Run) -> list[Guard]:
    return _LISTED.all(tx, space=run.space, ids=run.guards)


def exists(tx: Transaction, guard: Guard) -> bool:
    return bool(_LISTED.all(tx, space=guard.space, ids=[guard.id]))


def waiting_for(tx: Transaction, asker: int) -> Later[list[Guard]]:
    return partial(_WAITING.rows, _WAITING.soon(tx, tenant_id=tx.tenant.id, asker=asker))


def in_space(tx: Transaction, space: UUID) -> list[Guard]:
    return _IN_SPACE.all(tx, space=space)


def dropped_contexts(tx: Transaction, erasure_id: UUID, since: datetime) -> list[Showing]:
    """Of the contexts that this erasure has hidden one by one."""
    return [*map(_showing, _DROPPED_CONTEXTS.run(tx, erasure=erasure_id, since=since))]


def contexts_under(tx: Transaction, cutoff: Cutoff, since: datetime) -> list[Showing]:
    rows = _UNDER_CUTOFF.run(tx, space=cutoff.space, through=cutoff.through, since=since)
    return [*map(_showing, rows)]


def _showing(row: tuple[Any, ...]) -> Showing:
    return Showing(row[0], Ref(*row[1:3]), (Ref(*row[3:5]), row[5]))
