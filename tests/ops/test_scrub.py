import os

import psycopg
import pytest

from memory_api.db import embedded
from memory_api.db.job_locks import JobLock, holding
from memory_api.ops import worker
from memory_api.ops.drill.searches import found_in_files
from memory_api.ops.scrub import scrub
from memory_api.store.maintenance import partitions
from tests.harness.api import BOB
from tests.harness.disk import files_holding, stored_bytes
from tests.harness.logins import as_superuser, database_of_plain_login
from tests.harness.postgres import throwaway_server
from tests.harness.service import Command, serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """On an embedded database that no other test writes to."""
    home = tmp_path_factory.mktemp("scrubbed")
    with throwaway_server(home), serving(home, None, scrub_wait_seconds=0.3) as service:
        yield service


@pytest.fixture
def admin(own):
    with own.new_tenant() as client:
        yield client
    assert not scrub(own.services).obstacles


@pytest.fixture
def drop_slot(own, admin):
    """Makes an idle replication slot. Left behind, it would obstruct every later scrub."""

    def drop():
        own.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")

    own.sql("SELECT pg_create_physical_replication_slot('forgotten', true)")
    yield drop
    drop()


def places(service, needles):
    service.sql("CHECKPOINT")
    return [files_holding(service.services.settings.home, needle) for needle in needles]


def test_the_search_finds_values_that_cross_a_page_or_a_segment_of_the_log(own):
    wal = embedded.data_folder(own.services.settings.home) / "pg_wal"
    needles = [os.urandom(768) for _ in range(40)]
    own.sql("SELECT pg_switch_wal()")
    # The filler ends, with the pages' headers, about 16 kB before its segment does.
    filler = "repeat('x', 16 * 1024 * 1024 - 64 * 1024)"
    own.sql(f"SELECT pg_logical_emit_message(true, '', {filler})")
    own.sql("SELECT pg_logical_emit_message(true, '', %s::bytea)", [b"".join(needles)])
    own.sql("SELECT pg_switch_wal()")

    segments = [path.read_bytes() for path in wal.iterdir() if path.is_file()]
    whole = [{needle for needle in needles if needle in segment} for segment in segments]
    assert sum(map(bool, whole)) == 2
    assert len(set().union(*whole)) < len(needles)
    assert found_in_files(wal, [*needles, os.urandom(768)]) == set(needles)


def test_the_search_finds_a_value_that_is_stored_in_pieces(own):
    needle = os.urandom(3072)  # As long as a vector of 1,536 dimensions.
    own.sql("CREATE TABLE long_values AS SELECT %s::bytea AS value", [needle])
    try:
        assert "base" in places(own, [needle])[0]
    finally:
        own.sql("DROP TABLE long_values")


def test_a_scrub_removes_erased_vectors_terms_and_keys_from_disk_and_spares_the_rest(own, admin):
    erased = admin.remember("Keeps a spare key under the third flowerpot.")
    kept = admin.remember("Walks the dog at seven every morning.")
    admin.remember("Lives in Leeds.", BOB)
    gone, stays = stored_bytes(own, erased), stored_bytes(own, kept)
    admin.erase(memory_ids=[erased["id"]])
    assert places(own, gone) == [{"base", "pg_wal"}] * 3

    result = scrub(own.services)

    assert (len(result.rewritten), result.cleared_log, result.obstacles) == (2, True, [])
    assert places(own, gone) == [set()] * 3
    assert places(own, stays) == [{"base"}] * 3
    assert [m["id"] for m in admin.search("dog")] == [kept["id"]]
    again = scrub(own.services)
    assert (again.rewritten, again.cleared_log, again.obstacles) == ([], False, [])


@pytest.mark.parametrize("noticed_beforehand", [True, False])
def test_an_older_snapshot_is_reported_and_the_work_stays_noted(
    own, admin, monkeypatch, noticed_beforehand
):
    memory = admin.remember(f"Has a cat that is called {noticed_beforehand}.")
    vector = stored_bytes(own, memory)[:1]
    if not noticed_beforehand:
        monkeypatch.setattr(partitions, "older_readers", lambda *_: [])
    with psycopg.connect(own.services.database.url) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        admin.erase(memory_ids=[memory["id"]])
        expected = f"process {reader.info.backend_pid}" if noticed_beforehand else "kept erased"
        assert expected in " ".join(scrub(own.services).obstacles)
        assert "base" in places(own, vector)[0]
    assert not scrub(own.services).obstacles
    assert places(own, vector) == [set()]


def test_an_idle_replication_slot_is_named_and_the_command_fails_until_it_is_dropped(
    own, admin, drop_slot
):
    memory = admin.remember("Collects old railway timetables.")
    vector = stored_bytes(own, memory)[:1]
    admin.erase(memory_ids=[memory["id"]])
    command = Command(own.services.settings.home)

    blocked = command.run("scrub")
    assert (blocked.returncode, "slot forgotten" in blocked.stderr) == (1, True)
    assert places(own, vector) == [{"pg_wal"}]

    drop_slot()
    assert command.run("scrub").returncode == 0
    assert places(own, vector) == [set()]


def test_a_scrub_gives_up_on_a_lock_instead_of_stalling_requests(own, admin):
    admin.erase(memory_ids=[admin.remember("Plays the oboe.")["id"]])
    with psycopg.connect(own.services.database.url) as other:
        other.execute("LOCK TABLE chunks IN ACCESS SHARE MODE")
        (obstacle,) = scrub(own.services).obstacles
    assert "in use" in obstacle
    assert [name[:6] for name in scrub(own.services).rewritten] == ["chunks"]


def test_the_worker_scrubs_once_the_interval_has_passed_and_no_other_process_does(own, admin):
    memory = admin.remember("Is learning Portuguese.")
    vector = stored_bytes(own, memory)[:1]
    admin.erase(memory_ids=[memory["id"]])
    worker.run_jobs(own.services)
    own.clock.advance(seconds=own.services.settings.scrub_interval_seconds)
    with holding(own.services.database.url, JobLock.SCRUB):
        worker.run_jobs(own.services)
    assert "base" in places(own, vector)[0]

    worker.run_jobs(own.services)
    assert places(own, vector) == [set()]


def test_a_login_that_only_owns_its_database_clears_the_tables_and_says_what_is_left(own, tmp_path):
    server, home = own.services.database.url, own.services.settings.home
    url = database_of_plain_login(server)
    command = Command(tmp_path, url)
    with (
        serving(tmp_path, url) as plain,
        plain.new_tenant() as admin,
        as_superuser(server, url) as host,
    ):
        memory = admin.remember("Dislikes olives.")
        gone = host.execute(
            "SELECT terms, wrapped FROM chunks "
            "JOIN memsteward_keys.record_keys USING (space, record_id)"
        ).fetchone()
        host.execute("CHECKPOINT")
        admin.erase(memory_ids=[memory["id"]])
        assert [files_holding(home, needle) for needle in gone] == [{"base", "pg_wal"}] * 2

        done = command.run("scrub")
        assert (done.returncode, "Partitions rewritten: 2" in done.stdout) == (0, True)
        assert "has filled the current file (of 1MB" in done.stdout
        assert "next checkpoint (due every 5min)" in done.stdout
        assert [files_holding(home, needle) for needle in gone] == [{"pg_wal"}] * 2
        assert command.run("scrub", "--strict").returncode == 1

        # Those two events are indeed the end of it.
        host.execute("SELECT pg_logical_emit_message(true, '', repeat('x', 1024 * 1024))")
        assert places(own, gone) == [set()] * 2

        login = host.info.dbname
        host.execute(f"GRANT pg_checkpoint TO {login}")
        host.execute(f"GRANT EXECUTE ON FUNCTION pg_switch_wal TO {login}")
        (unchecked,) = scrub(plain.services).left
        assert "may not list" in unchecked.what
        host.execute(f"GRANT EXECUTE ON FUNCTION pg_ls_waldir TO {login}")
        assert "Old WAL is removed" in command.run("scrub", "--strict").stdout
