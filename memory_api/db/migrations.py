"""Bring the database's schema up to this release."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic import command, op
from alembic.config import Config
from alembic.script import ScriptDirectory

from memory_api.core.errors import SetupError
from memory_api.db import pgvector
from memory_api.db.pool import Connection, connect

OLDEST_POSTGRES = 16

_PACKAGE = Path(__file__).parents[1]
_SETUP_LOCK = int.from_bytes(b"memstewd")


def lock_setup(connection: Connection) -> None:
    """Let one process at a time set up the database, until its transaction ends."""
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_SETUP_LOCK])


@contextmanager
def setup_transaction(url: str) -> Iterator[Connection]:
    """A transaction, as the login role, that holds the set-up lock."""
    with connect(url) as connection, connection.transaction():
        lock_setup(connection)
        yield connection


def alembic_config() -> Config:
    # A wheel carries the folder inside the package; a checkout has it beside.
    packaged = _PACKAGE / "alembic"
    folder = packaged if packaged.is_dir() else _PACKAGE.parent / "alembic"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def engine(url: str) -> sa.Engine:
    return sa.create_engine(
        "postgresql+psycopg://", creator=lambda: _transactional(url), poolclass=sa.NullPool
    )


def schema_version(connection: Connection) -> str | None:
    if connection.execute("SELECT to_regclass('alembic_version')").fetchone() == (None,):
        return None
    row = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    return str(row[0]) if row else None


def versions() -> list[str]:
    """Every schema version that this release knows, oldest first."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return [script.revision for script in scripts.walk_revisions()][::-1]


@cache
def newest_version() -> str:
    return versions()[-1]


def upgrade(migrating: sa.Connection, version: str) -> None:
    config = alembic_config()
    config.attributes["connection"] = migrating
    command.upgrade(config, version)


def run_each(statements: str) -> None:
    """For a migration. One at a time, since Citus cannot hand several to a worker."""
    for statement in filter(str.strip, statements.split(";")):
        op.execute(statement)


def migrate(url: str) -> None:
    known = versions()
    with connect(url) as connection:
        version = schema_version(connection)
        if version == known[-1]:
            return
        if version and version not in known:
            raise SetupError(
                "The database was written by a newer release of memsteward: upgrade to open it."
            )
        install_pgvector(connection)
    try:
        with engine(url).begin() as migrating:
            migrating.execute(sa.text(f"SELECT pg_advisory_xact_lock({_SETUP_LOCK})"))
            migrating.execute(sa.text("SET LOCAL lock_timeout = '30s'"))
            migrating.execute(sa.text("SET LOCAL statement_timeout = 0"))  # Hosts set one.
            upgrade(migrating, known[-1])
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise SetupError(
            f"The database could not be migrated, and is unchanged ({cause}): "
            "memsteward needs a database of its own, owned by its login."
        ) from None


def _transactional(url: str) -> Connection:
    connection = connect(url)
    connection.autocommit = False
    return connection


def _check_server(connection: Connection) -> None:
    if connection.info.server_version < OLDEST_POSTGRES * 10_000:
        raise SetupError(f"memsteward needs PostgreSQL {OLDEST_POSTGRES} or later: upgrade it.")
    if connection.info.parameter_status("server_encoding") != "UTF8":
        raise SetupError(
            "This database cannot hold text in every script: create one with `ENCODING 'UTF8'`."
        )


def install_pgvector(connection: Connection) -> None:
    _check_server(connection)
    with connection.transaction():
        lock_setup(connection)
        pgvector.install(connection)
