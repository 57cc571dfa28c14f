"""Find pgvector in whichever schema the host has put it, which need not be on the search path."""

from typing import Any, NamedTuple

import psycopg
from pgvector.psycopg.halfvec import register_halfvec_info
from psycopg.types import TypeInfo

from memory_api.core.errors import SetupError

EXTENSION = "vector"

_Connection = psycopg.Connection[tuple[Any, ...]]

_INSTALLED = """
    SELECT extversion, extnamespace::regnamespace::text,
           has_schema_privilege(extnamespace, 'USAGE'), t.oid, t.typarray, quote_ident(current_user)
    FROM pg_extension LEFT JOIN pg_type t ON (typnamespace, typname) = (extnamespace, 'halfvec')
    WHERE extname = 'vector'
"""


class Installed(NamedTuple):
    version: str
    schema: str  # Quoted, where it needs to be, as is the login.
    may_use: bool
    halfvec: int | None  # The type's id, which pgvector has had since 0.7.
    halfvec_array: int | None
    login: str

    @property
    def fault(self) -> tuple[str, str] | None:
        """Why it cannot be used, and the mend."""
        if self.halfvec is None:
            return (
                f"This database's pgvector {self.version} is too old",
                "install 0.7 or later and run `ALTER EXTENSION vector UPDATE`",
            )
        if not self.may_use:
            return (
                f"This login may not use pgvector's schema, {self.schema}",
                f"have its owner run `GRANT USAGE ON SCHEMA {self.schema} TO {self.login}`",
            )
        return None


def find(connection: _Connection) -> Installed | None:
    row = connection.execute(_INSTALLED).fetchone()
    return Installed(*row) if row else None


def install(connection: _Connection) -> None:
    try:
        with connection.transaction():
            if not find(connection):
                connection.execute(f"CREATE EXTENSION IF NOT EXISTS {EXTENSION}")
    except psycopg.errors.InsufficientPrivilege:
        raise SetupError(
            "This login may not add pgvector: have an administrator run "
            "`CREATE EXTENSION vector` in this database."
        ) from None
    except (psycopg.errors.FeatureNotSupported, psycopg.errors.UndefinedFile):
        raise SetupError(
            "The Postgres server has no pgvector: install pgvector 0.7 or later on it."
        ) from None
    if (installed := find(connection)) and installed.fault:
        raise SetupError("{}: {}.".format(*installed.fault))


def register(connection: _Connection) -> None:
    """Let the connection send and read half-precision vectors."""
    installed = find(connection)
    if not (installed and installed.halfvec and installed.halfvec_array):
        raise psycopg.ProgrammingError("The database has no pgvector")
    name = f"{installed.schema}.halfvec"
    info = TypeInfo("halfvec", installed.halfvec, installed.halfvec_array, regtype=name)
    register_halfvec_info(connection, info)


def add_to_search_path(connection: _Connection) -> None:
    """Until the transaction ends. For migrations: a request's SQL names nothing of pgvector's."""
    if installed := find(connection):
        ((path,),) = connection.execute("SHOW search_path").fetchall()
        connection.execute(
            "SELECT set_config('search_path', %s, true)", [f"{path}, {installed.schema}"]
        )
