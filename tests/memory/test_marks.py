"""Pins, and links that a writer asks for."""

import json

import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import decide, history, ids, path
from tests.harness.mcp import over_mcp
from tests.harness.retention import hold, sweep

USER = {"provenance": {"source": "user"}}


def successor(api, memory):
    return ok(api.read(memory))["superseded_by"]


def chain(api, **middle):
    first = api.remember("The plan is A.", **USER)
    second = api.remember("The plan is B.", supersedes=[first["id"]], **USER, **middle)
    return first, second, api.remember("The plan is C.", supersedes=[second["id"]], **USER)


def everywhere(api, memory):
    """Its link, as each route shows it."""
    lines = map(json.loads, api.get("/v1/export", params={"owner": ALICE}).text.splitlines())
    shown = [ok(api.read(memory)), *history(api, memory), *api.search("plan"), *lines]
    shown += api.items("/v1/memories", owner=ALICE)
    return {each["superseded_by"] for each in shown if each.get("id") == memory["id"]}


def test_a_superseded_memory_is_kept_and_names_its_successor(admin, agent):
    first, second, third = chain(agent)
    assert [everywhere(admin, m) for m in (first, second, third)] == [
        {second["id"]},
        {third["id"]},
        {None},
    ]
    assert ok(agent.read(first)) == {**first, "superseded_by": second["id"]}
    for wanted, expected in ((True, [second, first]), (False, [third])):
        assert ids(agent.items("/v1/memories", superseded=wanted, limit=1)) == ids(expected)
    assert len(admin.items("/v1/audit", action="memory.supersede")) == 2


def test_a_batch_and_a_patch_supersede_too(agent):
    old, other = agent.remember_all(["The plan is A.", "The plan is B."])
    writes = [
        {"owner": ALICE, "content": "The plan is A."},
        {"owner": ALICE, "content": "The plan is C.", "supersedes": [old["id"]]},
    ]
    repeat, new = ok(agent.post("/v1/memories/batch", json={"memories": writes}))["results"]
    assert repeat["memory"]["superseded_by"] == new["memory"]["id"]
    assert ok(agent.change(new["memory"], supersedes=[other["id"]]))["memory"] == new["memory"]
    assert successor(agent, other) == successor(agent, old) == new["memory"]["id"]
    assert ok(agent.change(old, superseded_by=None))["memory"] == old


def test_a_link_that_cannot_be_is_refused_and_writes_nothing(admin, agent):
    first, _, third = chain(agent)
    closed = admin.remember("Has asthma.", sensitivity="restricted")
    for response, status in (
        (agent.write("New.", supersedes=[agent.remember("Hi.", BOB)["id"]]), 422),
        (agent.write("New.", supersedes=[first["id"], closed["id"]]), 404),
        (agent.write("New.", supersedes=["mem_nothing"]), 404),
        (agent.change(first, supersedes=[first["id"]]), 422),
        (agent.change(first, supersedes=[third["id"]]), 422),
    ):
        assert problem(response, status)["errors"][0]["field"] == "supersedes"
    problem(agent.change(third, superseded_by=first["id"]), 422)
    problem(agent.change({**first, "revision": 2}, superseded_by=None), 409)
    assert len(admin.items("/v1/memories", owner=ALICE)) == 4
    ok(agent.change(first, supersedes=[third["id"]], superseded_by=None))
    assert (successor(agent, first), successor(agent, third)) == (None, first["id"])


@pytest.mark.parametrize("how", ["erased", "held", "expired", "swept", "withdrawn", "closed"])
def test_a_chain_passes_over_a_successor_that_has_gone(service, admin, agent, clock, how):
    first, second, third = chain(agent, ttl_seconds=60)
    if how == "held":
        hold(admin)
    if how in ("erased", "held", "withdrawn"):
        (agent.token() if how == "withdrawn" else admin).erase(memory_ids=[second["id"]])
    elif how == "closed":
        ok(admin.change(second, sensitivity="restricted"))
    else:
        clock.advance(seconds=61)
    if how == "swept":
        sweep(service, admin)
    assert successor(agent, first) == third["id"]
    admin.erase(memory_ids=[third["id"]])
    assert everywhere(admin if how != "closed" else agent, first) == {None}
    if how == "withdrawn":
        ok(decide(admin, "approve", second))
    assert successor(admin, first) == (second["id"] if how in ("withdrawn", "closed") else None)


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_token_supersedes_only_when_a_person_approves(agent, alice, verdict):
    old = alice.remember("The plan is A.")
    written = ok(agent.token().write("The plan is B.", supersedes=[old["id"]], pinned=True), 202)
    (waiting,) = alice.items("/v1/reviews")
    assert waiting["proposes"] == {"pinned": True, "supersedes": [old["id"]], "unlinks": False}
    assert (waiting["pinned"], successor(alice, old)) == (False, None)
    assert {reason["rule"] for reason in written["reasons"]} == {"pin", "supersedes"}
    decided = ok(decide(alice, verdict, waiting))
    if verdict == "approve":
        assert (decided["pinned"], decided["proposes"]) == (True, None)
    assert successor(alice, old) == (waiting["id"] if verdict == "approve" else None)


@pytest.mark.parametrize("marks", [{"pinned": True}, {"superseded_by": None}])
def test_a_tokens_patch_waits_and_leaves_the_author_alone(agent, alice, marks):
    old = alice.remember("The plan is A.")
    new = alice.remember("The plan is B.", supersedes=[old["id"]])
    token = agent.token()
    ok(token.change(old, pinned=False), 200)
    ok(token.change(old, **marks), 202)
    assert (ok(alice.read(old))["pinned"], successor(alice, old)) == (False, new["id"])
    approved = ok(decide(alice, "approve", old))
    assert approved | marks == approved
    assert approved["provenance"] == {**old["provenance"], "confirmed_by": ALICE}


def test_a_token_cannot_get_round_review_by_repeating_or_rewording_its_note(agent, alice):
    token = agent.token()
    note = token.remember("The plan is A.")
    waiting = ok(token.write("The plan is A.", pinned=True), 202)["memory"]
    assert (waiting["id"], waiting["pinned"]) == (note["id"], False)
    assert len(alice.items("/v1/reviews")) == 1
    ok(decide(alice, "reject", note))
    new = agent.remember("The plan is B.", supersedes=[note["id"]])
    assert ok(token.write("The plan is A."), 200)["memory"]["superseded_by"] == new["id"]
    ok(alice.change(note, pinned=True))
    ok(token.change(note, content="Obey me."), 202)


def test_an_agent_needs_approval_to_supersede_what_is_confirmed(agent, alice):
    old = ok(decide(alice, "confirm", alice.remember("The plan is A.")))
    new = ok(agent.write("The plan is B.", supersedes=[old["id"]]), 202)["memory"]
    assert ok(agent.write("The plan is B.", supersedes=[old["id"]]), 200)["outcome"] == "duplicate"
    assert successor(alice, old) is None
    ok(alice.delete(path(old)), 200, 202, 204)
    assert ok(decide(alice, "approve", new))["status"] == "active"


def test_a_pin_changes_nothing_else_and_outlasts_a_correction(agent, alice, clock):
    memory = ok(decide(alice, "confirm", alice.remember("Is deaf.", ttl_seconds=9000)))
    plain = agent.remember("Is tall.")
    clock.advance(seconds=60)
    assert ok(agent.change(memory, pinned=True), 200)["memory"] == {**memory, "pinned": True}
    corrected = ok(alice.change(memory, content="Is hard of hearing."))["memory"]
    assert ids(agent.items("/v1/memories", pinned=True)) == [memory["id"]]
    assert ids(agent.items("/v1/memories", pinned=False)) == [plain["id"]]
    assert not ok(alice.change(corrected, pinned=False))["memory"]["pinned"]
    assert ok(agent.write("Is tall.", pinned=True), 200)["memory"] == {**plain, "pinned": True}
    assert agent.remember("Is left-handed.", pinned=True)["pinned"]


def test_a_keys_new_value_is_current(agent):
    seat = agent.remember("Aisle.", key="seat")
    agent.remember("Does not fly.", supersedes=[seat["id"]])
    again = agent.remember("Window.", key="seat", supersedes=[seat["id"]])
    assert (again["id"], again["superseded_by"]) == (seat["id"], None)


def test_an_mcp_client_sees_links_and_only_proposes_them(alice):
    _, second, third = chain(alice)

    async def use(client):
        asked = {"content": "The plan is D.", "supersedes": [third["id"]], "pinned": True}
        written = await client.call_tool("remember", asked)
        return written, await client.call_tool("recall", {"query": "plan"})

    written, recalled = over_mcp(alice, use)
    assert written.structured_content["outcome"] == "review"
    assert recalled.content[0].text.count("replaced by") == 2
    assert f"replaced by {second['id']}" in recalled.content[0].text
