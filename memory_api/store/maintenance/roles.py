"""The role that requests run as, and who else has rights on the tables."""

import psycopg
from psycopg import sql

from memory_api.core.errors import SetupError
from memory_api.db import pgvector
from memory_api.db.pool import Connection
from memory_api.store.tables.registry import TABLE_NAMES

SERVICE_ROLE = "memsteward_service"

# Supabase serves these roles' tables over HTTP. Their grants outlast a change of its defaults.
_EXPOSED_ROLES = ["anon", "authenticated", "service_role"]

_TABLES = """
    WITH named AS (SELECT to_regclass(unnest(%(names)s::text[] || '{alembic_version}'))::oid AS id)
    SELECT * FROM pg_class WHERE oid IN (
        SELECT id FROM named UNION SELECT inhrelid FROM pg_inherits JOIN named ON inhparent = id)
"""
_OTHERS_GRANTS = f"""
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
           string_agg(DISTINCT t.oid::regclass::text, ', '),
           grantee = 0 OR pg_get_userbyid(grantee) = ANY(%(exposed)s) OR grantee IN (
               SELECT given.grantee FROM pg_default_acl, aclexplode(defaclacl) given
               WHERE defaclobjtype = 'r')
    FROM ({_TABLES}) t, aclexplode(relacl)
    WHERE grantee <> relowner AND pg_get_userbyid(grantee) NOT IN (%(service)s, current_user)
    GROUP BY grantee ORDER BY 1
"""
_UNGRANTED = f"""
    SELECT string_agg(oid::regclass::text, ', ') FROM ({_TABLES}) t
    WHERE relname <> 'alembic_version' AND NOT relispartition AND EXISTS (
        SELECT FROM unnest('{{SELECT, INSERT, UPDATE, DELETE}}'::text[]) AS needed
        WHERE NOT has_table_privilege(%(service)s, t.oid, needed))
"""
_CLOSED_SCHEMAS = f"""
    SELECT string_agg(oid::regnamespace::text, ', ') FROM pg_namespace
    WHERE NOT has_schema_privilege(%(service)s, oid, 'USAGE') AND (
        oid IN (SELECT relnamespace FROM ({_TABLES}) t)
        OR oid = %(pgvector)s::regnamespace
            AND has_schema_privilege(oid, 'USAGE WITH GRANT OPTION'))
"""


def choose(connection: Connection) -> str | None:
    """Set up the role that requests run as, which owns nothing and bypasses nothing.

    A login that may not create roles runs as itself: the policies are forced on owners too.
    This runs at each start, since a dump may have been restored with other grants than its own.
    """
    revoke_default_grants(connection)
    try:
        with connection.transaction():
            if bypasses_row_security(connection, SERVICE_ROLE) is None:
                _create_service(connection)
            if not may_become_service(connection):
                ((login,),) = connection.execute("SELECT current_user").fetchall()
                grant = sql.SQL("GRANT {} TO {}")
                connection.execute(grant.format(*map(sql.Identifier, (SERVICE_ROLE, login))))
            _grant_tables(connection)
        chosen: str | None = SERVICE_ROLE
    except psycopg.errors.InsufficientPrivilege:
        chosen = None
    if bypasses_row_security(connection, chosen):
        raise SetupError(
            f"The database role {chosen or connection.info.user} bypasses row-level security: "
            "make it NOSUPERUSER NOBYPASSRLS."
        )
    return chosen


def bypasses_row_security(connection: Connection, role: str | None = None) -> bool | None:
    """By default, of the login. None if there is no such role."""
    row = connection.execute(
        "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = coalesce(%s, current_user)",
        [role],
    ).fetchone()
    return bool(row[0]) if row else None


def may_become_service(connection: Connection) -> bool:
    ask = "SELECT pg_has_role(to_regrole(%s), 'SET')"
    return connection.execute(ask, [SERVICE_ROLE]).fetchone() == (True,)


def let_service_log_in(connection: Connection) -> None:
    """A Citus coordinator connects to its workers as the role that a request runs as."""
    ask = "SELECT rolcanlogin FROM pg_roles WHERE rolname = %s"
    cannot = connection.execute(ask, [SERVICE_ROLE]).fetchone() == (False,)
    if cannot and may_become_service(connection):
        connection.execute(f"ALTER ROLE {SERVICE_ROLE} LOGIN")


def revoke_default_grants(connection: Connection) -> None:
    """Take back what the host gives on every new table. A grant made by hand stays."""
    for role, tables, is_default in _others_grants(connection):
        if is_default:
            connection.execute(f"REVOKE ALL ON {tables} FROM {role} CASCADE")


def others_with_rights(connection: Connection) -> list[str]:
    return [role for role, _, _ in _others_grants(connection)]


def _others_grants(connection: Connection) -> list[tuple[str, str, bool]]:
    given = {"names": TABLE_NAMES, "service": SERVICE_ROLE, "exposed": _EXPOSED_ROLES}
    return connection.execute(_OTHERS_GRANTS, given).fetchall()


def _create_service(connection: Connection) -> None:
    try:
        with connection.transaction():
            connection.execute(f"CREATE ROLE {SERVICE_ROLE} NOLOGIN")
    except (psycopg.errors.DuplicateObject, psycopg.errors.UniqueViolation):
        pass  # Roles are shared by a server's databases, and another has just made it.


def _grant_tables(connection: Connection) -> None:
    installed = pgvector.find(connection)
    given = {
        "names": TABLE_NAMES,
        "service": SERVICE_ROLE,
        "pgvector": installed and installed.schema,  # Which only Citus's workers need.
    }
    for lacking, rights in (
        (_CLOSED_SCHEMAS, "USAGE ON SCHEMA"),
        (_UNGRANTED, "SELECT, INSERT, UPDATE, DELETE ON"),
    ):
        ((names,),) = connection.execute(lacking, given).fetchall()
        if names:
            connection.execute(f"GRANT {rights} {names} TO {SERVICE_ROLE}")
