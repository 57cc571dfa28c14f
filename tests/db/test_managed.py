"""Logins that are no superuser, on imitations of managed hosts."""

from uuid import uuid4

import pytest

from memory_api.core.errors import SetupError
from memory_api.db import migrations
from memory_api.db.pool import connect
from memory_api.ops import conversion, worker
from memory_api.ops.scrub import scrub
from memory_api.store import bulk
from memory_api.store.maintenance import roles
from memory_api.store.maintenance.inspection import inspect
from tests.compatibility.places import STORED
from tests.compatibility.stored_data import StoredData, key_of
from tests.harness.api import ALICE, BOB, Api, ok
from tests.harness.checks import caller_of, contents
from tests.harness.citus import skip_on_citus
from tests.harness.logins import HOSTS, as_superuser, database_of_plain_login
from tests.harness.service import Command, serving
from tests.harness.statements import run_in
from tests.store.test_queries import declared_queries, error_of

pytestmark = pytest.mark.slow

_OURS = (
    "relkind IN ('r', 'p') AND relnamespace::regnamespace::text IN ('public', 'memsteward_keys')"
)


@pytest.fixture
def database(postgres, monkeypatch):
    def new(host):
        if host != "owner":
            skip_on_citus(postgres, "there is no such host")
        # Roles are shared by a server's databases, and each login must find none made for it.
        monkeypatch.setattr(roles, "SERVICE_ROLE", f"service_{uuid4().hex}")
        return database_of_plain_login(postgres, host)

    return new


def run(command, *arguments):
    done = command.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def findings(url, *statuses):
    with connect(url) as connection:
        return [finding for finding in inspect(connection) if finding.status in statuses]


def tables_open_to(host, role):
    rights = "has_table_privilege(%s, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')"
    ask = f"SELECT relname FROM pg_class WHERE {_OURS} AND {rights}"
    return [name for (name,) in host.execute(ask, [role])]


@pytest.mark.parametrize("host", HOSTS)
def test_every_command_works(database, tmp_path, host):
    url, home = database(host), tmp_path / "home"
    command, files = Command(home, url), ("--data", tmp_path / "data", "--keys", tmp_path / "keys")
    assert findings(url, "failure") == []
    run(command, "migrate")
    with serving(home, url) as service, service.new_tenant() as admin:
        kept = admin.remember("Walks the dog at seven.", sensitivity="restricted")
        batch = [{"owner": BOB, "content": f"Note {number}."} for number in range(bulk.FEWEST)]
        ok(admin.post("/v1/memories/batch", json={"memories": batch}))
        admin.erase(owner=BOB)
        worker.run_jobs(service.services)
        assert "Revisions embedded: 1." in run(command, "reindex")
        assert admin.search("pets") == [kept]
        scrubbed = run(command, "scrub")
        assert ("may not switch to a new WAL file" in scrubbed) == (host != "self-hosted")
        assert ("run a checkpoint" in scrubbed) == (host in ("owner", "supabase"))
        foreseen = [f.detail for f in findings(url, "warning") if f.name == "scrub"]
        assert [detail for detail in foreseen if detail not in scrubbed] == []
        drilled = run(command, "drill")
        assert [detail for detail in foreseen if detail not in drilled] == []
        run(command, "master-key", "rotate")
        run(command, "audit", "verify")
        run(command, "backup", *files)
    assert findings(url, "failure") == []
    url = database(host)
    run(Command(home, url), "restore", *files)
    with serving(home, url) as service, Api(service.url, admin.key) as restored:
        assert contents(restored.search("pets")) == [kept["content"]]
        assert restored.items("/v1/memories", owner=BOB) == []


@pytest.mark.parametrize("host", ["owner", "supabase"])
def test_row_security_binds_requests_and_their_statements_need_no_search_path(
    database, tmp_path, host
):
    with serving(tmp_path, database(host)) as service, service.new_tenant() as admin:
        agent = admin.agent()
        agent.remember("Likes tea.")
        agent.remember("Has gout.", sensitivity="restricted")
        agent.remember("Plays chess.", BOB)
        caller = caller_of(service, agent)
        with service.services.transaction(caller, caller.space_to_read(ALICE)) as tx:
            assert list(run_in(tx, "SELECT count(*) FROM memories")) == [(1,)]
        with connect(service.services.database.url) as connection:
            connection.execute(f"SET ROLE {service.services.database.role or 'NONE'}")
            errors = {name: error_of(connection, q) for name, q in declared_queries().items()}
            assert {name: error for name, error in errors.items() if error} == {}


def test_the_first_releases_data_is_upgraded_by_its_owner(database, postgres, tmp_path):
    """Row security hides rows from this login, which a migration or a job might pass over."""
    url, home = database("owner"), tmp_path / "home"
    with (
        StoredData(STORED / "0.1.0").opened("backup", home, url) as service,
        Api(service.url, key_of("agent")) as agent,
        as_superuser(postgres, url) as host,
    ):
        in_the_clear = "SELECT count(*) FROM revisions WHERE clear_tags <> '{}'"
        assert conversion.convert(service.services)
        assert host.execute(in_the_clear).fetchone() == (0,)
        assert host.execute("SELECT count(tags_key) FROM revisions").fetchone() > (0,)
        assert agent.search("which seat")
        assert "revisions" in scrub(service.services).rewritten


def test_a_partition_hides_its_rows_even_from_its_owner(database, postgres, tmp_path):
    url = database("owner")
    with serving(tmp_path, url) as service, service.new_tenant() as admin:
        admin.remember("Likes tea.")
        with as_superuser(postgres, url) as host:
            names = host.execute(
                f"SELECT oid::regclass FROM pg_class WHERE {_OURS} AND relispartition"
            )
            count = "SELECT " + " + ".join(f"(SELECT count(*) FROM {name})" for (name,) in names)
            assert host.execute(count).fetchone() > (1,)
        assert service.sql(count) == [(0,)]


def test_default_grants_are_revoked_and_others_tables_and_grants_stay(database, postgres, tmp_path):
    url = database("supabase")
    with connect(url) as login, as_superuser(postgres, url) as host:
        name = login.info.user
        login.execute("CREATE TABLE theirs ()")
        with migrations.engine(url).begin() as migrating:
            migrations.upgrade(migrating, "0001")
        assert "api_keys" not in tables_open_to(host, f"{name}_api")
        # As release 0.1.0 left it.
        login.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}_anon, {name}_api")
        login.execute("ALTER TABLE chunks_p3 DISABLE ROW LEVEL SECURITY")
        login.execute(f"CREATE ROLE {name}_reports; GRANT SELECT ON tenants TO {name}_reports")
        migrations.migrate(url)
        assert host.execute(
            "SELECT relrowsecurity FROM pg_class WHERE relname = 'chunks_p3'"
        ).fetchone() == (True,)
        for role in ("anon", "authenticated", "api"):
            assert tables_open_to(host, f"{name}_{role}") == ["theirs"]
        # As loading a dump leaves it.
        login.execute(f"GRANT ALL ON api_keys, chunks_p0 TO {name}_anon, PUBLIC")
        for command in ("reindex",), ("scrub", "--all"):
            run(Command(tmp_path, url), *command)
        assert tables_open_to(host, f"{name}_anon") == ["theirs"]
        assert tables_open_to(host, f"{name}_reports") == ["tenants"]
        assert any(f"tables: {name}_reports." in f.detail for f in findings(url, "warning"))


@pytest.mark.parametrize(
    ("change", "fault", "mend"),
    [
        ("ALTER ROLE {} BYPASSRLS", "bypasses", "NOBYPASSRLS"),
        ("""REVOKE USAGE ON SCHEMA "Host's extensions" FROM {}""", "may not use", "GRANT USAGE"),
        ("DROP EXTENSION vector", "not been added", "CREATE EXTENSION"),
        ("ALTER DATABASE {} OWNER TO CURRENT_USER", "may not create", "owne"),
    ],
)
def test_what_stops_a_start_is_found_beforehand_with_the_same_mend(
    database, postgres, tmp_path, change, fault, mend
):
    url = database("owner")
    with as_superuser(postgres, url) as host:
        host.execute(change.format(host.info.dbname))
        (finding,) = findings(url, "failure")
        assert (fault in finding.detail, mend in finding.mend) == (True, True)
        assert migrations.schema_version(host) is None
    with pytest.raises(SetupError, match=mend), serving(tmp_path, url):
        pass


@pytest.mark.parametrize(
    ("setting", "mend"),
    [
        ("synchronous_commit = off", "synchronous_commit = on"),
        ("log_statement = 'all'", "log_parameter_max_length = 0"),
        ("log_min_duration_statement = 500", "log_parameter_max_length = 0"),
        ("log_parameter_max_length_on_error = -1", "log_parameter_max_length_on_error = 0"),
    ],
)
def test_a_risky_setting_is_reported_until_its_mend_is_made(empty_database, setting, mend):
    def mends():
        return " ".join(finding.mend for finding in inspect(connection))

    with connect(empty_database) as connection:
        connection.execute(f"SET log_parameter_max_length = -1; SET {setting}")
        assert mend in mends()
        connection.execute(f"SET {mend}")
        assert mend not in mends()
