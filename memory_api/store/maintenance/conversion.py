"""Find the tenants that `ops.conversion` has yet to finish, and record its end."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from memory_api.db.pool import Database
from memory_api.store.maintenance.partitions import WHOLE_TABLES, whole_tables
from memory_api.store.sql import Query, insert
from memory_api.store.tables.deployment import ScrubTask

# Every request waits while a whole table is rewritten, so a larger one is announced first. A day
# later it is the same hour, which the operator chose for the upgrade.
LARGEST_UNANNOUNCED_BYTES = 128 * 2**20
NOTICE = timedelta(days=1)

_DUE = Query("SELECT tenant_id, converted_through FROM tenants WHERE converted_through IS NOT NULL")
_END = Query("""
    UPDATE tenants SET converted_through = NULL, stamp = %(stamp)s
    WHERE tenant_id = ANY(%(tenants)s::uuid[]) AND converted_through IS NOT NULL
""")
# ANALYZE leaves the old samples of a table that is empty by now. PostgreSQL 18 can clear them.
_CLEAR_SAMPLES = """
    SELECT pg_clear_attribute_stats(nspname::text, relname::text, attname::text, false)
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    WHERE attrelid = ANY(%s::text[]::regclass[])
      AND attname IN ('clear_tags', 'readers', 'purposes', 'result')
"""


def due_tenants(database: Database) -> dict[UUID, UUID]:
    """Each with the last space that is done."""
    with database.connection() as connection:
        return dict(_DUE.run(connection).fetchall())


def end(database: Database, tenants: Collection[UUID], scrub_since: datetime) -> list[str]:
    """Also queues the scrub of the old rows, and of the planner's samples of them.

    Returns the tables whose scrub is due only after `NOTICE`.
    """
    # A Citus coordinator's own copy of a table is empty, however large its shards are.
    largest, later = -1 if database.is_citus else LARGEST_UNANNOUNCED_BYTES, []
    with database.connection() as connection, connection.transaction():
        connection.execute("SET LOCAL statement_timeout = 0")
        if connection.info.server_version >= 180_000:
            connection.execute(_CLEAR_SAMPLES, [list(WHOLE_TABLES)])
        connection.execute(f"ANALYZE {', '.join(WHOLE_TABLES)}")
        if _END.run(connection, tenants=list(tenants), stamp=uuid4()).rowcount:
            for whole in whole_tables(connection):
                since = scrub_since
                if whole.whole_bytes > largest:
                    since += NOTICE
                    later.append(whole.table)
                insert(connection, ScrubTask.new(id=uuid4(), table_name=whole.table, since=since))
    return later
