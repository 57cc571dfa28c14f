"""Ask Postgres whether it would take a write, and what time it has, without writing a row."""

from datetime import datetime

import psycopg
from psycopg import sql

from memory_api.core.errors import Unavailable
from memory_api.db.pool import Connection, Database
from memory_api.store.tables.registry import TABLES

# Postgres has no function for free space. This spills 128 KB into a temporary file beside the
# tables, which takes no right, transaction id or WAL.
_SPILL = """
    SET LOCAL work_mem = '64kB';
    SELECT count(*) FROM unnest(array_fill(repeat('x', 1000), ARRAY[128]))
"""
_WRITE = sql.SQL("""
    SET LOCAL statement_timeout = '5s';
    UPDATE deployment SET is_restoring = is_restoring WHERE false;
    SELECT bool_and(has_table_privilege(name, 'INSERT')) FROM unnest({}::text[]) AS name
""").format([table.__table__.fullname for table in TABLES])
_LACKS_RIGHTS = "The database lacks some of its tables, or this server may not write to them."


def has_room(connection: Connection) -> bool:
    try:
        connection.execute(_SPILL, prepare=False)
    except psycopg.errors.DiskFull:
        return False
    except psycopg.errors.ConfigurationLimitExceeded:
        pass  # temp_file_limit forbids the probe, and not writes.
    return True


def require_writable(database: Database) -> None:
    """Raises `Unavailable`, with the cause."""
    try:
        # Through the pool, which replaces connections that turn out to be read-only.
        with database.connection() as connection:
            if not _may_write(connection, database.role):
                raise Unavailable(_LACKS_RIGHTS)
            if not has_room(connection):
                raise Unavailable("The database's disk is full.")
    except Unavailable as error:
        if isinstance(error.__cause__, psycopg.errors.ReadOnlySqlTransaction):
            raise Unavailable("The database is read-only, or is a standby.") from error
        raise


def _may_write(connection: Connection, role: str | None) -> bool:
    become = sql.SQL("SET LOCAL ROLE {};").format(sql.Identifier(role)) if role else sql.SQL("")
    try:
        cursor = connection.execute(become + _WRITE, prepare=False)
    except psycopg.ProgrammingError:
        return False
    return cursor.set_result(-1).fetchone() == (True,)


def is_for_lack_of_rights(error: Exception) -> bool:
    return isinstance(error, psycopg.errors.InsufficientPrivilege)


def time_of(connection: Connection) -> datetime:
    now: datetime = connection.execute("SELECT clock_timestamp()").fetchall()[0][0]
    return now
