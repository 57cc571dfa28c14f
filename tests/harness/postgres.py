"""A Postgres server for tests, and new databases on it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch
from uuid import uuid4

import psycopg
from psycopg.conninfo import make_conninfo

from memory_api.db import embedded, migrations
from memory_api.db.embedded import postgres
from memory_api.db.embedded.install import installed_prefix
from memory_api.db.embedded.layout import Layout
from memory_api.store.maintenance import citus, roles
from tests.harness.citus import adopt_copy, join_workers, nodes

_created = []


@contextmanager
def throwaway_server(home, wal_megabytes=1, **settings):
    """The home's embedded database, which never waits for the disk. Not for tests of crashes."""
    layout, prefix = Layout(home), installed_prefix()
    # Each scrub fills a segment of the WAL with zeros, and each search of the disk reads it.
    options = [*postgres.INITDB_OPTIONS, "--no-sync", f"--wal-segsize={wal_megabytes}"]
    with patch.object(postgres, "INITDB_OPTIONS", options):
        postgres.create_if_missing(layout, prefix)
    with patch.dict(postgres.FIXED_SETTINGS, fsync="off", **settings):
        server = postgres.start(layout, prefix)
    threading.Thread(target=server.communicate, daemon=True).start()
    # The supervisor takes over a server that is up, and stops it even if this process is killed.
    with embedded.running(home) as url:
        yield url


def create_empty_database(server_url):
    """One with nothing in it, for a restore or a first start."""
    # Installing Citus on every node takes seconds.
    template = _template(server_url, with_tables=False) if nodes(server_url)[1:] else None
    return make_conninfo(server_url, dbname=_create(server_url, template))


def create_database(server_url):
    """One with the tables and no deployment. Copying is quicker than migrating."""
    name = _create(server_url, _template(server_url, with_tables=True))
    return make_conninfo(server_url, dbname=name)


@contextmanager
def dropping_databases():
    """Drops those made meanwhile. Hundreds of files each are far slower to delete once on disk."""
    earlier = len(_created)
    yield
    while _created[earlier:]:
        server_url, name = _created.pop()
        _close_on_citus(server_url, name)
        _on_each_node(server_url, f"DROP DATABASE {name} WITH (FORCE)")


@cache
def _template(server_url, with_tables):
    name = _create(server_url)
    _created.remove((server_url, name))  # It outlasts the test that first needs it.
    url = make_conninfo(server_url, dbname=name)
    join_workers(server_url, name)
    if with_tables:
        migrations.migrate(url)
    if with_tables and nodes(server_url)[1:]:
        with migrations.setup_transaction(url) as connection:
            roles.choose(connection)
        citus.distribute(url)
    _close_on_citus(server_url, name)
    return name


def _create(server_url, template=None):
    name = f"test_{uuid4().hex}"
    options = f"TEMPLATE {template} STRATEGY FILE_COPY" if template else ""
    _on_each_node(server_url, f"CREATE DATABASE {name} {options}")
    _created.append((server_url, name))
    if template:
        adopt_copy(server_url, name)
    return name


def _close_on_citus(server_url, name):
    """Citus keeps a process in each of its databases, which holds up a copy or a drop."""
    if nodes(server_url)[1:]:
        _on_each_node(
            server_url,
            f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'",
        )


def _on_each_node(server_url, *statements):
    def run(node):
        with psycopg.connect(node, autocommit=True) as connection:
            connection.execute("SET citus.enable_ddl_propagation = off")
            for statement in statements:
                connection.execute(statement)

    with ThreadPoolExecutor() as threads:
        list(threads.map(run, nodes(server_url)))
