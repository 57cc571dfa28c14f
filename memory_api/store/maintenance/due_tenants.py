"""Find the tenants that have work due, with one indexed statement each and without loading them."""

from datetime import datetime, timedelta
from uuid import UUID

from memory_api.core.clock import microseconds
from memory_api.db.pool import PROPAGATE_SETTINGS, Database, set_locally
from memory_api.store.queries import retention
from memory_api.store.sql import Query
from memory_api.store.tables.audit import FeedEvent
from memory_api.store.tables.base import Row
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.governance import PolicyVersion
from memory_api.store.tables.index import PackingTask

_TENANTS_PER_TRANSACTION = 200

_WORK: list[tuple[type[Row], str]] = [
    (Erasure, retention.ERASURE_DUE),
    (PolicyVersion, "t.kind = 'retention' AND t.applied_at IS NULL"),
    (PackingTask, "true"),
    (FeedEvent, "t.position IS NULL"),
    (FeedEvent, "t.position < %(events_before)s"),
    *((rows.table, rows.condition) for rows in (*retention.EXPIRED, *retention.HIDDEN)),
    *((rows.table, rows.condition) for rows in (retention.RELEASED_COPIES, retention.TO_ARCHIVE)),
    *((rows.table, rows.condition) for rows in (retention.DUE_GUARDS, retention.TO_ERASE)),
    *((table, due) for table, _, due in retention.LEFTOVERS.values()),
]
# `SELECT 1`, since Citus cannot hand on the result of a subquery that has no column.
_HAS_WORK = Query(
    "SELECT "
    + " OR ".join(
        f"EXISTS (SELECT 1 FROM {table.__table__.fullname} t "
        f"WHERE t.tenant_id = %(tenant)s AND {due})"
        for table, due in _WORK
    )
)

_SETTINGS = (
    PROPAGATE_SETTINGS,
    "SET LOCAL enable_seqscan = off",
    "SET LOCAL jit = off",
    "SET LOCAL memsteward.spaces = '*'",
    "SET LOCAL memsteward.governed = '*'",
    "SET LOCAL memsteward.in_person = '*'",
)
# Planning the statement costs far more than running it, and it reads no partitioned table.
_PLAN_ONCE = "SET LOCAL plan_cache_mode = force_generic_plan"


def tenants_with_work(
    database: Database, everyone: list[UUID], now: datetime, events_kept: timedelta
) -> list[UUID]:
    found = []
    times = {
        "now": now,
        "tokens_before": retention.tokens_before(now),
        "events_before": microseconds(now - events_kept),
    }
    for start in range(0, len(everyone), _TENANTS_PER_TRANSACTION):
        with database.connection() as connection, connection.transaction():
            is_citus = database.is_citus  # Which cannot make a generic plan.
            set_locally(connection, _SETTINGS if is_citus else (*_SETTINGS, _PLAN_ONCE), is_citus)
            for tenant in everyone[start : start + _TENANTS_PER_TRANSACTION]:
                connection.execute(f"SET LOCAL memsteward.tenant = '{tenant}'", prepare=False)
                if _HAS_WORK.value(connection, tenant=tenant, **times):
                    found.append(tenant)
    return found
