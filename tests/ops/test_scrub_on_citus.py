"""These read the workers' files, so they need a Citus cluster on this machine."""

import os
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from memory_api.db.pool import connect
from memory_api.ops import conversion
from memory_api.ops.drill.searches import found_in_files
from memory_api.ops.scrub import scrub
from memory_api.store.maintenance import partitions, wal
from tests.harness.citus import nodes, workers
from tests.harness.disk import stored_bytes
from tests.harness.postgres import create_database
from tests.harness.service import eventually, serving

pytestmark = pytest.mark.slow

_OWNERS = [f"user:{n}" for n in range(8)]  # Enough for every worker to have some.


def value(url, question):
    with connect(url) as connection:
        return connection.execute(question).fetchone()[0]


@pytest.fixture
def own(postgres, tmp_path):
    if not workers(postgres):
        pytest.skip("the tests' server is not a Citus coordinator")
    for node in nodes(postgres):
        is_here = os.access(value(node, "SHOW data_directory"), os.R_OK)
        if not is_here or value(node, "SHOW wal_recycle") == "on":
            pytest.skip("a node's files cannot be read here, or it has wal_recycle on")
    with serving(tmp_path, create_database(postgres)) as service:
        yield service


@pytest.fixture
def admin(own):
    with own.new_tenant() as client:
        yield client


def stored(own, admin, text):
    memories = [admin.remember(f"{text} ({admin.tenant.id}, {o})", o) for o in _OWNERS]
    return [m["id"] for m in memories], {b for m in memories for b in stored_bytes(own, m)}


def on_workers(own, needles, *folders):
    """Those that are in a file of this database, or in the other folders."""
    found = set()
    for worker in workers(own.services.database.url):
        with connect(worker) as connection:
            connection.execute("CHECKPOINT")
        data = Path(value(worker, "SHOW data_directory"))
        oid = value(worker, "SELECT oid FROM pg_database WHERE datname = current_database()")
        for folder in (f"base/{oid}", *folders):
            found |= found_in_files(data / folder, list(needles))
    return found


def scrub_to_the_end(own):
    """A transaction of another test, in another database, may be in the way for a while."""
    assert eventually(lambda: (done := scrub(own.services)).cleared_log and not done.obstacles)


def test_a_scrub_clears_the_shards_and_the_workers_logs_and_spares_the_rest(own, admin):
    (erased, gone), (_, stays) = stored(own, admin, "Has gout."), stored(own, admin, "Likes tea.")
    admin.erase(memory_ids=erased)
    assert on_workers(own, gone) == gone
    scrub_to_the_end(own)
    assert on_workers(own, gone | stays, "pg_wal") == stays


@pytest.mark.parametrize("noticed_beforehand", [True, False])
def test_an_older_snapshot_on_a_worker_is_reported_and_the_work_stays_noted(
    own, admin, monkeypatch, noticed_beforehand
):
    erased, gone = stored(own, admin, "Has gout.")
    if not noticed_beforehand:
        monkeypatch.setattr(partitions, "older_readers", lambda *_: [])
    worker = workers(own.services.database.url)[-1]
    place = "Citus worker {host}:{port}: ".format(**conninfo_to_dict(worker))
    with psycopg.connect(worker) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT 1")
        admin.erase(memory_ids=erased)
        cause = f"process {reader.info.backend_pid}" if noticed_beforehand else "kept erased"
        eventually(lambda: any(place in o and cause in o for o in scrub(own.services).obstacles))
        assert on_workers(own, gone)
    scrub_to_the_end(own)
    assert on_workers(own, gone, "pg_wal") == set()


def test_a_worker_that_is_away_is_named_and_the_work_stays_noted(own, admin, postgres):
    erased, gone = stored(own, admin, "Has gout.")
    admin.erase(memory_ids=erased)
    url, worker = own.services.database.url, workers(postgres)[0]
    away = "Citus worker {host}:{port}: It cannot be reached.".format(**conninfo_to_dict(worker))
    allow = "ALTER DATABASE {dbname} ALLOW_CONNECTIONS".format(**conninfo_to_dict(url))
    with connect(worker) as host, connect(url) as connection:
        host.execute("SET citus.enable_ddl_propagation = off")
        host.execute(f"{allow} false")
        eventually(lambda: away in " ".join(scrub(own.services).obstacles))
        assert away in " ".join(wal.remove(connection).obstacles)
        assert away in " ".join(copy.what for copy in wal.foreseen(connection))
        host.execute(f"{allow} true")
        assert wal.foreseen(connection) == []
    scrub_to_the_end(own)
    assert on_workers(own, gone, "pg_wal") == set()


def test_the_scrub_after_a_conversion_clears_the_workers_samples(own, admin):
    tag = f"clear-{admin.tenant.id}"
    for owner in _OWNERS * 2:
        admin.remember(f"Note {os.urandom(8).hex()}.", owner)
    own.sql("UPDATE memories SET clear_tags = %s", [[tag]])
    own.sql("ANALYZE memories")
    sampled = f"SELECT count(*) FROM pg_statistic s WHERE s::text LIKE '%{tag}%'"
    assert sum(value(worker, sampled) for worker in workers(own.services.database.url))
    own.sql("UPDATE memories SET clear_tags = NULL")
    own.sql("UPDATE tenants SET converted_through = %s", ["0" * 32])
    assert conversion.convert(own.services)
    scrub_to_the_end(own)
    assert on_workers(own, [tag.encode()], "pg_wal") == set()
