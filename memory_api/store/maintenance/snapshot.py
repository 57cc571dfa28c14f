"""Read the tables for a backup, as of one moment, while servers go on writing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

import psycopg
from psycopg.abc import Buffer

from memory_api.core.errors import SetupError
from memory_api.db.job_locks import JobLock, holding
from memory_api.db.pool import PROPAGATE_SETTINGS, Connection, connect, has_citus, set_locally
from memory_api.store.maintenance import citus, roles
from memory_api.store.maintenance.row_security import WHOLE_TENANT
from memory_api.store.tables.base import Record, Row, RowSecurity, Sealed, column_names, key_names
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.memories import Revision

# COPY's text must not depend on how the server or the login is set up.
TEXT_SETTINGS = """
    SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = ISO; SET LOCAL TIME ZONE 'UTC';
    SET LOCAL IntervalStyle = postgres; SET LOCAL bytea_output = hex;
    SET LOCAL extra_float_digits = 3;
    SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0
"""

Lines = Iterator[Buffer]


@dataclass(frozen=True)
class Section:
    """A part of a backup file. `rows` and `resealed` hold COPY text; `ledger` holds JSON Lines."""

    type: Literal["rows", "resealed", "ledger"]
    table: str = ""
    columns: tuple[str, ...] = ()
    primary_key: tuple[str, ...] = ()


class Snapshot:
    def __init__(self, connection: Connection, only_tenant: UUID | None) -> None:
        self.connection = connection
        self._tenants: list[UUID] | None = None  # None if one statement can read them all.
        if only_tenant:
            self._tenants = [only_tenant]
        elif not roles.bypasses_row_security(connection):
            self._tenants = [row[0] for row in connection.execute("SELECT tenant_id FROM tenants")]
        set_locally(connection, (PROPAGATE_SETTINGS, *WHOLE_TENANT), has_citus(connection))

    def rows(self, table: type[Row]) -> tuple[Section, Lines]:
        section = Section("rows", table.__table__.fullname, _saved(table), key_names(table))
        return section, self._lines(table, section, "true")

    def resealed(self, table: type[Sealed]) -> tuple[Section, Lines]:
        """The rows whose key replaced another, under which an older data file may hold them."""
        key = key_names(table)
        # A record's other columns count its parts, and must agree with those in the data file.
        columns = (*key, "key_id", "sealed") if issubclass(table, Record) else _saved(table)
        if table is Revision:  # Its state must agree with its memory's in the data file.
            columns = (*key, "key_id", "sealed", "tags_key", "clear_tags", "key_hash")
        section = Section("resealed", table.__table__.fullname, columns, key)
        replaced = f"""EXISTS (
            SELECT FROM {RecordKey.__table__.fullname} k WHERE k.is_replacement
            AND (k.space, k.record_id, k.id) = (t.space, t.{table.record_column}, t.key_id))"""
        return section, self._lines(table, section, replaced)

    def _lines(self, table: type[Row], section: Section, where: str) -> Lines:
        columns = ", ".join(f'"{name}"' for name in section.columns)
        query = f"SELECT {columns} FROM {section.table} t WHERE {where}"
        if self._tenants is None or table.rules.row_security is RowSecurity.DEPLOYMENT:
            yield from self._copy(query)
            return
        for tenant in self._tenants:
            self.connection.execute(f"SET LOCAL memsteward.tenant = '{tenant}'")
            yield from self._copy(f"{query} AND tenant_id = '{tenant}'")

    def _copy(self, query: str) -> Lines:
        with self.connection.cursor().copy(f"COPY ({query}) TO STDOUT") as copy:
            yield from copy


@contextmanager
def taken(url: str, only_tenant: UUID | None) -> Iterator[Snapshot]:
    try:
        # A key file that straddled a rotation would open with neither master key.
        with holding(url, JobLock.KEYS, shared=True), connect(url) as connection:
            with citus.at_one_moment(url, connection):
                connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                connection.execute(TEXT_SETTINGS)
            # Closed, since a rollback would wait for ever behind a COPY that was cut short.
            with closing(connection):
                yield Snapshot(connection, only_tenant)
    except psycopg.Error as error:
        raise SetupError(
            f"The database could not be read ({type(error).__name__}), and no file was changed."
        ) from None


def _saved(table: type[Row]) -> tuple[str, ...]:
    return tuple(n for n in column_names(table) if n not in table.rules.rebuilt)
