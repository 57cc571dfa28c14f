from contextlib import ExitStack
from functools import partial
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.harness.api import ALICE, Api, ok, problem
from tests.harness.checks import at_once, caller_of, contents, rows_of
from tests.harness.postgres import create_database
from tests.harness.service import Command, serving
from tests.harness.statements import run_in


@pytest.fixture(scope="module")
def two_servers(postgres, tmp_path_factory):
    """A service with a pool of two, and a second process on its database, each in its own zone."""
    home, url = tmp_path_factory.mktemp("home"), create_database(postgres)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET timezone = 'Asia/Tokyo'")
    command = Command(home, url)
    command.environment["TZ"] = "America/St_Johns"
    with serving(home, url, pool_size=2) as service, command.server() as (_, other_url):
        yield service, other_url


@pytest.fixture
def admins(two_servers):
    service, other_url = two_servers
    with service.new_tenant() as here, Api(other_url, here.key) as there:
        yield here, there


@pytest.mark.slow
def test_32_equal_writes_from_two_processes_make_one_memory(admins):
    replies = at_once(*[partial(admin.write, "Likes tea.") for admin in admins] * 16)
    assert sorted(reply.status_code for reply in replies) == [200] * 31 + [201]
    assert len(admins[0].items("/v1/memories")) == 1


@pytest.mark.slow
def test_parallel_writes_to_a_slot_from_two_processes_lose_no_revision(admins):
    writes = [partial(admins[n % 2].remember, f"Has {n} cats.", key="pets") for n in range(12)]
    assert sorted(memory["revision"] for memory in at_once(*writes)) == list(range(1, 13))


@pytest.mark.slow
def test_a_revocation_holds_at_once_in_another_process(admins):
    here, there = admins
    agent = there.agent()
    token = agent.token()
    ok(token.get("/v1/whoami"))
    ok(here.delete(f"/v1/keys/{ok(agent.get('/v1/whoami'))['id']}"), 204)
    problem(agent.get("/v1/whoami"), 401)
    problem(token.get("/v1/whoami"), 401)


@pytest.mark.slow
def test_time_zones_shift_no_instant(admins):
    here, there = admins
    midnight = "2026-03-01T00:00:00Z"
    spellings = ("2026-03-01", "2026-03-01T00:00:00", midnight, "2026-03-01T05:45:00+05:45")
    for number, spelling in enumerate(spellings):
        memory = there.remember(f"Note {number}.", observed_at=spelling)
        assert memory["observed_at"] == midnight
        assert ok(here.read(memory)) == ok(there.read(memory)) == memory
        assert there.search("note", filter={"observed_before": spelling}) == []
        assert len(there.search("note", filter={"observed_after": spelling})) == number + 1


@pytest.mark.slow
def test_a_key_that_lasts_for_ever_works_east_of_greenwich(admins):
    end = "9999-12-31T23:59:59Z"
    assert ok(admins[1].agent(expires_at=end).get("/v1/whoami"))["expires_at"] == end


@pytest.mark.slow
def test_twenty_tenants_at_once_on_a_pool_of_two_never_mix(two_servers):
    service, _ = two_servers

    def use(admin):
        notes = [f"Note {number} of {admin.tenant.name}." for number in range(3)]
        for count, note in enumerate(notes, 1):
            admin.remember(note)
            assert sorted(contents(admin.search("note"))) == notes[:count]
        return admin.erase(owner=ALICE)["counts"]["memories"]

    with ExitStack() as stack:
        admins = [stack.enter_context(service.new_tenant()) for _ in range(20)]
        assert at_once(*(partial(use, admin) for admin in admins)) == [3] * 20


@pytest.mark.parametrize("may", ["CREATEROLE", "NOCREATEROLE"])
def test_a_login_that_is_no_superuser_serves_under_row_security(
    tmp_path, empty_database, monkeypatch, may
):
    login = f"login_{uuid4().hex}"
    # Roles are shared by a server's databases, and this login must find none made for it.
    monkeypatch.setattr("memory_api.store.maintenance.roles.SERVICE_ROLE", f"{login}_service")
    with psycopg.connect(empty_database, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {login} LOGIN {may} PASSWORD '{login}'")
        connection.execute(f"ALTER DATABASE {connection.info.dbname} OWNER TO {login}")
        connection.execute("CREATE EXTENSION vector")
    url = make_conninfo(**{**conninfo_to_dict(empty_database), "user": login, "password": login})
    with serving(tmp_path, url) as service, service.new_tenant() as admin:
        agent = admin.agent()
        plain = agent.remember("Likes tea.")
        agent.remember("Has gout.", sensitivity="restricted")
        assert agent.search("gout") == [plain]
        caller = caller_of(service, agent)
        with service.services.transaction(caller, caller.space_to_read(ALICE)) as tx:
            seen = list(run_in(tx, "SELECT current_user::text, count(*) FROM memories"))
        assert seen == [(f"{login}_service" if may == "CREATEROLE" else login, 1)]
        assert admin.erase(owner=ALICE)["counts"]["memories"] == 2
    with serving(tmp_path, empty_database) as superuser:
        assert rows_of(superuser, admin, ALICE) == {}
