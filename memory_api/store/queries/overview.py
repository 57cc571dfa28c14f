"""Counts of a tenant's records and waiting work, for metrics and the admin console."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.paging import PageRequest
from memory_api.store.conditions import NOW, live, of_tenant, unexpired
from memory_api.store.queries import requests
from memory_api.store.sql import Expression, Query, Select, alias, among, as_sql
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.tables.base import Row
from memory_api.store.tables.erasure import Erasure, RedactionTask
from memory_api.store.tables.governance import Hold, UserRequest
from memory_api.store.tables.index import ReindexTask
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.owners import Owner
from memory_api.store.tables.registry import RECORD_TABLES
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction


class DailyCount(NamedTuple):
    day: date
    name: str
    number: int


def _count(table: type[Row], *conditions: Expression) -> Expression:
    return sa.select(sa.func.count()).where(of_tenant(table.c), *conditions).scalar_subquery()


def _age(table: type[Row], column: str, *conditions: Expression) -> Expression:
    seconds = sa.func.greatest(sa.extract("epoch", NOW - sa.func.min(table.c[column])), 0)
    return sa.select(seconds).where(of_tenant(table.c), *conditions).scalar_subquery()


_UNFINISHED, _HELD = Erasure.c.completed_at.is_(None), Erasure.c.status == "held"
_ACTIVE = live(Memory.c) & (Memory.c.status == "active")
_AWAITS_REVIEW = Memory.c.pending_revision.is_not(None) & sa.exists().where(
    Revision.c.space == Memory.c.space,
    Revision.c.record_id == Memory.c.id,
    Revision.c.number == Memory.c.pending_revision,
    unexpired(Revision.c),
)
_WAITING = {
    "requests_open": _count(UserRequest, requests.IS_OPEN),
    "requests_overdue": _count(UserRequest, requests.IS_OVERDUE),
    "erasures_unfinished": _count(Erasure, _UNFINISHED),
    "erasures_held": _count(Erasure, _UNFINISHED, _HELD),
    "erasures_oldest_unfinished_seconds": _age(Erasure, "created_at", _UNFINISHED, ~_HELD),
    "redactions_waiting": _count(RedactionTask, ~RedactionTask.c.is_done),
    "reindex_waiting": _count(ReindexTask),
    "reviews_pending": _count(Memory, live(Memory.c), _AWAITS_REVIEW),
    "audit_oldest_unchained_seconds": _age(AuditEntry, "at", AuditEntry.c.sequence.is_(None)),
}
_COUNTS = {
    **_WAITING,
    "memories": _count(Memory, _ACTIVE),
    "reviews_due": _count(Memory, _ACTIVE, Memory.c.review_at <= NOW),
    "holds": _count(Hold, Hold.c.released_at.is_(None)),
}
_BACKLOG = Query(sa.select(*(sa.cast(n, sa.Double).label(name) for name, n in _WAITING.items())))
_TOTALS = Query(sa.select(*(sa.cast(n, sa.BigInteger).label(name) for name, n in _COUNTS.items())))

# A rejected write leaves nothing behind but its audit entry.
_WRITES = Query("""
    SELECT at::date, outcome.key, sum(outcome.value::bigint)::bigint
    FROM audit_entries, jsonb_each_text(counts) outcome
    WHERE tenant_id = %(tenant)s AND at >= %(start)s AND at < %(end)s
      AND action IN ('memory.write', 'memory.change')
    GROUP BY 1, 2
""")
_EXPIRING = Query(
    " UNION ALL ".join(
        f"""
        SELECT expires_at::date, '{table.__table__.name}', count(*) FROM {table.__table__.name} t
        WHERE tenant_id = %(tenant)s AND expires_at < %(end)s AND {as_sql(live(alias(table, "t")))}
        GROUP BY 1
        """
        for table in (Memory, Run)
    )
)

_HAS_LIVE_RECORD = sa.or_(
    *(sa.exists().where(t.c.space == Owner.c.space, live(t.c)) for t in RECORD_TABLES.values())
)
_OWNERS = Select(Owner, of_tenant(Owner.c), _HAS_LIVE_RECORD)
_OWNERS_AMONG = _OWNERS.where(among(Owner.c.space, "spaces"))
_MEMORIES_BY_SPACE = Query(
    sa.select(Memory.c.space, sa.func.count())
    .where(among(Memory.c.space, "spaces"), live(Memory.c))
    .group_by(Memory.c.space)
)


def backlog(tx: Transaction) -> dict[str, float]:
    return dict(zip(_WAITING, _BACKLOG.run(tx).fetchall()[0], strict=True))


def totals(tx: Transaction) -> dict[str, int]:
    """The backlog, and the numbers of active memories, due reviews and holds."""
    return dict(zip(_COUNTS, _TOTALS.run(tx).fetchall()[0], strict=True))


def writes_by_outcome(tx: Transaction, start: datetime, end: datetime) -> list[DailyCount]:
    return [DailyCount(*row) for row in _WRITES.run(tx, start=start, end=end)]


def expiring_by_table(tx: Transaction, end: datetime) -> list[DailyCount]:
    return [DailyCount(*row) for row in _EXPIRING.run(tx, end=end)]


def owners_with_records(tx: Transaction, page: PageRequest) -> tuple[Sequence[Owner], str | None]:
    return _OWNERS.page(tx, page, "space", ascending=True)


def with_live_records(tx: Transaction, spaces: list[UUID]) -> set[UUID]:
    return {owner.space for owner in _OWNERS_AMONG.all(tx, spaces=spaces)}


def memory_counts(tx: Transaction, spaces: list[UUID]) -> dict[UUID, int]:
    return dict(_MEMORIES_BY_SPACE.run(tx, spaces=spaces).fetchall())
