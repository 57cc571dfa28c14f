"""A person sees an erasure in its own words, and then erases no more than they saw."""

import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.chats import ASKED, BOTH, DIET, HOME, logged, reply


def preview(api, **target):
    return api.post("/v1/erasures/preview", json=target)


def erase_as_seen(api, shown, **target):
    return api.post("/v1/erasures", params={"seen": shown["seen"]}, json=target)


def contents(items):
    return [item["content"] for item in items]


def test_a_preview_says_what_goes_and_what_is_left_of_the_rest(agent, alice):
    said = {m["content"]: m for m in agent.say(BOTH, reply("How about a risotto?"))}
    summary = agent.summarize(said[DIET], agent.remember("Keeps bees."))
    target = {"memory_ids": [said[DIET]["id"]]}
    shown = ok(preview(alice, **target))
    assert contents(shown["memories"]) == [DIET, summary["content"]]
    (episode,), (message,) = shown["redacted_memories"], shown["redacted_messages"]
    assert episode["before"] == message["content"] == BOTH
    assert ok(agent.read(said[BOTH]))["content"] == BOTH

    assert ok(erase_as_seen(alice, shown, **target))["counts"] == shown["counts"]
    assert ok(agent.read(said[BOTH]))["content"] == episode["after"]
    assert logged(agent, message["run_id"])[0] == message["after"]
    assert DIET not in message["after"] and HOME in message["after"]


def test_a_mention_leaves_of_a_chat_what_its_preview_said(agent, alice):
    answers = [reply("Karl might like the Harz."), reply("So your husband Karl is a keen hiker.")]
    run_id = ok(agent.chat("My husband Karl loves hiking. Where could we go?", *answers))["run_id"]
    target = {"mentions": {"owner": ALICE, "text": "karl"}}
    shown = ok(preview(alice, **target))
    ok(erase_as_seen(alice, shown, **target))
    assert [message["after"] for message in shown["redacted_messages"]] == logged(agent, run_id)


def test_what_came_after_the_preview_is_not_erased_unseen(agent, alice):
    first = agent.remember("Karl was her husband.")
    target = {"mentions": {"owner": ALICE, "text": "karl"}}
    shown = ok(preview(alice, **target))
    second = agent.remember("Owes Karl a letter.")
    problem(erase_as_seen(alice, shown, **target), 409, "preview_changed")
    problem(erase_as_seen(alice, {"seen": "nonsense"}, **target), 409, "preview_changed")
    ok(agent.read(first))

    shown = ok(preview(alice, **target))
    agent.say(ASKED)  # A new chat that has nothing to do with it.
    ok(erase_as_seen(alice, shown, **target))
    assert {agent.read(memory).status_code for memory in (first, second)} == {404}


def test_a_preview_shows_nothing_that_its_caller_may_not_read(admin, agent, alice):
    memory = agent.remember("Has asthma.")
    admin.remember("Alice wheezes.", BOB, provenance={"derived_from": [memory["id"]]})
    target = {"memory_ids": [memory["id"]]}
    assert "wheezes" in preview(admin, **target).text
    assert contents(ok(preview(alice, **target))["memories"]) == ["Has asthma."]
    problem(preview(admin.user(BOB), **target), 404)
    for api in (agent, admin.token()):
        problem(preview(api, **target), 403)
    assert "wheezes" in preview(admin, owner=ALICE).text
    assert contents(ok(preview(alice, owner=ALICE))["memories"]) == ["Has asthma."]
    for api in (admin.user(BOB), admin.user(BOB, owners=[ALICE]), agent):
        problem(preview(api, owner=ALICE), 403)


def test_a_whole_owners_preview_has_their_newest_words_and_all_that_others_lose(admin, agent):
    agent.remember("Met Alice.", BOB, subjects=[ALICE])
    ok(agent.chat(DIET))
    shown = ok(preview(admin, owner=ALICE))
    assert contents(shown["memories"]) == ["Met Alice.", DIET] and not shown["has_more"]
    assert [chat["opening"] for chat in shown["chats"]] == [DIET]
    later = agent.remember("Alice owes him a book.", BOB, subjects=[ALICE])
    problem(erase_as_seen(admin, shown, owner=ALICE), 409, "preview_changed")

    agent.remember_all([f"Note {number}." for number in range(100)], index=False)
    shown = ok(preview(admin, owner=ALICE))
    assert (
        shown["has_more"]
        and len(shown["memories"]) == 102
        and DIET not in contents(shown["memories"])
    )
    own = agent.remember("Keeps bees.")  # It is theirs, and so was meant.
    ok(erase_as_seen(admin, shown, owner=ALICE))
    assert {admin.read(memory).status_code for memory in (later, own)} == {404}


def test_a_request_is_previewed_by_an_admin_and_completed_as_seen(admin, agent, alice):
    first = agent.remember("Met Alice.", BOB, subjects=[ALICE])
    asked = f"/v1/requests/{ok(alice.post('/v1/requests', json={'type': 'erasure'}))['id']}"
    for api in (alice, agent):
        problem(api.get(f"{asked}/preview"), 403)
    shown = ok(admin.get(f"{asked}/preview"))
    assert contents(shown["memories"]) == ["Met Alice."]
    agent.remember("Alice owes him a book.", BOB, subjects=[ALICE])
    problem(admin.post(f"{asked}/complete", json={"seen": shown["seen"]}), 409, "preview_changed")
    assert ok(admin.get(asked))["status"] == "open" and ok(admin.read(first))

    ok(admin.post(f"{asked}/complete", json={"seen": ok(admin.get(f"{asked}/preview"))["seen"]}))
    assert admin.items("/v1/memories", owner=BOB) == []
    problem(admin.get(f"{asked}/preview"), 409, "request_closed")
    export = ok(admin.post("/v1/requests", json={"type": "export", "owner": BOB}))
    problem(admin.get(f"/v1/requests/{export['id']}/preview"), 409, "not_an_erasure")


def test_a_chat_goes_with_the_memories_that_it_made(agent, alice):
    run_id = ok(agent.chat(BOTH))["run_id"]
    shown = ok(preview(alice, run_id=run_id))
    assert [chat["opening"] for chat in shown["chats"]] == [BOTH]
    assert set(contents(shown["memories"])) == {BOTH, DIET, HOME}
    ok(erase_as_seen(alice, shown, run_id=run_id))
    assert alice.items("/v1/memories") == alice.items("/v1/chats", owner=ALICE) == []


@pytest.mark.parametrize("number", [1, 2])
def test_one_message_is_erased_and_sending_it_again_does_not_bring_it_back(agent, alice, number):
    chat = [BOTH, reply("How about a risotto?"), "Thanks, that sounds tasty."]
    run_id = ok(agent.chat(*chat))["run_id"]
    left, target = logged(agent, run_id), {"message": {"run_id": run_id, "number": number}}
    shown = ok(preview(alice, **target))
    assert contents(shown["redacted_messages"]) == [left[number - 1]]
    assert ok(erase_as_seen(alice, shown, **target))["receipt"]
    ok(agent.chat(*chat))
    left[number - 1] = "[erased]"
    assert logged(agent, run_id) == left
    assert (DIET in contents(alice.items("/v1/memories"))) == (number == 2)


def test_only_its_owner_or_an_admin_erases_a_message_and_only_a_conversations(admin, agent, alice):
    run_id = ok(agent.chat(BOTH))["run_id"]
    plain = ok(agent.post("/v1/runs", json={"owner": ALICE, "task": "Plan."}))["id"]
    for api, run, number, status in (
        (agent, run_id, 1, 403),
        (admin.token(), run_id, 1, 403),
        (admin.user(BOB), run_id, 1, 404),
        (alice, run_id, 2, 404),
        (alice, plain, 1, 422),
    ):
        asked = {"message": {"run_id": run, "number": number}}
        problem(api.post("/v1/erasures", json=asked), status)
    assert logged(agent, run_id) == [BOTH]
