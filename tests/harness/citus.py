"""Lets the tests run on a Citus coordinator, whose databases each need a cluster of their own."""

import psycopg
from psycopg.conninfo import make_conninfo

_WORKERS = "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid > 0 AND isactive"


def _run(url, statement, params=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, params)
        return cursor.fetchall() if cursor.description else None


def workers(url):
    """The URL of this database on each worker. None at all on plain Postgres."""
    if _run(url, "SELECT to_regclass('pg_dist_node')") == [(None,)]:
        return []
    return [make_conninfo(url, host=host, port=port) for host, port in _run(url, _WORKERS)]


def join_workers(server_url, name):
    """Give a new database the workers that the server's own has."""
    if not (nodes := workers(server_url)):
        return
    for node in nodes:
        _run(node, f"CREATE DATABASE {name}")
    for node in (server_url, *nodes):
        _run(make_conninfo(node, dbname=name), "CREATE EXTENSION citus")
    url = make_conninfo(server_url, dbname=name)
    for own in _run(server_url, "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid = 0"):
        _run(url, "SELECT citus_set_coordinator_host(%s, %s)", own)
    for node in _run(server_url, _WORKERS):
        _run(url, "SELECT citus_add_node(%s, %s)", node)
