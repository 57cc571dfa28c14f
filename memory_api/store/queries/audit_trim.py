"""Find the audit entries that are due to be trimmed or that a hold keeps, and delete them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa

from memory_api.store.conditions import of_tenant
from memory_api.store.sql import Delete, Query, Select, among, param
from memory_api.store.tables.audit import EXPLAINS_AN_ABSENCE, AuditEntry
from memory_api.store.transaction import Transaction

_c = AuditEntry.c

# On a row `t`. Trimming's own entries are no reason to trim, or an idle tenant would never rest.
DUE = "t.at < %(audit_before)s::timestamptz AND t.action NOT IN ('audit.trim', 'audit.clock')"

_ANY_DUE = Query(
    f"SELECT EXISTS (SELECT 1 FROM audit_entries t WHERE tenant_id = %(tenant)s AND {DUE})"
)
_DATABASE_TIME = Query("SELECT clock_timestamp()")
_ABSENCES = (
    of_tenant(_c),
    sa.literal_column(EXPLAINS_AN_ABSENCE, sa.Boolean),
    _c.action == param("action"),
)
_NEWEST = Select(AuditEntry, *_ABSENCES, order_by=[_c.sequence.desc()], limit=param("limit"))
_LAST_BY = Select(AuditEntry, of_tenant(_c), _c.at <= param("by"), order_by=[_c.at.desc()])
_BETWEEN = Select(
    AuditEntry,
    of_tenant(_c),
    _c.sequence > param("after"),
    _c.sequence <= param("through"),
    order_by=[_c.sequence, _c.id],
    limit=param("limit"),
)
_DELETE = Delete(AuditEntry, of_tenant(_c), among(_c.sequence, "sequences"), among(_c.id, "ids"))
_RELEASES = Query("SELECT count(released_at) FROM holds WHERE tenant_id = %(tenant)s")
_IDS_OF_OWNERS = [
    Query(f"SELECT id FROM {table} WHERE tenant_id = %(tenant)s AND {condition}")
    for table, condition in (
        ("erasures", "spaces && %(spaces)s::uuid[]"),
        ("holds", "held_space = ANY(%(spaces)s::uuid[])"),
        ("requests", "space = ANY(%(spaces)s::uuid[])"),
    )
]


def any_due(tx: Transaction, before: datetime) -> bool:
    return bool(_ANY_DUE.value(tx, audit_before=before))


def database_time(tx: Transaction) -> datetime:
    moment: datetime = _DATABASE_TIME.value(tx)
    return moment


def newest_of(tx: Transaction, action: str, limit: int | None = None) -> list[AuditEntry]:
    """Of gaps or trims. Those that are not yet chained come first."""
    return _NEWEST.all(tx, action=action, limit=limit)


def last_written_by(tx: Transaction, moment: datetime) -> AuditEntry | None:
    return _LAST_BY.first(tx, by=moment)


def between(tx: Transaction, after: int, through: int, limit: int) -> list[AuditEntry]:
    return _BETWEEN.all(tx, after=after, through=through, limit=limit)


def delete(tx: Transaction, entries: Sequence[AuditEntry]) -> None:
    _DELETE.apply(tx, sequences=[e.sequence for e in entries], ids=[e.id for e in entries])


def count_releases(tx: Transaction) -> int:
    return int(_RELEASES.value(tx))


def ids_of_owners(tx: Transaction, spaces: Collection[UUID]) -> set[UUID]:
    """Their own, and those of their erasures, holds and requests."""
    queries = _IDS_OF_OWNERS if spaces else []
    return {*spaces, *(id_ for query in queries for id_ in query.column(tx, spaces=list(spaces)))}
