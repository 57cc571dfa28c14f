"""Whole passes, on deployments of their own."""

import json

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from memory_api.governance.retention import sweeper
from memory_api.ops import worker
from tests.harness.api import ALICE
from tests.harness.retention import count, hold, retain
from tests.harness.service import Command, eventually, serving


@pytest.fixture
def own(tmp_path, own_database):
    with serving(tmp_path, own_database, sweep_batch_size=2, sweep_interval_seconds=3600) as own:
        yield own


def with_expired(service, notes):
    with service.new_tenant() as admin:
        admin.remember_all([f"Note {n}." for n in range(notes)], ttl_seconds=60)
    service.clock.advance(seconds=61)
    return admin


def test_only_tenants_with_work_are_loaded_and_a_broken_one_stops_no_other(own, monkeypatch):
    broken, _idle, sound = (with_expired(own, notes) for notes in (1, 0, 1))
    for change in (
        "memsteward_keys.tenant_keys SET wrapped = 'x'",
        "tenants SET stamp = tenant_id",
    ):
        own.sql(f"UPDATE {change} WHERE tenant_id = %s", [broken.tenant.id])
    loaded, load = [], own.services.tenant
    monkeypatch.setattr(own.services, "tenant", lambda id_: loaded.append(id_) or load(id_))
    report = sweeper.sweep(own.services)
    assert (report.counts, report.failures) == ({"memories": 1}, 1)
    assert loaded == [broken.tenant.id, sound.tenant.id]


def test_a_backlog_delays_no_other_tenant(own):
    large, small = with_expired(own, 12), with_expired(own, 2)
    sweeper.sweep(own.services, stopping=lambda: count(own, small, "memories") == 0)
    assert (count(own, large, "memories"), count(own, small, "memories")) == (10, 0)


def test_a_login_that_bypasses_nothing_finds_its_work(tmp_path, empty_database):
    name = conninfo_to_dict(empty_database)["dbname"]
    with psycopg.connect(empty_database, autocommit=True) as superuser:
        superuser.execute("CREATE EXTENSION vector")
        superuser.execute(f"CREATE ROLE {name} LOGIN")  # As which Citus connects to its workers.
        superuser.execute(f"ALTER DATABASE {name} OWNER TO {name}")
    # The embedded server admits one login only, so the session takes on the plain role.
    with serving(tmp_path, make_conninfo(empty_database, options=f"-c role={name}")) as service:
        with service.services.database.connection() as connection:
            assert connection.execute("SELECT current_user").fetchone() == (name,)
        with_expired(service, 3)
        assert sweeper.sweep(service.services).counts == {"memories": 3}


def test_a_release_wakes_the_worker(own):
    with own.new_tenant() as admin:
        admin.remember("Prefers aisle seats.")
        release = hold(admin)
        erasure = admin.erase(owner=ALICE)
        marker = with_expired(own, 1)
        with worker.beside_server(own.services):
            eventually(lambda: count(own, marker, "memories") == 0)
            release()
            eventually(lambda: admin.get(f"/v1/erasures/{erasure['id']}").json()["completed_at"])


@pytest.mark.slow
def test_a_server_can_leave_the_jobs_to_the_commands(tmp_path, own_database, monkeypatch):
    with serving(tmp_path, own_database, jobs_in_server=False) as service:
        monkeypatch.setattr(worker, "working", None)
        command = Command(tmp_path, own_database, sweep_interval_seconds=0.1)

        def expired_by_the_real_clock():
            with service.new_tenant() as admin:
                retain(admin, {"max_age": "PT0.001S"})
                admin.remember("Prefers aisle seats.")
            return admin

        with worker.beside_server(service.services):
            expired_by_the_real_clock()
            swept = command.run("sweep", "--json")
        assert swept.returncode == 0, swept.stderr
        assert json.loads(swept.stdout) == {"counts": {"memories": 1}, "failures": 0}

        admin = expired_by_the_real_clock()
        with command.start("worker") as process:
            try:
                eventually(lambda: count(service, admin, "memories") == 0)
            finally:
                process.terminate()
            assert process.wait(60) == 0
