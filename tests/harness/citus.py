"""Lets the tests run on a Citus coordinator, whose databases each need a cluster of their own."""

from functools import cache

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

_WORKERS = "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid > 0 AND isactive"
_OWN_DATABASE = """
    UPDATE pg_dist_object SET objid = (
        SELECT oid FROM pg_database WHERE datname = current_database())
    WHERE classid = 'pg_database'::regclass
"""


def _run(url, statement, params=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, params)
        return cursor.fetchall() if cursor.description else None


def workers(url):
    """The URL of this database on each worker. None at all on plain Postgres."""
    if _run(url, "SELECT to_regclass('pg_dist_node')") == [(None,)]:
        return []
    return [make_conninfo(url, host=host, port=port) for host, port in _run(url, _WORKERS)]


@cache
def nodes(server_url):
    """The tests' server, and its workers if it has any."""
    return [server_url, *workers(server_url)]


def skip_on_citus(url, reason):
    if workers(url):
        pytest.skip(f"on Citus, {reason}")


def join_workers(server_url, name):
    """Give a new database the workers that the server's own has."""
    if not nodes(server_url)[1:]:
        return
    for node in nodes(server_url):
        _run(make_conninfo(node, dbname=name), "CREATE EXTENSION citus")
    url = make_conninfo(server_url, dbname=name)
    for own in _run(server_url, "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid = 0"):
        _run(url, "SELECT citus_set_coordinator_host(%s, %s)", own)
    for node in _run(server_url, _WORKERS):
        _run(url, "SELECT citus_add_node(%s, %s)", node)


def adopt_copy(server_url, name):
    """A copy's metadata names its template, so a change of its owner would reach no worker."""
    if nodes(server_url)[1:]:
        _run(make_conninfo(server_url, dbname=name), _OWN_DATABASE)
