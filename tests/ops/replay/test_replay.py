"""When a replay happens, and what it leaves alone."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import UUID

import psycopg
import pytest

from memory_api.core.errors import SetupError
from memory_api.ops.replay import service as replay
from memory_api.store import queries
from memory_api.store.caller import Caller
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.postgres import create_empty_database
from tests.harness.retention import retain
from tests.harness.service import CHECKOUT, eventually

pytestmark = pytest.mark.slow


def contents(client, owner=ALICE):
    return sorted(memory["content"] for memory in client.items("/v1/memories", owner=owner))


def test_replaying_everything_again_spares_what_came_later(deployment):
    service = deployment.service
    admin = service.new_tenant()
    admin.remember("Has asthma.", provenance={"ref": "doc/1"})
    admin.erase(owner=ALICE)
    admin.erase(provenance_ref="doc/1")
    admin.remember("Is back.", provenance={"ref": "doc/1"})
    admin.remember("Knows Alice.", BOB, subjects=[ALICE])
    memory = admin.remember("Lives in Graz.")
    for change in (
        {"content": "Lives in Linz.", "purge_history": True},
        {"sensitivity": "restricted"},
        {"sensitivity": "normal"},
    ):
        memory = ok(admin.change(memory, **change))["memory"]
    service.sql("DELETE FROM ledger_marks; DELETE FROM erasures")

    with ThreadPoolExecutor(3) as pool:
        replayed = list(pool.map(replay.catch_up, [service.services] * 3))
    assert sum(replayed) == 6
    assert contents(admin.agent()) == ["Is back.", "Lives in Linz."]
    assert contents(admin, BOB) == ["Knows Alice."]
    assert len(admin.items(f"/v1/memories/{memory['id']}/history")) == 3
    assert len(service.sql("SELECT 1 FROM ledger_marks")) == 1


def test_a_restore_under_a_running_server_is_noticed_by_the_next_request(deployment):
    admin = deployment.service.new_tenant()
    secret, kept = admin.remember_all(["Has asthma.", "Likes tea."])
    dump = deployment.dump("pg_restore")
    admin.erase(memory_ids=[secret["id"]])
    deployment.load_over(dump)
    problem(admin.read(secret), 404)
    assert [memory["id"] for memory in admin.search("tea")] == [kept["id"]]


def test_a_half_restored_database_is_not_served(deployment):
    dump = deployment.dump("pg_restore")
    half = create_empty_database(deployment.postgres)
    deployment.load(dump, half, "--section=pre-data", "--section=data")
    with pytest.raises(SetupError, match="let the restore finish"):
        deployment.start(half)
    deployment.load(dump, half, "--section=post-data")
    deployment.start(half)


@pytest.mark.parametrize("commits", [True, False])
def test_an_entry_in_flight_is_replayed_only_if_its_transaction_fails(
    service, admin, monkeypatch, commits
):
    services = service.services
    key = ok(admin.post("/v1/keys", json={"role": "agent", "principal": "agent:old"}))
    append, replays = services.ledger.append, []
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"

    def append_and_linger(entries):
        sequences = append(entries)
        replays.append(pool.submit(replay.catch_up, services))
        eventually(lambda: service.sql(waiting))
        if not commits:
            raise psycopg.DataError
        return sequences

    replay.catch_up(services)
    monkeypatch.setattr(services.ledger, "append", append_and_linger)
    with ThreadPoolExecutor(1) as pool, suppress(psycopg.DataError):
        with services.transaction(Caller.service(admin.tenant)) as tx:
            queries.identity.revoke_key(tx, UUID(key["id"]))
            tx.write_to_ledger("revocation", key=key["id"])
        assert commits
    assert replays[0].result() == (0 if commits else 1)
    problem(admin.with_key(key["key"]).get("/v1/whoami"), 401)


def test_every_type_of_entry_that_is_written_can_be_replayed():
    source = "".join(path.read_text() for path in (CHECKOUT / "memory_api").rglob("*.py"))
    written = set(re.findall(r'write_to_ledger\(\s*"(\w+)"', source))
    assert written == {name for replayers in replay.PASSES for name in replayers}


def test_a_restored_dump_is_under_the_latest_policies(deployment):
    admin = deployment.service.new_tenant()
    brief, kept = admin.remember("Has asthma."), admin.remember("Likes tea.", BOB)
    dump = deployment.dump("pg_restore")
    retain(admin, {"max_age": "P1D"})
    retain(admin, {"match": {"owners": [ALICE]}, "max_age": "P2D"})
    ok(admin.put("/v1/policies/write", json={"shipped": "strict"}))
    policies = {kind: ok(admin.get(f"/v1/policies/{kind}")) for kind in ("write", "retention")}
    assert b"alice" not in deployment.service.services.ledger.path.read_bytes()

    deployment.service.clock.advance(days=3)
    deployment.load_over(dump)
    problem(admin.read(brief), 404)
    assert ok(admin.read(kept))["expires_at"] is None
    assert policies == {kind: ok(admin.get(f"/v1/policies/{kind}")) for kind in policies}
    admin.close()
