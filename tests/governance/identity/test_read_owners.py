import pytest

from tests.harness.api import ALICE, BOB, ok, problem

TEAM = "team:support"

MAKERS = {
    "key": lambda admin: admin.agent(owners=[ALICE], read_owners=[TEAM], console_links=True),
    "under a prefix": lambda admin: admin.agent(owner_prefixes=["user", "t"], read_owners=[TEAM]),
    "token": lambda admin: admin.agent().token(ALICE, read_owners=[TEAM]),
}


def changes(key, maker, owner):
    memory = maker.remember("Opens at nine.", owner)
    started = {"owner": owner, "task": "Help.", "readers": ["agent:helper"]}
    run = f"/v1/runs/{ok(maker.post('/v1/runs', json=started))['id']}"
    ok(maker.put("/v1/cache/k", json={"owner": owner, "value": 1}))
    step = {"expected_revision": 0, "messages": [{"role": "user", "content": "I like tea."}]}
    return [
        key.write("Closes at five.", owner),
        key.post("/v1/memories/batch", json={"memories": [{"owner": owner, "content": "Hi."}]}),
        key.change(memory, content="Opens at ten."),
        key.post(f"/v1/memories/{memory['id']}/unarchive"),
        key.post("/v1/summaries", json={"owner": owner, "memory_ids": [memory["id"]]}),
        key.put("/v1/cache/k", json={"owner": owner, "value": 2}),
        key.delete("/v1/cache/k", params={"owner": owner}),
        own := key.post("/v1/runs", json=started),
        key.post(f"{run}/steps", json=step),
        key.post(f"{run}/promote", json={}),
        key.post(f"{run}/finish", json={"status": "succeeded"}),
        key.delete(f"/v1/runs/{own.json()['id']}" if own.is_success else run),
        key.delete(f"/v1/memories/{memory['id']}"),
    ]


@pytest.mark.parametrize("made", MAKERS)
def test_a_read_owner_is_read_and_never_changed(admin, made):
    key = MAKERS[made](admin)
    assert {reply.status_code for reply in changes(key, admin, TEAM)} == {403}
    assert all(reply.is_success for reply in changes(key, admin, ALICE))
    problem(key.post("/v1/console-links", json={"owner": TEAM}), 403)
    (memory,) = key.search("opens", TEAM)
    assert memory["id"] in [listed["id"] for listed in key.items("/v1/memories")]
    admin.erase(memory_ids=[memory["id"]])
    assert memory["id"] in [event["id"] for event in ok(key.get("/v1/events"))["items"]]
    assert ok(key.get("/v1/whoami"))["read_owners"] == [TEAM]


def test_a_token_gets_no_more_than_its_maker_has(admin):
    maker = MAKERS["key"](admin)
    problem(maker.post("/v1/tokens", json={"owners": [TEAM]}), 403)
    problem(maker.post("/v1/tokens", json={"owners": [ALICE], "read_owners": [BOB]}), 403)
    problem(maker.post("/v1/tokens", json={}), 422)
    only_named = maker.with_key(ok(maker.post("/v1/tokens", json={"read_owners": [TEAM]}))["key"])
    for token in (only_named, maker.token(TEAM, read_only=True).token(TEAM)):
        assert token.search("tea", TEAM) == []
        problem(token.write("Likes tea.", TEAM), 403)


def test_a_key_with_only_read_owners_reaches_no_one_else(admin):
    key = admin.agent(read_owners=[TEAM])
    assert key.search("tea", TEAM) == []
    problem(key.write("Likes tea."), 403)
    for role in ("admin", "user"):
        grant = {"role": role, "principal": ALICE, "read_owners": [ALICE]}
        problem(admin.post("/v1/keys", json=grant), 422)
