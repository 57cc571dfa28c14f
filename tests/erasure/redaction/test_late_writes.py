"""A worker read a memory before its erasure, and writes afterwards."""

import json

import pytest

from memory_api.ops import worker
from memory_api.store import queries
from tests.harness.api import ALICE, BOB, ok
from tests.harness.retention import sweep
from tests.harness.runs import claim, promote, put, said, shown, start, step, url

FACT = "I am pregnant."


@pytest.fixture
def run(agent):
    memory, run = agent.remember(f"{FACT} 我住在杭州。"), start(agent)
    old = {"name": "chat", "value": [{**said(FACT), "id": "old"}]}
    ok(agent.post(url(run, "records"), json={"put": [old]}))
    agent.search("news", run_id=run["id"])
    agent.erase(memory_ids=[memory["id"]])
    return run


def texts(api, run):
    return [item["message"]["content"] for item in api.items(url(run, "messages"))]


def test_whatever_the_run_is_sent_is_redacted(agent, run):
    result = {"role": "tool", "tool_call_id": "1", "content": json.dumps(["我住在杭州。"])}
    block = {"type": "tool_result", "tool_use_id": "1", "content": FACT}
    messages = [said(f"Noted: {FACT.upper()}", "assistant"), result, said([block])]
    run = step(agent, run, messages=messages, patch=put("/note", FACT))
    assert texts(agent, run)[:2] == ["Noted: [erased]", '["[erased]"]']
    assert ok(claim(agent, run, args={"why": FACT}), 201)["args"] == {"why": "[erased]"}
    ok(claim(agent, run, args={"why": FACT}), 200)
    ok(agent.post(url(run, "actions", "refund-1", "complete"), json={"result": FACT}))
    assert "pregnant" not in shown(agent, run)
    assert promote(agent, run, {"pointer": "", "content": FACT})[0]["outcome"] == "rejected"


@pytest.mark.parametrize("owner", [ALICE, BOB])
def test_a_child_run_is_guarded_as_its_parent_is(agent, run, owner):
    child = start(agent, owner, FACT, parent_id=run["id"], state={"note": FACT})
    child = step(agent, child, messages=[said(FACT, "assistant")])
    assert (child["task"], child["state"]) == ("[erased]", {"note": "[erased]"})
    assert texts(agent, child) == ["[erased]"]
    assert start(agent, owner, FACT)["task"] == FACT


def test_a_user_is_heard_afresh_but_their_old_message_does_not_come_back(agent, run):
    assert texts(agent, step(agent, run, messages=[said(FACT)])) == [FACT]
    chat = [{**said(FACT), "id": "old"}, {**said(FACT), "id": "new"}]
    ok(agent.post(url(run, "records"), json={"put": [{"name": "chat", "value": chat}]}))
    (record,) = agent.items(url(run, "records"))
    assert [message["content"] for message in record["value"]] == ["[erased]", FACT]


def test_a_late_restatement_goes_too(agent, run):
    reply = said("You are expecting a baby. The train leaves at noon.", "assistant")
    assert texts(agent, step(agent, run, messages=[reply])) == [
        "[erased] The train leaves at noon."
    ]


def test_after_a_day_the_fingerprints_and_their_key_are_destroyed(service, agent, run, monkeypatch):
    def kept():
        worker.run_jobs(service.services)
        return service.sql("SELECT key_id FROM guards WHERE tenant_id = %s", [agent.tenant.id])

    service.clock.advance(hours=12)
    kept()
    service.clock.advance(hours=11)
    ((key,),) = kept()
    service.clock.advance(hours=2)
    assert (
        kept()
        == service.sql("SELECT 1 FROM memsteward_keys.record_keys WHERE id = %s", [key])
        == []
    )
    run = step(agent, run, patch=put("/note", FACT))
    monkeypatch.delattr(queries.guards, "of_run")
    assert step(agent, run, patch=put("/again", FACT))["state"] == {"note": FACT, "again": FACT}


@pytest.mark.parametrize("days", [-30, 30])
def test_a_guard_lasts_its_time_when_a_wrong_clock_is_put_right(service, clock, admin, days):
    def is_guarded():
        sweep(service, admin)
        latest = ok(admin.get(url(run)))
        return step(admin, latest, patch=put("/note", FACT))["state"] == {"note": "[erased]"}

    memory, run = admin.remember(FACT), start(admin)
    clock.advance(days=days)
    try:
        admin.erase(memory_ids=[memory["id"]])
    finally:
        clock.advance(days=-days)
    assert is_guarded()
    clock.advance(hours=11)
    assert is_guarded()
    for _ in range(2):
        clock.advance(hours=12)
        sweep(service, admin)
    assert not is_guarded()


def test_a_models_erasure_redacts_no_users_message(agent):
    token = agent.token(ALICE)
    note = token.remember(FACT)
    run = step(agent, start(agent), messages=[said(FACT), said(FACT, "assistant")])
    ok(token.delete(f"/v1/memories/{note['id']}"), 200)
    assert texts(agent, run) == [FACT, "[erased]"]


def test_a_mention_is_not_written_back(admin):
    run = step(admin, start(admin), messages=[said("Karl called.")])
    admin.erase(mentions={"owner": ALICE, "text": "Karl"})
    run = step(admin, run, messages=[said("Karl, not Karla.", "assistant")])
    assert texts(admin, run) == ["[erased] called.", "[erased], not Karla."]
