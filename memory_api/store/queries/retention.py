"""Find the rows that retention rules still reach, and those that are due to be swept.

The conditions are text on a row `t`, with their constants written out: `maintenance.due_tenants`
joins them in one statement, whose generic plan must still match the partial indexes.
"""

from datetime import datetime, timedelta
from uuid import UUID

from memory_api.store.conditions import live, of_tenant, unexpired, unheld
from memory_api.store.queries.batches import RowSet
from memory_api.store.sql import Query, Select, alias, as_sql, column_list, param
from memory_api.store.tables.base import Row, SpaceRow
from memory_api.store.tables.erasure import Erasure, Guard
from memory_api.store.tables.governance import HeldCopy
from memory_api.store.tables.identity import ApiKey, IdempotencyRecord, SignIn
from memory_api.store.tables.memories import A_PERSONS, CacheEntry, Memory, Revision
from memory_api.store.tables.owners import Owner
from memory_api.store.tables.registry import RECORD_TABLES
from memory_api.store.tables.runs import Context, Run
from memory_api.store.transaction import Transaction

# So that an admin can still trace a token in recent audit entries.
_EXPIRED_TOKENS_KEPT = timedelta(days=7)

_LIVE = as_sql(live(alias(Memory, "t")))
_UNHELD = as_sql(unheld(alias(Memory, "t")))
# An erasure needs its targets' words, to find the quotes of them that it must redact.
_NO_TARGET = (
    "NOT EXISTS (SELECT 1 FROM erasure_targets e WHERE (e.space, e.record_id) = (t.space, t.{id}))"
)
_NO_CUTOFF = "NOT EXISTS (SELECT 1 FROM cutoffs c WHERE c.space = t.space AND t.{id} <= c.through)"


def _in_each_expiring_table(*conditions: str) -> list[RowSet[SpaceRow]]:
    tables: list[type[SpaceRow]] = [*RECORD_TABLES.values(), Revision]
    return [RowSet(t, " AND ".join(conditions).format(id=t.record_column)) for t in tables]


# What has not gone yet. Only these are given new deadlines, so that no change revives a row.
LIVE_MEMORIES = RowSet(Memory, _LIVE)
LIVE_CACHE_ENTRIES = RowSet(CacheEntry, _LIVE)
LIVE_RUNS = RowSet(Run, _LIVE)
LIVE_CONTEXTS = RowSet(Context, _LIVE)
NONCURRENT_REVISIONS = RowSet(
    Revision,
    f"{as_sql(unexpired(alias(Revision, 't')))} AND EXISTS (SELECT 1 FROM memories m "
    "WHERE m.space = t.space AND m.id = t.record_id AND m.revision <> t.number "
    f"AND {as_sql(live(alias(Memory, 'm')))}) "
    # One that awaits a person lasts as long as its memory.
    f"AND NOT ({A_PERSONS.format('t')} AND num_nulls(t.waiting_since, t.active_from) = 0)",
)

# What is due, less whatever an unfinished erasure will deal with.
EXPIRED = _in_each_expiring_table("t.expires_at <= %(now)s AND t.hidden_at IS NULL", _NO_CUTOFF)
HIDDEN = _in_each_expiring_table("t.hidden_at IS NOT NULL", _UNHELD, _NO_CUTOFF, _NO_TARGET)
RELEASED_COPIES = RowSet(HeldCopy, _UNHELD)
DUE_GUARDS = RowSet(
    Guard, "(t.expires_at <= %(now)s OR t.expires_at > %(now)s::timestamptz + interval '1 day')"
)
TO_ERASE = RowSet(Memory, f"t.erase_at <= %(now)s AND {_LIVE}")
EXPIRED_WHILE_WITHDRAWN = RowSet(
    Memory,
    "t.withdrawn_at IS NOT NULL AND t.expires_at <= %(now)s AND t.hidden_at IS NULL AND "
    + _NO_CUTOFF.format(id="id"),
)
TO_ARCHIVE = RowSet(
    Memory, f"t.archive_at <= %(now)s AND t.archived_at IS NULL AND {_LIVE} AND {_UNHELD}"
)

# Rows that hold nobody's data, so that no lock or hold applies: their table, key and condition.
LEFTOVERS: dict[str, tuple[type[Row], str, str]] = {
    "sign_ins": (SignIn, "id", "t.expires_at <= %(now)s"),
    "idempotency_records": (IdempotencyRecord, "key_hash", "t.expires_at <= %(now)s"),
    "tokens": (ApiKey, "id", "t.makers <> '{}' AND t.expires_at <= %(tokens_before)s"),
}
_DELETE_LEFTOVERS = {
    name: Query(f"DELETE {rows} AND {key} = ANY(ARRAY(SELECT {key} {rows} LIMIT %(limit)s))")
    for name, (table, key, due) in LEFTOVERS.items()
    for rows in [f"FROM {table.__table__.fullname} t WHERE t.tenant_id = %(tenant)s AND {due}"]
}

# An erasure that a hold stopped is left alone while no hold has been released. When one was
# released does not count, since the clock may have been set back.
ERASURE_DUE = """
    t.completed_at IS NULL AND (
        t.status <> 'held'
        OR EXISTS (SELECT 1 FROM holds WHERE tenant_id = %(tenant)s AND released_at IS NOT NULL)
        OR NOT EXISTS (SELECT 1 FROM holds WHERE tenant_id = %(tenant)s AND released_at IS NULL)
    )
"""
_DUE_ERASURES = Query(
    f"SELECT {column_list(Erasure, 't')} FROM erasures t "
    f"WHERE tenant_id = %(tenant)s AND {ERASURE_DUE} ORDER BY created_at"
)
_OWNERS = Select(
    Owner,
    of_tenant(Owner.c),
    Owner.c.space > param("after"),
    order_by=[Owner.c.space],
    limit=param("limit"),
)


def owners_after(tx: Transaction, space: UUID, limit: int) -> list[Owner]:
    return _OWNERS.all(tx, after=space, limit=limit)


def due_erasures(tx: Transaction) -> list[Erasure]:
    """Oldest first."""
    return [Erasure.from_values(values) for values in _DUE_ERASURES.run(tx)]


def delete_leftovers(tx: Transaction, name: str, limit: int) -> int:
    """Up to `limit` of one kind in `LEFTOVERS`. Returns how many went."""
    query = _DELETE_LEFTOVERS[name]
    return query.run(tx, limit=limit, tokens_before=tokens_before(tx.now)).rowcount


def tokens_before(now: datetime) -> datetime:
    return now - _EXPIRED_TOKENS_KEPT
