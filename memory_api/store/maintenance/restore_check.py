"""Check that a restore from a `pg_dump` has finished."""

from memory_api.core.errors import SetupError
from memory_api.db.pool import Connection
from memory_api.store.sql import Query
from memory_api.store.tables.registry import TABLE_NAMES

_TABLES_WITH_KEYS = Query("""
    SELECT count(DISTINCT indrelid) FROM pg_index
    WHERE indisunique AND indrelid IN (SELECT to_regclass(unnest(%(names)s::text[]))::oid)
""")


def require_whole_schema(connection: Connection) -> None:
    """pg_dump puts the keys after the data. Rows loaded after a replay would escape it."""
    if _TABLES_WITH_KEYS.value(connection, names=TABLE_NAMES) != len(TABLE_NAMES):
        raise SetupError(
            "The database lacks some of its tables or keys: let the restore finish, "
            "or restore the whole dump again."
        )
