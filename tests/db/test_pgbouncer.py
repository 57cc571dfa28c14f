"""Two servers and two workers share four connections, with none to call their own."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from memory_api.erasure import completion
from memory_api.ops.scrub import scrub
from tests.harness import pgbouncer
from tests.harness.api import ALICE, BOB, Api, ok, problem
from tests.harness.checks import at_once, contents, rows_of
from tests.harness.postgres import create_empty_database
from tests.harness.service import Command, eventually, serving

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not pgbouncer.PROGRAM, reason="pgbouncer is not installed"),
]

CONNECTIONS = 4
SETTINGS = {"prepare_statements": False, "sweep_interval_seconds": 0.5, "jobs_in_server": False}


@contextmanager
def worker(command):
    with command.start("worker") as process:
        try:
            yield process
        finally:
            process.terminate()
            _, log = process.communicate(timeout=60)
    assert (process.returncode, log) == (0, "")


@pytest.fixture(scope="module")
def deployment(postgres, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with ExitStack() as stack:
        url = stack.enter_context(pgbouncer.pooled(create_empty_database(postgres), CONNECTIONS))
        service = stack.enter_context(serving(home, url, **SETTINGS))
        command = Command(home, url, **SETTINGS)
        workers = [stack.enter_context(worker(command)) for _ in range(2)]
        _, other_url = stack.enter_context(command.server())
        assert all("running" in process.stdout.readline() for process in workers)
        yield service, other_url


@pytest.fixture
def service(deployment):
    return deployment[0]


@pytest.fixture
def admins(deployment):
    service, other_url = deployment
    with service.new_tenant() as here, Api(other_url, here.key) as there:
        yield here, there


def test_tenants_that_share_connections_never_mix(deployment):
    service, other_url = deployment

    def use(here):
        notes = [f"Note {number} of {here.tenant.name}." for number in range(4)]
        with here, Api(other_url, here.key) as there:
            for count, note in enumerate(notes, 1):
                writer, reader = (here, there) if count % 2 else (there, here)
                writer.remember(note)
                assert sorted(contents(reader.search("note"))) == notes[:count]
            return there.erase(owner=ALICE)["counts"]["memories"]

    assert at_once(*(partial(use, service.new_tenant()) for _ in range(8))) == [4] * 8


def test_locks_and_revocations_hold_across_the_servers(admins):
    here, there = admins
    writes = [partial(admins[n % 2].remember, f"Has {n} cats.", key="pets") for n in range(12)]
    assert sorted(memory["revision"] for memory in at_once(*writes)) == list(range(1, 13))
    agent = there.agent()
    ok(here.delete(f"/v1/keys/{ok(agent.get('/v1/whoami'))['id']}"), 204)
    problem(agent.get("/v1/whoami"), 401)


def test_the_workers_finish_erasures_expiry_and_the_audit_chain(service, admins, monkeypatch):
    here, there = admins
    there.remember_all([f"Visited town {number}." for number in range(20)])
    there.remember("Is on the train.", BOB, ttl_seconds=1)
    monkeypatch.setattr(completion, "FINISHED_BEFORE_REPLY", 0)
    erasure = here.erase(owner=ALICE)
    assert erasure["status"] != "completed"
    eventually(lambda: ok(there.get(f"/v1/erasures/{erasure['id']}"))["status"] == "completed")
    eventually(lambda: rows_of(service, here, ALICE) == rows_of(service, here, BOB) == {})
    unchained = "SELECT count(*) FROM audit_entries WHERE sequence IS NULL"
    eventually(lambda: service.sql(unchained) == [(0,)])
    done = Command(service.services.settings.home, service.services.database.url, **SETTINGS).run(
        "audit", "verify"
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_nothing_stays_set_on_a_shared_connection(service, admins):
    admins[0].remember("Likes tea.")
    admins[1].erase(owner=ALICE)
    eventually(lambda: scrub(service.services).rewritten)  # It yields to any older transaction.
    state = (
        "SELECT current_user = session_user, current_setting('lock_timeout'), "
        "coalesce(current_setting('memsteward.tenant', true), ''), "
        "(SELECT count(*) FROM pg_prepared_statements), pg_sleep(0.1)"
    )
    for rows in at_once(*[partial(service.sql, state)] * CONNECTIONS * 2):
        assert rows == [(True, "0", "", 0, "")]
