"""Run by `memsteward migrate`, which hands in its connection. See alembic.ini for authoring."""

from alembic import context
from sqlalchemy import Connection

from memory_api.core.settings import load_settings
from memory_api.db import migrations, pgvector
from memory_api.ops.startup import database_url
from memory_api.store.maintenance import citus, roles, row_security
from memory_api.store.tables.registry import TABLES

_NAMES = {table.__table__.name for table in TABLES}


def _is_declared(name: str | None, kind: str, _parents: object) -> bool:
    """Leave out partitions, which have no model."""
    stem, _, suffix = (name or "").rpartition("_p")
    return not (kind == "table" and stem in _NAMES and suffix.isdigit())


def _run(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=TABLES[0].metadata,
        include_schemas=True,
        include_name=_is_declared,
    )
    database = connection.connection.driver_connection
    assert database is not None
    with context.begin_transaction():
        pgvector.add_to_search_path(database)
        # A statement from which the policies would hide rows then fails, and skips none in silence.
        database.execute("SET LOCAL row_security = off")
        with citus.kept_distributed(database):
            context.run_migrations()
            # In the same transaction, so that no table is ever open to the host's other roles.
            row_security.guard_partitions(database)
            roles.revoke_default_grants(database)


if given := context.config.attributes.get("connection"):
    _run(given)
else:
    with database_url(load_settings()) as url, migrations.engine(url).begin() as opened:
        _run(opened)
