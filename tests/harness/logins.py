"""Databases whose login is no superuser, with the rights that managed hosts give.

RDS's follow "Understanding the rds_superuser role" in its user guide, Aurora's refusals the errors
that its users report, and Supabase's the set-up scripts in github.com/supabase/postgres.
"""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.harness.postgres import create_empty_database

# With no right beyond owning the database, and pgvector off the search path.
_OWNER = """
    CREATE ROLE {login} LOGIN PASSWORD '{login}';
    ALTER DATABASE {database} OWNER TO {login};
    CREATE SCHEMA "Host's extensions";
    GRANT USAGE ON SCHEMA "Host's extensions" TO {login};
    CREATE EXTENSION vector SCHEMA "Host's extensions";
"""
_RDS = """
    CREATE ROLE {login} LOGIN NOSUPERUSER INHERIT CREATEDB CREATEROLE PASSWORD '{login}';
    GRANT pg_monitor, pg_signal_backend, pg_checkpoint TO {login};
    ALTER DATABASE {database} OWNER TO {login};
    CREATE EXTENSION vector;
"""
_AURORA_REFUSES = """
    ALTER FUNCTION pg_catalog.{0} RENAME TO withheld_{0};
    CREATE FUNCTION pg_catalog.{0}() RETURNS pg_lsn LANGUAGE plpgsql AS $$ BEGIN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'wal_level must be set to logical';
    END $$;
"""
_AURORA = f"""
    {_RDS}
    {_AURORA_REFUSES.format("pg_switch_wal")} {_AURORA_REFUSES.format("pg_current_wal_lsn")}
    REVOKE EXECUTE ON FUNCTION pg_ls_waldir FROM pg_monitor;
"""
_SUPABASE = """
    CREATE ROLE {login} LOGIN CREATEDB CREATEROLE REPLICATION BYPASSRLS PASSWORD '{login}';
    ALTER DATABASE {database} OWNER TO {login};
    ALTER ROLE {login} SET search_path = "$user", public, extensions;
    CREATE ROLE {login}_anon; CREATE ROLE {login}_authenticated; CREATE ROLE {login}_api BYPASSRLS;
    CREATE SCHEMA extensions;
    GRANT USAGE ON SCHEMA public, extensions
        TO {login}, {login}_anon, {login}_authenticated, {login}_api;
    ALTER DEFAULT PRIVILEGES FOR ROLE {login} IN SCHEMA public
        GRANT ALL ON TABLES TO {login}_anon, {login}_authenticated, {login}_api;
    CREATE EXTENSION vector SCHEMA extensions;
"""
# As the manual of release 0.1.0 had it.
_SELF_HOSTED = """
    CREATE ROLE {login} LOGIN PASSWORD '{login}';
    ALTER DATABASE {database} OWNER TO {login};
    CREATE EXTENSION vector;
    GRANT pg_checkpoint TO {login};
    GRANT EXECUTE ON FUNCTION pg_switch_wal, pg_ls_waldir TO {login};
"""
HOSTS = {
    "owner": _OWNER,
    "rds": _RDS,
    "aurora": _AURORA,
    "supabase": _SUPABASE,
    "self-hosted": _SELF_HOSTED,
}


def database_of_plain_login(server_url, host="owner"):
    url = create_empty_database(server_url)
    name = conninfo_to_dict(url)["dbname"]
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in _statements(HOSTS[host]):
            connection.execute(statement.format(login=name, database=name))
    return make_conninfo(url, user=name, password=name)


def as_superuser(server_url, url):
    """A connection to the database of that URL."""
    name = conninfo_to_dict(url)["dbname"]
    return psycopg.connect(server_url, dbname=name, autocommit=True)


def _statements(script):
    """One at a time, for Citus. The semicolon inside a function's body ends none."""
    return re.split(r"(?<!logical');", script)[:-1]
