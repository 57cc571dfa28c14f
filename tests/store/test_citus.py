"""Most of these need MEMSTEWARD_TEST_DATABASE_URL to name a Citus coordinator with workers."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from sqlalchemy import event

from memory_api.core.errors import SetupError
from memory_api.db import migrations
from memory_api.db.pipeline import _numbered
from memory_api.db.pool import connect
from memory_api.store.maintenance import citus, roles, snapshot
from memory_api.store.tables.memories import Memory
from tests.harness.api import ALICE, BOB
from tests.harness.checks import caller_of
from tests.harness.citus import workers
from tests.harness.service import Command, eventually, serving
from tests.harness.statements import run_in
from tests.store.test_queries import TYPES, declared_queries

_SHARD = """
    SELECT shard_name, nodename, nodeport FROM citus_shards
    WHERE shardid = get_shard_id_for_distribution_column('memories', %s::uuid)
"""
_MADE_UP = {"uuid": str(uuid4()), "timestamptz": "2026-03-01"}


@pytest.fixture
def cluster(postgres):
    if not workers(postgres):
        pytest.skip("the tests' server is not a Citus coordinator")


def test_plain_postgres_is_refused_with_the_way_out(service):
    if workers(service.services.database.url):
        pytest.skip("the tests' server is a Citus coordinator")
    with pytest.raises(SetupError, match="CREATE EXTENSION citus"):
        citus.distribute(service.services.database.url)


def test_stored_memories_move_to_the_workers_and_leave_no_copy(
    cluster, tmp_path, empty_database, monkeypatch
):
    monkeypatch.setattr("tests.harness.service.workers", lambda url: [])
    with serving(tmp_path, empty_database) as service, service.new_tenant() as admin:
        memory = admin.remember("Likes tea.")
        command = Command(tmp_path, empty_database)
        for moved in (len(citus.SHARDED), 0):
            done = command.run("migrate", "--citus")
            assert f"Tables distributed now: {moved}." in done.stdout, done.stderr
        groups = "SELECT count(DISTINCT colocationid) FROM pg_dist_partition"
        assert service.sql(groups) == [(1,)]
        left = "SELECT sum(pg_relation_size(logicalrelid)) FROM pg_dist_partition"
        assert service.sql(left) == [(0,)]
        assert admin.search("tea") == [memory]
        assert admin.erase(owner=ALICE)["counts"]["memories"] == 1


def test_a_database_that_the_first_release_distributed_is_upgraded(
    cluster, tmp_path, empty_database
):
    with connect(empty_database) as connection:
        migrations.install_pgvector(connection)
    with migrations.engine(empty_database).begin() as migrating:
        migrations.upgrade(migrating, "0001")
    assert 0 < len(citus.distribute(empty_database)) < len(citus.SHARDED)
    migrations.migrate(empty_database)
    assert citus.distribute(empty_database) == []
    with serving(tmp_path, empty_database) as service, service.new_tenant() as admin:
        memory = admin.remember("Likes tea.")
        assert admin.search("tea") == [memory]
        assert admin.erase(owner=ALICE)["counts"]["memories"] == 1
    sampling = """
        SELECT DISTINCT attstattarget FROM pg_attribute JOIN pg_index ON indrelid = attrelid
        WHERE attname IN ('tag_hashes', 'vector') AND attrelid::regclass::text ~ '_p[0-9]+_[0-9]+$'
    """
    for worker in workers(empty_database):
        with connect(worker) as connection:
            assert connection.execute(sampling).fetchall() == [(0,)]


def test_citus_can_run_every_declared_statement(cluster, service):
    """With made-up values, since it plans a statement only once it has them."""
    errors = {}
    with connect(service.services.database.url) as connection:
        for name, query in declared_queries().items():
            statement = _with_made_up_values(connection, query)
            try:
                with connection.transaction(force_rollback=True):
                    connection.execute(statement)
            except (psycopg.IntegrityError, psycopg.DataError, psycopg.errors.InvalidCursorName):
                pass
            except psycopg.Error as error:
                errors[name] = error.diag.message_primary or str(error)
    assert not errors, "\n".join(f"{name}: {error}" for name, error in errors.items())


def _with_made_up_values(connection, query):
    text, constants = query.compiled
    numbered = _numbered(text)
    given = [connection.adapters.types[TYPES[n]].oid if n in TYPES else 0 for n in numbered.names]
    connection.pgconn.prepare(b"", numbered.sql, given)
    described = connection.pgconn.describe_prepared(b"")
    values = dict.fromkeys(numbered.names)
    for place, name in enumerate(numbered.names[: described.nparams]):
        kind = connection.adapters.types.get(oid := described.param_type(place))
        value = _MADE_UP.get(kind and kind.name, "1")
        values[name] = f'{{"{value}"}}' if kind and kind.array_oid == oid else value
    values |= {"now": datetime.now(UTC), "tenant": uuid4(), "space": uuid4()}
    values |= constants
    # Written in, since Postgres cannot tell the type of every parameter.
    return psycopg.ClientCursor(connection).mogrify(text.replace(")b", ")s"), values)


def test_no_later_migration_sends_two_statements_at_once(empty_database):
    """Citus hands a worker the whole text of a command, and the worker refuses several."""
    sent = []
    with connect(empty_database) as connection:
        migrations.install_pgvector(connection)
    with migrations.engine(empty_database).begin() as migrating:
        migrations.upgrade(migrating, "0001")
        event.listen(migrating, "before_cursor_execute", lambda *given: sent.append(given[2]))
        migrations.upgrade(migrating, "head")
    assert len(sent) > 20
    assert [text for text in sent if ";" in text.strip().rstrip(";")] == []


def test_no_write_commits_between_the_snapshots_of_two_nodes(cluster, service, admin, monkeypatch):
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    go_on, writes = citus.use_one_connection_each, []

    def with_a_write_before_the_workers_are_asked(connection):
        connection.execute("SELECT 1")  # The coordinator now has its snapshot.
        writes.append(threads.submit(admin.remember, "Likes tea."))
        eventually(lambda: writes[0].done() or service.sql(waiting))
        go_on(connection)

    monkeypatch.setattr(citus, "use_one_connection_each", with_a_write_before_the_workers_are_asked)
    url, tenant = service.services.database.url, admin.tenant.id
    with ThreadPoolExecutor() as threads, snapshot.taken(url, tenant) as taken:
        memory = writes[0].result()
        assert list(taken.rows(Memory)[1]) == []
    assert admin.search("tea") == [memory]


def test_row_security_holds_on_the_shards(cluster, service, admin, agent):
    admin.remember("Likes tea.")
    admin.remember("Has gout.", sensitivity="restricted")
    admin.remember("Plays chess.", BOB)
    caller = caller_of(service, agent)
    space = caller.space_to_read(ALICE)
    with service.services.transaction(caller, space) as tx:
        assert list(run_in(tx, "SELECT space, sensitivity FROM memories")) == [(space.id, "normal")]
    with service.services.transaction(caller) as tx:
        assert list(run_in(tx, "SELECT count(*) FROM chunks")) == [(0,)]
    ((shard, host, port),) = service.sql(_SHARD, [space.id])
    worker = make_conninfo(service.services.database.url, host=host, port=port)
    with psycopg.connect(worker) as connection:
        count = f"SELECT count(*) FROM {shard} WHERE space = '{space.id}'"
        assert connection.execute(count).fetchone() == (2,)
        connection.execute(f"SET ROLE {roles.SERVICE_ROLE}")
        assert connection.execute(count).fetchone() == (0,)
