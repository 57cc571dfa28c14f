"""Check that a database is unused and empty before a restore, and drop its tables."""

import time

from memory_api.core.errors import SetupError
from memory_api.db import migrations
from memory_api.db.pool import Connection
from memory_api.store import deployment
from memory_api.store.sql import Query
from memory_api.store.tables.base import KEYS_SCHEMA, SpaceRow
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.governance import Hold, PolicyVersion
from memory_api.store.tables.registry import TABLES

# Every server and command keeps a pooled connection under this name.
_IN_USE = """
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'memsteward' LIMIT 1
"""
_EXIT_SECONDS = 1

_WORK = [t for t in TABLES if issubclass(t, SpaceRow) or t in (Erasure, Hold, PolicyVersion)]
# A first start makes the tenant `default` and one key, and nothing else is ever made unasked.
_HAS_DATA = Query(f"""
    SELECT EXISTS (SELECT 1 FROM tenants WHERE name <> 'default')
    OR EXISTS (SELECT 1 FROM api_keys OFFSET 1)
    OR {" OR ".join(f"EXISTS (SELECT 1 FROM {table.__table__.fullname})" for table in _WORK)}
""")


def require_no_server(connection: Connection) -> None:
    # The sessions of a process that has just ended take a moment to go.
    deadline = time.monotonic() + _EXIT_SECONDS
    while connection.execute(_IN_USE).fetchone() is not None:
        if time.monotonic() > deadline:
            raise SetupError("A server or a command is using this database: stop it first.")
        time.sleep(0.05)
        connection.execute("SELECT pg_stat_clear_snapshot()")


def require_no_data(connection: Connection) -> None:
    """What an interrupted restore left counts as empty, since nothing could start on it."""
    version = migrations.schema_version(connection)
    if version is None:
        return
    if version == migrations.versions()[-1] and (
        deployment.is_restoring(connection) or not _HAS_DATA.value(connection)
    ):
        return
    raise SetupError(
        "The database is not empty: restore into a new one or, for the embedded database, move "
        "the home's `postgres` folder away."
    )


def clear(connection: Connection) -> None:
    if migrations.schema_version(connection):
        tables = ", ".join(table.__table__.fullname for table in TABLES)
        connection.execute(f"DROP TABLE {tables}, alembic_version; DROP SCHEMA {KEYS_SCHEMA}")
