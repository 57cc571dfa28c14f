"""Find the tenants that have work due, with one indexed statement each and without loading them."""

from datetime import datetime, timedelta
from uuid import UUID

from memory_api.core.clock import microseconds
from memory_api.db.pipeline import Pipeline
from memory_api.db.pool import PROPAGATE_SETTINGS, Database, set_locally
from memory_api.store.queries import audit_trim, retention
from memory_api.store.sql import Query
from memory_api.store.tables.audit import AuditEntry, FeedEvent
from memory_api.store.tables.base import Row
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.governance import PolicyVersion

_TENANTS_PER_TRANSACTION = 200

_WORK: list[tuple[type[Row], str]] = [
    (Erasure, retention.ERASURE_DUE),
    (PolicyVersion, "t.kind = 'retention' AND t.applied_at IS NULL"),
    (AuditEntry, audit_trim.DUE),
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


# One statement for all: each probe runs after its own tenant has been set for row security.
# OFFSET 0 keeps the planner from making one probe serve them all. The table is never sharded.
_WITH_UNCHAINED = Query("""
    SELECT tenant.tenant_id, CASE
        WHEN set_config('memsteward.tenant', tenant.tenant_id::text, true) IS NOT NULL THEN EXISTS (
            SELECT FROM audit_entries entry
            WHERE entry.tenant_id = tenant.tenant_id AND sequence IS NULL OFFSET 0
        ) END
    FROM unnest(ARRAY(SELECT tenant_id FROM tenants ORDER BY created_at)) AS tenant (tenant_id)
""")
_PROBE_BY_INDEX = "SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
_SET_TENANT = "SELECT set_config('memsteward.tenant', %(tenant)s, true)"


def tenants_with_work(
    database: Database,
    everyone: list[UUID],
    now: datetime,
    events_kept: timedelta,
    audit_before: datetime | None,
) -> list[UUID]:
    found = []
    sql, constants = _HAS_WORK.compiled
    params = {
        **constants,
        "now": now,
        "tokens_before": retention.tokens_before(now),
        "audit_before": audit_before,
        "events_before": microseconds(now - events_kept),
    }
    for start in range(0, len(everyone), _TENANTS_PER_TRANSACTION):
        with database.connection() as connection, connection.transaction():
            is_citus = database.is_citus  # Which cannot make a generic plan.
            set_locally(connection, _SETTINGS if is_citus else (*_SETTINGS, _PLAN_ONCE), is_citus)
            pipeline, answers = Pipeline(connection), {}
            for tenant in everyone[start : start + _TENANTS_PER_TRANSACTION]:
                if is_citus:
                    pipeline.queue(f"SET LOCAL memsteward.tenant = '{tenant}'", keep=False)
                else:
                    pipeline.queue(_SET_TENANT, {"tenant": str(tenant)})
                answers[tenant] = pipeline.queue(sql, {**params, "tenant": tenant})
            found += [tenant for tenant, answer in answers.items() if answer.fetchone() == (True,)]
    return found


def unchained_audit(database: Database) -> dict[UUID, bool]:
    """Every tenant, with whether any of its audit entries has no place in the chain yet."""
    with database.connection() as connection:
        # With no BEGIN, these share one transaction, which ends with the round trip.
        pipeline = Pipeline(connection)
        pipeline.queue(_PROBE_BY_INDEX)
        return dict(pipeline.queue(_WITH_UNCHAINED.compiled[0]).fetchall())
