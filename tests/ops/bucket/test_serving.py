"""Servers that share a database and a bucket, and nothing else."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.faults import seaweed
from memory_api.core.bucket import Bucket
from memory_api.governance.audit import chain
from memory_api.governance.audit.verification import verify
from memory_api.ops import worker
from memory_api.store.ledger.errors import LedgerUnusable
from memory_api.store.tables.deployment import Deployment
from memory_api.store.tables.registry import TABLES
from tests.harness import runs
from tests.harness.api import ALICE, BOB, Api, ok, problem
from tests.harness.checks import path
from tests.harness.postgres import create_empty_database
from tests.harness.service import eventually, serving


def ledger_up(admin):
    return float(re.search(r"^memsteward_ledger_up (.*)", admin.get("/metrics").text, re.M)[1])


def stored(service):
    rows = " UNION ALL ".join(f"SELECT t::text FROM {t.__table__.fullname} t" for t in TABLES)
    return sorted(service.sql(rows))


def test_ordinary_requests_never_call_the_bucket(deployment, on_second_server, relay):
    admin = deployment.service.new_tenant()
    other, kept = on_second_server(admin), admin.remember("Plays chess.", BOB)
    for eraser in (admin, other):
        erased = admin.remember("Has asthma.")
        eraser.erase(owner=ALICE)
        relay.calls.clear()
        for client in (admin, other):
            problem(client.read(erased), 404)
            ok(client.read(kept))
            ok(client.get("/readyz"))
            ok(client.write("Likes tea."))
            assert client.search("tea")
        assert relay.calls == []
    assert not (deployment.home / "ledger").exists()


def test_two_servers_append_at_once(deployment, on_second_server):
    admin = deployment.service.new_tenant()
    clients = [admin, on_second_server(admin)] * 6
    memories = [admin.remember("Has asthma.", f"user:{n}") for n in range(len(clients))]
    with ThreadPoolExecutor(4) as pool:
        for reply in pool.map(lambda client, m: client.delete(path(m)), clients, memories):
            assert ok(reply)["status"] == "completed"
    ledger = deployment.service.services.ledger
    ledger.verify()
    assert len(list(ledger.entries(of_types=["erasure"]))) == len(memories)


def load_rows_again(deployment, *, but=None):
    """Into the same tables, through the same connections."""
    names = [table.__table__.fullname for table in TABLES if table is not but]
    for number, name in enumerate(names):
        deployment.service.sql(f"CREATE TABLE saved_{number} AS TABLE {name}")
    # In order, since a Citus worker checks its foreign keys all the same.
    statements = [f"DELETE FROM {name}" for name in reversed(names)]
    statements += [f"INSERT INTO {name} TABLE saved_{n}" for n, name in enumerate(names)]
    script = ";".join(["SET session_replication_role = replica", *statements])
    return lambda: deployment.service.sql(script)


def load_a_dump(deployment):
    dump = deployment.dump("pg_restore")
    return lambda: deployment.load_over(dump)


@pytest.mark.parametrize("saving", [load_a_dump, load_rows_again])
def test_a_restore_is_caught_by_a_server_that_never_saw_the_erasure(
    deployment, on_second_server, relay, saving
):
    admin = deployment.service.new_tenant()
    other = on_second_server(admin)
    erased, kept = admin.remember("Has asthma."), admin.remember("Plays chess.", BOB)
    assert other.search("asthma")
    restore = saving(deployment)
    admin.erase(owner=ALICE)
    restore()

    relay.fail_all("cut")
    for reply in (other.read(erased), other.get("/readyz"), admin.read(erased)):
        assert "may have been restored" in problem(reply, 503)["detail"]
    relay.mend()
    assert other.search("asthma") == []
    problem(other.read(erased), 404)
    ok(other.read(kept))


def test_a_server_sees_any_rollback_of_an_erasure_that_it_acknowledged(deployment):
    admin = deployment.service.new_tenant()
    erased = admin.remember("Has asthma.")
    roll_back = load_rows_again(deployment, but=Deployment)  # So the incarnation stays.
    admin.erase(owner=ALICE)
    roll_back()
    problem(admin.read(erased), 404)


@pytest.mark.parametrize("fate", ["cut", "silence"])
def test_while_the_bucket_is_away_reads_go_on_and_erasures_change_nothing(deployment, relay, fate):
    service, admin = deployment.service, deployment.service.new_tenant()
    memory, run = admin.remember("Has asthma."), runs.start(admin)
    assert ledger_up(admin) == 1
    before, last = stored(service), service.services.ledger.last_mark()

    relay.fail_all(fate)
    relay.calls.clear()
    with ThreadPoolExecutor(4) as pool:
        refused = list(pool.map(lambda _: admin.delete(path(memory)), range(8)))
    for reply in (*refused, runs.claim(admin, run)):
        assert "nothing was changed" in problem(reply, 503, "ledger_unwritable")["detail"]
    assert {method for method, _ in relay.calls} == {"GET"}
    if fate == "silence":
        assert len(relay.calls) < len(refused)  # Most did not wait for it.
    assert stored(service) == before
    assert ok(admin.read(memory)) == memory
    admin.remember("Keeps bees.")
    ok(admin.get("/readyz"))
    assert ledger_up(admin) == 0
    worker.run_jobs(service.services)
    chain.Passes(service.services).run()

    relay.mend()
    eventually(lambda: ledger_up(admin) == 1)
    assert service.services.ledger.last_mark() == last
    assert ok(admin.delete(path(memory)))["status"] == "completed"
    report = verify(service.services, admin.tenant)
    assert (report.faults, report.acknowledged) == ([], [])


def test_an_erasure_that_the_bucket_took_before_it_went_is_carried_out_once(
    deployment, on_second_server, relay
):
    admin = deployment.service.new_tenant()
    other, memory = on_second_server(admin), admin.remember("Has asthma.")
    request = {"json": {"owner": ALICE}, "headers": {"Idempotency-Key": "once"}}
    relay.fail_next_append("unanswered", then="cut")
    refused = problem(admin.post("/v1/erasures", **request), 503, "ledger_unwritable")
    assert "will be carried out whole" in refused["detail"]
    ok(admin.read(memory))

    relay.mend()
    retried = ok(other.post("/v1/erasures", **request), 200, 201, 202)
    (entry,) = deployment.service.services.ledger.entries(of_types=["erasure"])
    assert retried["id"] == entry["erasure"]
    problem(admin.read(memory), 404)


def test_an_empty_prefix_or_an_older_head_is_refused_until_a_reset(deployment, bucket_url):
    admin, bucket = deployment.service.new_tenant(), Bucket(bucket_url)
    memory = admin.remember("Has asthma.")
    dump = deployment.dump()
    admin.erase(owner=ALICE)
    older = bucket.get("head")
    admin.erase(owner=BOB)
    with (
        pytest.raises(LedgerUnusable, match=r"is missing.*ledger move"),
        serving(deployment.home, deployment.database_url, ledger_url=seaweed.new_url()),
    ):
        pass

    bucket.put("head", older)
    problem(admin.post("/v1/erasures", json={"owner": BOB}), 503, "ledger_mismatch")
    problem(admin.get("/readyz"), 503, "ledger_mismatch")
    assert deployment.command("ledger", "reset").returncode == 0
    ok(admin.get("/readyz"))
    deployment.restore(dump)
    problem(deployment.client(admin).read(memory), 404)


def test_an_audit_log_that_lost_its_end_fails_by_the_checkpoint_in_the_bucket(deployment):
    admin = deployment.service.new_tenant()
    admin.remember("Has asthma.")
    assert deployment.command("audit", "verify").returncode == 0
    deployment.service.sql("DELETE FROM audit_entries WHERE action = 'memory.write'")
    failed = deployment.command("audit", "verify")
    assert (failed.returncode, "missing" in failed.stdout) == (1, True)


@pytest.mark.parametrize("bucket_is_lost", [False, True])
def test_backup_rotation_restore_and_the_drill_work(deployment, tmp_path, postgres, bucket_is_lost):
    admin, data, keys = deployment.service.new_tenant(), tmp_path / "data", tmp_path / "keys"
    erased, kept = admin.remember("Has asthma."), admin.remember("Plays chess.", BOB)
    revoked = ok(admin.post("/v1/keys", json={"role": "agent", "principal": "agent:old"}))

    def succeeds(*arguments):
        done = deployment.command(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr

    succeeds("backup", "--data", data)
    admin.erase(owner=ALICE)
    ok(admin.delete(f"/v1/keys/{revoked['id']}"), 204)
    succeeds("master-key", "rotate")
    succeeds("backup", "--keys", keys)
    deployment.stop()
    if bucket_is_lost:
        deployment.settings["ledger_url"] = seaweed.new_url()
    deployment.database_url = create_empty_database(postgres)
    succeeds("restore", "--data", data, "--keys", keys)
    succeeds("audit", "verify")
    succeeds("drill")

    deployment.start(deployment.database_url)
    problem(deployment.client(admin).read(erased), 404)
    ok(deployment.client(admin).read(kept))
    with Api(deployment.service.url, revoked["key"]) as old:
        problem(old.get("/v1/whoami"), 401)
