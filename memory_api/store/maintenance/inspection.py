"""Report the login's rights and the settings that matter, each with its mend. Changes nothing."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from memory_api.db import migrations, pgvector
from memory_api.db.pool import Connection
from memory_api.store.maintenance import roles, wal
from memory_api.store.tables.registry import TABLE_NAMES

_TABLES = """
    SELECT count(*) FILTER (WHERE NOT pg_has_role(relowner, 'USAGE')),
           string_agg(oid::regclass::text, ', ') FILTER (
               WHERE oid IN (SELECT polrelid FROM pg_policy)
               AND NOT (relrowsecurity AND relforcerowsecurity))
    FROM pg_class WHERE oid IN (SELECT to_regclass(unnest(%s::text[]))::oid)
"""
_LOGIN = """
    SELECT quote_ident(rolname), rolsuper OR rolcreaterole,
           has_database_privilege(current_database(), 'CREATE')
           AND coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)
    FROM pg_roles WHERE rolname = current_user
"""
_PUBLICATIONS = """
    SELECT string_agg(DISTINCT pubname, ', ') FROM pg_publication_tables
    WHERE tablename ~ '^(chunks|record_keys)(_p[0-9]+)?$'
"""


class Finding(NamedTuple):
    """With a `failure`, memsteward cannot run or cannot keep a promise."""

    name: str
    status: Literal["ok", "warning", "failure"]
    detail: str
    mend: str = ""


def inspect(connection: Connection) -> list[Finding]:
    """Give it a connection as the login, from `connect`. The database may be empty."""
    with connection.transaction():
        connection.execute("SET TRANSACTION READ ONLY")
        server = _server(connection)
        if server.status == "failure":
            return [server]
        return [
            server,
            _pgvector(connection),
            _rights(connection),
            _row_security(connection),
            _grants(connection),
            *_durability(connection),
            _logging(connection),
            *_scrub(connection),
        ]


def _setting(connection: Connection, name: str) -> str | None:
    ((value,),) = connection.execute("SELECT current_setting(%s, true)", [name]).fetchall()
    return None if value is None else str(value)


def _server(connection: Connection) -> Finding:
    name, version = "Postgres", connection.info.server_version // 10_000
    if version < migrations.OLDEST_POSTGRES:
        mend = f"Upgrade to {migrations.OLDEST_POSTGRES} or later."
        return Finding(name, "failure", f"Version {version} is too old.", mend)
    if connection.info.parameter_status("server_encoding") != "UTF8":
        mend = "Create a database with `ENCODING 'UTF8'`."
        return Finding(name, "failure", "The database cannot hold text in every script.", mend)
    if _setting(connection, "default_transaction_read_only") == "on" or (
        _setting(connection, "in_hot_standby") == "on"
    ):
        mend = "Connect to the primary, with default_transaction_read_only = off."
        return Finding(name, "failure", "The database is read-only.", mend)
    return Finding(name, "ok", f"Version {version}.")


def _pgvector(connection: Connection) -> Finding:
    name = "pgvector"
    if installed := pgvector.find(connection):
        if installed.fault:
            fault, mend = installed.fault
            return Finding(name, "failure", f"{fault}.", f"{mend[0].upper()}{mend[1:]}.")
        return Finding(name, "ok", f"Version {installed.version}, in schema {installed.schema}.")
    if not connection.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount:
        return Finding(name, "failure", "The server has none.", "Install pgvector 0.7 or later.")
    if _setting(connection, "is_superuser") == "on":
        return Finding(name, "ok", "The first start will add it.")
    mend = "Have an administrator run `CREATE EXTENSION vector` in this database."
    return Finding(name, "failure", "It has not been added to this database.", mend)


def _rights(connection: Connection) -> Finding:
    name = "database rights"
    ((login, _, may_create),) = connection.execute(_LOGIN).fetchall()
    ((not_owned, _),) = connection.execute(_TABLES, [TABLE_NAMES]).fetchall()
    if not_owned:
        detail = f"{login} does not own {not_owned} of the tables, so it cannot migrate or scrub."
        return Finding(name, "failure", detail, f"Log in as their owner, or give them to {login}.")
    if not may_create:
        mend = f"Make {login} the owner of the database."
        return Finding(name, "failure", f"{login} may not create schemas and tables.", mend)
    return Finding(name, "ok", f"{login} may create, migrate and rewrite the tables.")


def _row_security(connection: Connection) -> Finding:
    name = "row-level security"
    ((login, may_create_roles, _),) = connection.execute(_LOGIN).fetchall()
    ((_, unforced),) = connection.execute(_TABLES, [TABLE_NAMES]).fetchall()
    if unforced:
        mend = "On each, run `ALTER TABLE ... ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`."
        return Finding(name, "failure", f"It is not forced on {unforced}.", mend)
    service_bypasses = roles.bypasses_row_security(connection, roles.SERVICE_ROLE)
    if may_create_roles if service_bypasses is None else roles.may_become_service(connection):
        role, bypasses = roles.SERVICE_ROLE, service_bypasses
    else:
        role, bypasses = login, roles.bypasses_row_security(connection)
    if bypasses:
        mend = f"Run `ALTER ROLE {role} NOSUPERUSER NOBYPASSRLS`, or use another login."
        return Finding(name, "failure", f"Requests would run as {role}, which bypasses it.", mend)
    return Finding(name, "ok", f"It binds {role}, which requests run as.")


def _grants(connection: Connection) -> Finding:
    name = "other roles"
    if others := ", ".join(roles.others_with_rights(connection)):
        mend = "Revoke those that you did not intend. Each start revokes the host's default grants."
        return Finding(name, "warning", f"These have rights on the tables: {others}.", mend)
    return Finding(name, "ok", "None has been granted a table.")


def _durability(connection: Connection) -> Iterator[Finding]:
    for name, risk in (
        ("fsync", "A power cut can corrupt the database."),
        ("synchronous_commit", "A crash can lose writes that were acknowledged."),
    ):
        if (value := _setting(connection, name)) == "off":
            yield Finding(name, "warning", f"It is off. {risk}", f"Set {name} = on.")
        else:
            yield Finding(name, "ok", f"It is {value}.")


def _logging(connection: Connection) -> Finding:
    """Content is sealed before it is sent, but vectors and wrapped keys are parameters."""
    name, mends = "statement logging", []
    logs_statements = (
        _setting(connection, "log_statement") in ("mod", "all")
        or _setting(connection, "log_min_duration_statement") != "-1"
        or _setting(connection, "log_min_duration_sample") != "-1"
        or _setting(connection, "log_transaction_sample_rate") != "0"
    )
    if logs_statements and _setting(connection, "log_parameter_max_length") != "0":
        mends.append("log_parameter_max_length = 0")
    if _setting(connection, "log_parameter_max_length_on_error") != "0":
        mends.append("log_parameter_max_length_on_error = 0")
    if _setting(connection, "auto_explain.log_min_duration") not in (None, "-1"):
        mends.append("auto_explain.log_min_duration = -1")
    if _setting(connection, "pgaudit.log_parameter") == "on":
        mends.append("pgaudit.log_parameter = off")
    if mends:
        detail = "Postgres may log vectors and wrapped keys, where no erasure reaches."
        return Finding(name, "warning", detail, f"Set {' and '.join(mends)}.")
    return Finding(name, "ok", "Postgres logs no parameters.")


def _scrub(connection: Connection) -> list[Finding]:
    copies = wal.foreseen(connection)
    ((published,),) = connection.execute(_PUBLICATIONS).fetchall()
    if published:
        what = f"The index or the keys are in a publication ({published}), whose readers keep them."
        copies.append(wal.Copy(what, "Leave memsteward's tables out of it."))
    return [Finding("scrub", "warning", *copy) for copy in copies] or [
        Finding("scrub", "ok", "It can clear the tables' files and the WAL.")
    ]
