import secrets

from prometheus_client.parser import text_string_to_metric_families

from memory_api.erasure import completion
from tests.harness.api import ALICE, BOB, ok, problem


def figures(client):
    reply = client.get("/metrics")
    assert reply.status_code == 200
    samples = [s for family in text_string_to_metric_families(reply.text) for s in family.samples]
    assert not any(word in reply.text for word in ("alice", client.tenant.name))
    return {sample.name.removeprefix("memsteward_"): sample.value for sample in samples}


def nonzero(figures):
    return [
        name
        for name, value in figures.items()
        if value and not name.startswith(("audit", "ledger_up"))
    ]


def test_waiting_work_shows_until_it_is_done(service, admin, alice, clock, monkeypatch):
    assert nonzero(figures(admin)) == []
    memory = admin.remember("Alice lives in Porto.", BOB, subjects=[ALICE])
    request = ok(alice.post("/v1/requests", json={"type": "erasure", "memory_id": memory["id"]}))
    admin.remember("A friend is in Porto.", provenance={"derived_from": [memory["id"]]})
    monkeypatch.setattr(completion, "FINISHED_BEFORE_REPLY", 0)
    admin.erase(memory_ids=[admin.remember("Plays chess.")["id"]])
    waiting = {"requests_open": 1, "reviews_pending": 1, "erasures_unfinished": 1}
    assert figures(admin).items() >= {**waiting, "requests_overdue": 0}.items()
    clock.advance(days=31)
    late = figures(admin)
    assert (late["requests_overdue"], late["reviews_pending"]) == (1, 0)
    assert late["erasures_oldest_unfinished_seconds"] // 86_400 == 31
    assert late["audit_oldest_unchained_seconds"] // 86_400 == 31
    ok(admin.post(f"/v1/requests/{request['id']}/decline"))
    completion.finish_all(service.services, admin.tenant)
    assert nonzero(figures(admin)) == []


def test_an_admin_reads_one_tenant_and_the_token_all(service, admin, agent, alice, monkeypatch):
    token = secrets.token_hex(16)
    problem(admin.with_key(token).get("/metrics"), 401)
    problem(admin.get("/metrics", headers={"Authorization": ""}), 401)
    problem(agent.get("/metrics"), 403)
    settings = service.services.settings.model_copy(update={"metrics_token": token})
    monkeypatch.setattr(service.services, "settings", settings)
    before = figures(admin.with_key(token))["requests_open"]
    ok(alice.post("/v1/requests", json={"type": "correction", "content": "I have moved."}))
    assert figures(admin.with_key(token))["requests_open"] == before + 1
    with service.new_tenant() as stranger:
        assert figures(stranger)["requests_open"] == 0
