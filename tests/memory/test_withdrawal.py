"""A token changes and erases only a model's own notes. The rest waits for a person."""

import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import ORDER
from tests.harness.retention import cache, cached, hold, keys_of, retain, sweep
from tests.harness.runs import promote, said, send_promotion, start, step, url

SAID = "I am allergic to peanuts."


@pytest.fixture
def token(agent):
    return agent.token(ALICE)


def decide(api, memory, decision):
    return api.post(f"/v1/memories/{memory['id']}/{decision}")


def forget(api, memory, status=202):
    return ok(api.delete(f"/v1/memories/{memory['id']}"), status)


def derive(api, content, *sources, **fields):
    provenance = {"derived_from": [source["id"] for source in sources]}
    return api.remember(content, provenance=provenance, **fields)


def ids(*memories):
    return sorted(memory["id"] for memory in memories)


def is_withdrawn(api, memory):
    seen = ok(api.read(memory))
    return seen["status"] == "pending" and "withdrawn" in [r["rule"] for r in seen["reasons"]]


CHANGES = {
    "words": lambda api, memory: api.change(memory, content="Eats anything."),
    "slot": lambda api, _: api.write("Eats anything.", key="diet"),
    "history": lambda api, memory: api.change(memory, purge_history=True),
    "expiry": lambda api, memory: api.change(memory, ttl_seconds=1),
    "labels": lambda api, memory: api.change(memory, readers=["agent:helper"]),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_model_changes_directly_only_its_own_notes(admin, agent, alice, token, change):
    def outcome(memory):
        reply = change(token, memory)
        if reply.status_code == 202:
            fields = ("revision", "content", "status", "expires_at", "readers")
            assert all(ok(admin.read(memory))[name] == memory[name] for name in fields)
        alice.erase(owner=ALICE)  # An admin's erasure would take the owner from the token.
        return reply.json()["outcome"]

    assert outcome(token.remember(SAID, key="diet")) == "stored"
    assert outcome(agent.remember(SAID, key="diet", provenance={"source": "import"})) == "review"
    waiting = agent.remember(ORDER["content"], key="diet", provenance={"source": "tool"})
    assert outcome(waiting) == "review"
    source = token.remember(SAID, key="diet")
    derive(alice, "Pack no snacks.", source)
    assert outcome(source) == "review"


def test_a_withdrawn_memory_is_as_if_erased_to_all_but_its_owner_and_admins(
    admin, agent, alice, token
):
    body = {"owner": ALICE, "content": SAID, "key": "diet", "namespace": ["health"]}
    body["provenance"] = {"source": "user", "origin": "chat/1"}
    once = {"json": body, "headers": {"Idempotency-Key": "1"}}
    memory = ok(agent.post("/v1/memories", **once))["memory"]
    other = agent.remember("Likes tea.")
    episode = agent.remember(f"Hello there. {SAID} Book a table.", kind="episode")
    summary = agent.summarize(memory)
    cache(agent, derived_from=[memory["id"]])
    asked = {"owners": [ALICE], "query": "food", "max_tokens": 500}
    context = f"/v1/contexts/{ok(agent.post('/v1/context', json=asked))['id']}"

    planned = token.erase(memory_ids=[memory["id"]], dry_run=True)
    ok(agent.read(memory))
    erasure = forget(token, memory)
    assert (erasure["status"], erasure["receipt"]) == ("withdrawn", None)
    assert erasure["withdrawn"] == planned["withdrawn"] == ids(memory, episode, summary)
    assert erasure["counts"] == planned["counts"] and not any(erasure["counts"].values())

    for api in (agent, token, admin.token(), admin.user(BOB, owners=[ALICE])):
        for gone in (memory, episode, summary):
            for part in ("", "/history", "/lineage"):
                problem(api.get(f"/v1/memories/{gone['id']}{part}"), 404)
        assert ids(*api.items("/v1/memories")) == ids(other)
        assert ids(*api.items("/v1/memories", as_of=summary["created_at"])) == ids(other)
        assert api.items("/v1/memories", status="pending") == api.items("/v1/namespaces") == []
    for api in (agent, alice, admin):
        assert ids(*api.search("peanuts")) == ids(other)
        problem(cached(api), 404)
        problem(api.get(context), 404)
        problem(api.write("No nuts.", provenance={"derived_from": [memory["id"]]}), 404)
    problem(agent.post("/v1/memories", **once), 410)
    assert "previously_erased" in agent.post("/v1/memories", json=body).text
    problem(agent.delete(f"/v1/memories/{memory['id']}"), 404)
    problem(alice.change(memory, content="No nuts."), 409, "withdrawn")
    for api in (alice, admin):
        assert ids(*api.items("/v1/reviews")) == erasure["withdrawn"]
        assert is_withdrawn(api, episode)
        assert ids(*api.items("/v1/memories", as_of=memory["created_at"])) == ids(memory)
        assert ids(*api.items("/v1/memories", as_of=erasure["created_at"])) == ids(other)

    assert ok(decide(alice, memory, "approve"))["status"] == "active"
    assert ids(*agent.search("peanuts")) == ids(memory, episode, summary, other)
    assert ok(agent.read(summary))["trust"] == "unconfirmed"
    ok(cached(agent))
    feed = ok(agent.get("/v1/events"))
    assert {event["type"] for event in feed["items"]} == {"withdrawn"}
    forget(token, memory)
    again = ok(agent.get("/v1/events", params={"after": feed["position"]}))
    assert ids(*feed["items"]) == ids(*again["items"]) == erasure["withdrawn"]


def test_a_rejection_is_a_full_erasure(service, admin, agent, alice, token):
    run = step(agent, start(agent), messages=[said(SAID)])
    (result,) = ok(send_promotion(agent, run, {"message": 1}))["results"]
    memory, twin = result["memory"], alice.remember(SAID, tags=["food"])
    longer = alice.remember(f"{SAID} My sister is called Ann.")
    episode = alice.remember(f"Hello there. {SAID} Book a table.", kind="episode")
    plan = derive(agent, "Call the restaurant.", episode)
    forget(token, memory)
    assert SAID in admin.get(url(run, "messages")).text
    assert "previously_erased" in send_promotion(agent, run, {"message": 1}).text
    problem(decide(agent, memory, "reject"), 404)
    once = {"url": f"/v1/memories/{memory['id']}/reject", "headers": {"Idempotency-Key": "1"}}
    rejection = ok(alice.post(**once))
    assert rejection["erasure"]["receipt"] and rejection == ok(alice.post(**once))
    assert keys_of(service, memory) == keys_of(service, twin) == 0
    assert SAID not in admin.get(url(run, "messages")).text
    assert is_withdrawn(alice, longer)
    assert ids(*agent.search("a table")) == ids(episode, plan)
    assert ok(agent.read(episode))["content"] == "Hello there. [erased] Book a table."


def test_a_true_erasure_withdraws_what_the_model_could_not_have_erased(admin, agent, alice, token):
    own = token.remember("Seems to avoid nuts.")
    note, theirs = derive(token, "Offer fruit.", own), derive(alice, "Pack no snacks.", own)
    unread = derive(admin, "Tell the doctor.", own, sensitivity="restricted")
    elsewhere = derive(agent, "Buy no nuts.", own, owner=BOB)
    erasure = forget(token, own, 200)
    assert (erasure["counts"]["memories"], erasure["withdrawn"]) == (2, ids(theirs))
    assert erasure["receipt"]
    problem(admin.read(note), 404)
    assert all(is_withdrawn(admin, memory) for memory in (theirs, unread, elsewhere))
    assert ok(decide(alice, theirs, "approve"))["status"] == "active"


def test_one_request_may_erase_some_and_withdraw_others(service, admin, alice, token):
    own, theirs = token.remember("Seems to like tea."), alice.remember(SAID)
    release = hold(admin)
    erasure = token.erase(memory_ids=ids(own, theirs))
    assert (erasure["status"], erasure["withdrawn"]) == ("withdrawn", ids(theirs))
    assert keys_of(service, own)
    release()
    sweep(service, admin)
    assert not keys_of(service, own) and is_withdrawn(alice, theirs)


def test_what_has_two_withdrawn_sources_returns_with_the_second(agent, alice, token):
    first, second = alice.remember_all([SAID, "I live in Porto."])
    summary = agent.summarize(first, second)
    forget(token, first), forget(token, second)
    ok(decide(alice, first, "approve"))
    problem(agent.read(summary), 404)
    ok(decide(alice, second, "approve"))
    ok(agent.read(summary))


def test_history_that_was_made_from_it_is_withdrawn_too(agent, alice, token):
    memory = alice.remember(SAID)
    slot = derive(agent, "Serve no nuts.", memory, key="meal")
    agent.remember("Serve fish.", key="meal")
    forget(token, memory)
    assert len(agent.items(f"/v1/memories/{slot['id']}/history")) == 1
    ok(decide(alice, memory, "approve"))
    assert len(agent.items(f"/v1/memories/{slot['id']}/history")) == 2


@pytest.mark.parametrize("hours_back", [0, 1])
def test_it_fills_no_slot_and_does_not_return_to_a_filled_one(clock, alice, token, hours_back):
    memory = alice.remember(SAID, key="diet")
    forget(token, memory)
    clock.advance(hours=-hours_back)
    afresh = ok(alice.write(SAID, key="diet"), 201)["memory"]
    clock.advance(hours=hours_back)
    assert afresh["id"] != memory["id"]
    problem(decide(alice, memory, "approve"), 409, "slot_taken")
    forget(alice, afresh, 200)
    ok(decide(alice, memory, "approve"))


def test_it_never_expires_as_pending(service, clock, admin, agent, alice):
    memory = alice.remember(SAID)
    waiting, left = (
        agent.remember(ORDER["content"], owner, provenance={"source": "tool"})
        for owner in (ALICE, BOB)
    )
    heir = derive(agent, "Do as told.", waiting)
    agent.token(ALICE).erase(memory_ids=ids(memory, waiting))
    retain(admin, {"match": {"records": ["pending"]}, "max_age": "P20D"})
    clock.advance(days=40)
    sweep(service, admin)
    problem(admin.read(left), 404)
    assert all(is_withdrawn(alice, kept) for kept in (memory, waiting, heir))
    assert ok(decide(alice, waiting, "approve"))["status"] == "active"
    assert ok(agent.read(heir))["status"] == "pending"


def test_another_run_does_not_put_the_words_back_unless_they_are_said_afresh(agent, alice, token):
    def outcome(run, content, message):
        return promote(agent, run, {"content": content, "message": message})[0]["outcome"]

    memory = alice.remember(SAID)
    run = step(agent, start(agent), messages=[said(SAID), said("I keep bees.")])
    forget(token, memory)
    assert (outcome(run, SAID, 1), outcome(run, "I keep bees.", 2)) == ("rejected", "stored")
    assert outcome(step(agent, run, messages=[said(SAID)]), SAID, 3) == "stored"


@pytest.mark.parametrize("days", [-1, 1])
def test_what_is_said_afresh_is_told_by_position_and_not_by_the_clock(agent, alice, clock, days):
    memory, token = alice.remember(SAID), agent.token(ALICE, ttl_seconds=3600)
    clock.advance(days=days)
    try:
        run = step(agent, start(agent, state={"note": SAID}), messages=[said(SAID)])
    finally:
        clock.advance(days=-days)
    forget(token, memory)
    assert promote(agent, run, {"content": SAID, "pointer": "/note"})[0]["outcome"] == "rejected"
    clock.advance(days=-1)
    try:
        run = step(agent, run, messages=[said(SAID)])
    finally:
        clock.advance(days=1)
    results = [promote(agent, run, {"content": SAID, "message": n})[0] for n in (1, 2)]
    assert [result["outcome"] for result in results] == ["rejected", "stored"]
