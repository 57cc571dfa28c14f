"""Build the schema and load a backup's rows into it, all in one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import psycopg
import sqlalchemy as sa
from psycopg import sql

from memory_api.core.crypto.master_key import MasterKey
from memory_api.core.errors import SetupError
from memory_api.db import migrations
from memory_api.db.pool import Connection, connect
from memory_api.store import deployment
from memory_api.store.maintenance import citus, empty_check, row_security
from memory_api.store.maintenance.snapshot import TEXT_SETTINGS, Section
from memory_api.store.sql import Query, Select, among
from memory_api.store.tables.base import RowSecurity
from memory_api.store.tables.keys import RecordKey, TenantKey
from memory_api.store.tables.registry import TABLES

_UNMATCHED_TENANTS = Query(f"""
    SELECT tenant_id, wrapped IS NULL
    FROM tenants FULL JOIN {TenantKey.__table__.fullname} USING (tenant_id)
    WHERE name IS NULL OR wrapped IS NULL
""")
_DELETE_TENANTS = [
    Query(sa.delete(table).where(among(table.c.tenant_id, "tenants")))
    for table in reversed(TABLES)
    if table.rules.row_security is not RowSecurity.DEPLOYMENT
]
_TENANT_KEYS = Select(TenantKey)

# The row's earlier key outlives its replacement only under a hold, which then keeps the row too.
_KEEP_FOR_HOLD = f"""
    INSERT INTO held_copies
        (space, tenant_id, record_id, key_id, sealed, original_place, retired_at)
    SELECT t.space, t.tenant_id, k.record_id, t.key_id, t.sealed, concat_ws('/', {{place}}), %s
    FROM {{table}} t JOIN resealed new USING ({{key}})
    JOIN {RecordKey.__table__.fullname} k ON (k.space, k.id) = (t.space, t.key_id)
    WHERE new.key_id <> t.key_id
    ON CONFLICT DO NOTHING
"""
_REPLACE = """
    UPDATE {table} t SET ({columns}) = ({new_columns}) FROM resealed new
    WHERE ({old_key}) = ({new_key}) AND new.key_id <> t.key_id
"""
# The key that held a memory's tags may have been replaced along with its revision.
_FOLLOW_TAGS = Query("""
    UPDATE memories m SET tags_key = r.tags_key, clear_tags = r.clear_tags FROM revisions r
    WHERE (r.space, r.record_id, r.number) = (m.space, m.id, m.revision)
      AND r.tags_key IS DISTINCT FROM m.tags_key
""")


class File(NamedTuple):
    """What to load from one backup file."""

    schema: str
    created_at: datetime
    sections: Iterable[tuple[Section, Iterator[bytes]]]


def load(url: str, files: Sequence[File], master_key: MasterKey) -> int:
    """Leaves the deployment marked as restoring. Returns how many tenants had no key."""
    versions = migrations.versions()
    with connect(url) as checking:
        migrations.install_pgvector(checking)
    try:
        with migrations.engine(url).begin() as migrating:
            connection = migrating.connection.driver_connection
            assert connection is not None
            connection.execute(TEXT_SETTINGS)
            citus.use_one_connection_each(connection)
            migrations.lock_setup(connection)
            empty_check.require_no_server(connection)
            with row_security.lifted(connection):
                empty_check.require_no_data(connection)
            empty_check.clear(connection)
            # Each file is loaded into the schema that it came from, and migrated from there.
            for file in sorted(files, key=lambda file: versions.index(file.schema)):
                migrations.upgrade(migrating, file.schema)
                with row_security.lifted(connection):
                    for section, blocks in file.sections:
                        if section.type == "rows":
                            _copy(connection, _table(section), section, blocks)
                        else:
                            _replace_resealed(connection, section, blocks, file.created_at)
            migrations.upgrade(migrating, versions[-1])
            with row_security.lifted(connection):
                keyless_tenants = _match_tenants(connection, master_key)
                _FOLLOW_TAGS.run(connection)
            deployment.set_restoring(connection, True)
            connection.execute(f"ANALYZE {', '.join(t.__table__.fullname for t in TABLES)}")
            return keyless_tenants
    except (psycopg.Error, sa.exc.DBAPIError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise SetupError(
            f"The backup could not be loaded, and the database is unchanged ({cause})."
        ) from None


def _copy(
    connection: Connection, table: sql.Identifier, section: Section, blocks: Iterator[bytes]
) -> None:
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(table, _names(section.columns))
    with connection.cursor().copy(statement) as copy:
        for block in blocks:
            copy.write(block)


def _replace_resealed(
    connection: Connection, section: Section, blocks: Iterator[bytes], at: datetime
) -> None:
    key, columns = section.primary_key, section.columns
    parts = {
        "table": _table(section),
        "key": _names(key),
        "old_key": _names(key, "t"),
        "new_key": _names(key, "new"),
        "columns": _names(columns),
        "new_columns": _names(columns, "new"),
        "place": sql.SQL(", ").join([sql.Literal(section.table), _names(key, "t")]),
    }
    create = "CREATE TABLE resealed AS SELECT {columns} FROM {table} WITH NO DATA"
    connection.execute(sql.SQL(create).format(**parts))
    _copy(connection, sql.Identifier("resealed"), section, blocks)
    connection.execute("ANALYZE resealed")
    connection.execute(sql.SQL(_KEEP_FOR_HOLD).format(**parts), [at])
    connection.execute(sql.SQL(_REPLACE).format(**parts))
    connection.execute("DROP TABLE resealed")


def _match_tenants(connection: Connection, master_key: MasterKey) -> int:
    """Keep the tenants that both files have."""
    unmatched = _UNMATCHED_TENANTS.run(connection).fetchall()
    for delete in _DELETE_TENANTS if unmatched else ():
        delete.run(connection, tenants=[tenant_id for tenant_id, _ in unmatched])
    for key in _TENANT_KEYS.all(connection):
        master_key.unwrap(key.wrapped, key.tenant_id.bytes)
    return sum(is_keyless for _, is_keyless in unmatched)


def _table(section: Section) -> sql.Identifier:
    return sql.Identifier(*section.table.split("."))


def _names(columns: tuple[str, ...], *alias: str) -> sql.Composed:
    return sql.SQL(", ").join(sql.Identifier(*alias, name) for name in columns)
