import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import assert_gone, contents, derived_from, history, ids, path


@pytest.mark.parametrize(
    ("labels", "admitted", "refused"),
    [
        ({"readers": ["agent:a"]}, {"principal": "agent:a"}, {"principal": "agent:ab"}),
        ({"readers": ["care"]}, {"groups": ["x", "care"]}, {"groups": ["Care"]}),
        ({"purposes": ["care", "x"]}, {"purposes": ["care"]}, {"purposes": ["ads"]}),
        ({"purposes": ["care"]}, {"purposes": ["care"]}, {}),
        ({"sensitivity": "personal"}, {}, {"clearance": "normal"}),
        ({"sensitivity": "restricted"}, {"clearance": "restricted"}, {}),
        ({}, {"owners": [ALICE]}, {"owners": ["user:ali", BOB]}),
        ({}, {"owner_prefixes": ["user:"]}, {"owner_prefixes": ["team:", "%"]}),
        ({}, {}, {"owners": []}),
        ({}, {"role": "user", "owners": [ALICE]}, {"role": "user"}),
        (
            {"readers": ["care"]},
            {"role": "user", "owners": [ALICE], "groups": ["care"]},
            {"role": "user", "owners": [ALICE]},
        ),
    ],
)
def test_each_label_and_reach_admits_one_key_and_hides_from_another(
    admin, alice, labels, admitted, refused
):
    memory = alice.remember("Has asthma.", **labels)
    assert_gone(admin.agent(**refused), memory)
    for client in (admin.agent(**admitted), alice, admin):
        assert ok(client.read(memory)) == memory
        assert client.search("asthma") == client.items("/v1/memories") == [memory]


def test_an_owner_out_of_reach_is_forbidden_by_name(admin):
    for client in (admin.agent(owners=[ALICE]), admin.user()):
        problem(client.write("Likes tea.", BOB), 403)
        problem(client.get("/v1/memories", params={"owner": BOB}), 403)
        problem(client.post("/v1/search", json={"query": "tea", "owners": [ALICE, BOB]}), 403)
        problem(client.get("/v1/cache/k", params={"owner": BOB}), 403)
        ok(client.write("Likes tea.", ALICE))


def test_a_user_only_reads_elsewhere(admin):
    memory = admin.remember("Opens at nine.", "team:support")
    user = admin.user(owners=["team:support"])
    problem(user.write("Opens at ten.", "team:support"), 403)
    problem(user.change(memory, content="Opens at ten."), 403)
    problem(user.delete(path(memory)), 403)
    problem(user.post(path(memory, "confirm")), 403)
    problem(user.post("/v1/erasures", json={"owner": "team:support"}), 403)
    assert ok(user.read(memory)) == memory


def test_an_agent_named_as_an_owner_has_none_of_the_owners_rights(admin, alice):
    assert_gone(admin.agent(ALICE), alice.remember("Has asthma.", sensitivity="restricted"))


@pytest.mark.parametrize(
    "looser",
    [{"readers": []}, {"readers": ["care", "ads"]}, {"purposes": []}, {"sensitivity": "normal"}],
)
def test_only_the_owner_or_an_admin_loosens_labels(admin, alice, looser):
    agent = admin.agent(groups=["care"], purposes=["care"])
    tight = {"readers": ["care"], "purposes": ["care"], "sensitivity": "personal"}
    for key, governor in (("first", alice), ("second", admin)):
        memory = agent.remember("Has a cough.", key=key, **tight)
        problem(agent.change(memory, **looser), 403)
        problem(agent.write("Had a cough.", key=key, **looser), 403)
        assert ok(governor.change(memory, **looser))["memory"].items() >= looser.items()


def test_an_agent_may_write_or_tighten_beyond_what_it_can_read(agent, alice):
    written = agent.remember("Has asthma.", sensitivity="restricted")
    tightened = ok(agent.change(agent.remember("Has gout."), readers=["care"]))["memory"]
    for memory in (written, tightened):
        assert_gone(agent, memory)
        ok(alice.read(memory))


def test_the_current_labels_govern_history(agent, alice):
    first = alice.remember("Is well.")
    second = ok(alice.change(first, content="Is ill.", sensitivity="restricted"))["memory"]
    assert_gone(agent, first)
    ok(alice.change(second, sensitivity="normal"))
    assert contents(history(agent, first)) == ["Is ill.", "Is ill.", "Is well."]


def test_owner_names_are_never_patterns(admin):
    owners = ["a_b", "a-b", "%", "shop", "shop2", "Shop", "shop ", "é", "e\u0301", "*", "'"]
    memories = {owner: admin.remember("Opens at nine.", owner, key="hours") for owner in owners}
    assert len(set(ids(memories.values()))) == len(owners)
    for owner, memory in memories.items():
        assert admin.search("opens", owner) == [memory]
        assert admin.agent(owners=[owner]).items("/v1/memories") == [memory]
    assert admin.agent(owner_prefixes=["a_"]).items("/v1/memories") == [memories["a_b"]]
    for owner in ("%", "a_b", "shop"):
        assert admin.erase(owner=owner)["counts"]["memories"] == 1
        owners.remove(owner)
    assert {row["owner"] for row in admin.items("/v1/owners", limit=3)} == set(owners)


def test_neither_a_duplicate_nor_a_slot_tells_of_an_unreadable_memory(admin, agent):
    hidden = {"key": "health", "sensitivity": "restricted"}
    secret = admin.remember("Has asthma.", **hidden)
    for fields in (hidden, {"key": "health"}):
        written = ok(agent.write("Has asthma.", **fields), 201)["memory"]
        assert (written["id"] != secret["id"], written["revision"]) == (True, 1)
    assert ok(admin.read(secret)) == secret


def test_an_unreadable_id_is_answered_exactly_as_one_that_was_erased(admin, agent):
    secret, erased = admin.remember("Has gout.", sensitivity="restricted"), admin.remember("Hi.")
    ok(admin.delete(path(erased)))

    def answers(memory):
        named = {"memory_ids": [memory["id"]]}
        cached = {"owner": ALICE, "value": 1, "derived_from": [memory["id"]]}
        replies = (
            agent.read(memory),
            agent.write("So.", **derived_from(memory)),
            agent.post("/v1/summaries", json={"owner": ALICE, **named}),
            agent.post("/v1/erasures", json={**named, "dry_run": True}),
            agent.put("/v1/cache/k", json=cached),
        )
        return [problem(reply, 404) for reply in replies]

    assert answers(secret) == answers(erased)
