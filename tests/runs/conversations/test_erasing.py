"""Erasure, correction, holds, retention and export reach a message's episode and its statements."""

import json

import pytest

from memory_api.core.ids import Ref
from memory_api.runs.promotion import episodes
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.chats import ASKED, BOTH, DIET, HOME, logged, part_of, reply
from tests.harness.checks import contents, history, ids, interrupt, rows_of
from tests.harness.everywhere import places_with
from tests.harness.retention import hold, sweep

RESTATED, OTHER = "Your home is in Berlin, as you told me.", "Shall we look at some recipes?"


def listed(api, owner=ALICE):
    return sorted(contents(api.items("/v1/memories", owner=owner)))


def index_of(service, memory):
    statement = "SELECT vector::text, terms FROM chunks WHERE space = %s AND record_id = %s"
    return {part for row in service.sql(statement, Ref.parse(memory["id"], "mem")) for part in row}


@pytest.mark.slow
def test_an_erased_statement_leaves_its_episode_and_the_others_stay(service, admin, agent, alice):
    episode, diet, home = agent.say(BOTH)
    episode = ok(agent.change(episode, tags=["dinner"]))["memory"]
    before = index_of(service, episode)
    agent.erase(memory_ids=[home["id"]])
    left = f"{DIET} [erased] {ASKED}"
    assert contents(history(agent, episode)) == [left, left]
    assert ok(agent.read(diet))["content"] == DIET
    assert logged(agent, episode["provenance"]["run_id"]) == [left]
    assert len(index_of(service, episode) - before) == len(index_of(service, episode)) == 2
    assert places_with("berlin", admin, alice) == []


def test_an_erased_episode_takes_its_statements_whichever_message_they_cite(admin, agent):
    (home,) = agent.say(HOME, conversation="earlier")
    stays = [
        *agent.say({**runs.said(DIET), "name": "Ben"}, "I live in Berlin with my sister."),
        *agent.say(HOME, owner=BOB),
    ]
    episode, diet, again = agent.say({**runs.said(BOTH), "name": "Ann"})
    assert again["id"] == home["id"]
    assert agent.erase(memory_ids=[episode["id"]], dry_run=True)["counts"]["memories"] == 3
    assert agent.erase(memory_ids=[episode["id"]])["counts"]["memories"] == 3
    for memory in (episode, diet, home):
        problem(admin.read(memory), 404)
    assert [ok(admin.read(memory))["content"] for memory in stays] == contents(stays)


def test_a_chat_that_is_titled_with_erased_words_loses_them_from_its_statements(admin, agent):
    titled = {"conversation": HOME, "metadata": {"title": HOME}}
    (home,), (diet,) = agent.say(HOME, **titled), agent.say(DIET, **titled)
    assert admin.erase(memory_ids=[home["id"]])["counts"]["memories_redacted"] == 1
    left = ok(admin.read(diet))
    assert left["content"] == DIET
    assert (left["metadata"], left["provenance"]["episode"]) == ({"title": "[erased]"}, "[erased]")


def test_an_agent_reaches_a_closed_memory_only_through_its_own_message(admin, agent):
    closed = {"sensitivity": "restricted"}
    admin.say(HOME, conversation="private", **closed)
    episode, _, _ = agent.say(BOTH)
    agent.erase(memory_ids=[episode["id"]])
    assert listed(admin) == [HOME]

    episode, diet = agent.say(f"{DIET} {ASKED}", conversation="later")
    ok(admin.change(episode, **closed))
    agent.erase(memory_ids=[diet["id"]])
    assert listed(admin) == [HOME, f"[erased] {ASKED}"]


def test_a_corrected_statement_loses_only_its_past_with_its_episode(agent):
    episode, _, home = agent.say(BOTH)
    ok(agent.change(home, content="I live in Lisbon."))
    agent.erase(memory_ids=[episode["id"]])
    assert listed(agent) == contents(history(agent, home)) == ["I live in Lisbon."]


def test_erasing_what_the_assistant_repeated_spares_the_statement(agent):
    _, echo = agent.say(HOME, reply(f"{HOME} {OTHER}"), assistant=True)
    agent.erase(memory_ids=[echo["id"]])
    assert listed(agent) == [HOME]


def test_a_tokens_deletion_withdraws_both_and_they_return_together(agent, alice):
    made = agent.say(BOTH)
    assert sorted(agent.token().erase(memory_ids=ids(made[:1]))["withdrawn"]) == sorted(ids(made))
    ok(alice.post(f"/v1/memories/{made[0]['id']}/approve", json={}))
    assert listed(agent) == sorted(contents(made))


def test_a_corrected_statement_supersedes_each_episode_that_said_it(service, agent):
    first, diet, home = agent.say(BOTH)
    second, _ = agent.say(f"{HOME} Is it raining?")
    home = ok(agent.change(home, content="I live in Berlin"))["memory"]
    assert part_of(service, home) and ok(agent.read(first))["superseded_by"] is None
    ok(agent.change(home, content="I live in Berlin, Ohio."))
    links = [ok(agent.read(memory))["superseded_by"] for memory in (first, second, diet, home)]
    assert links == [home["id"], home["id"], None, None] and part_of(service, home) is None
    assert agent.search("Where do I live?")[0]["id"] == home["id"]


def test_a_corrected_episode_supersedes_the_statements_that_it_no_longer_has(service, agent):
    episode, diet, home = agent.say(BOTH)
    ok(agent.change(episode, content=f"{DIET} I live in Berlin, Ohio. {ASKED}"))
    links = [ok(agent.read(memory))["superseded_by"] for memory in (episode, diet, home)]
    assert links == [None, None, episode["id"]]
    assert part_of(service, diet) and part_of(service, home) is None


def test_a_tokens_correction_supersedes_only_once_it_is_approved(agent, alice):
    episode, _, home = agent.say(BOTH)
    ok(agent.token().change(home, content="I live in Lisbon."), 202)
    assert ok(agent.read(episode))["superseded_by"] is None
    ok(alice.post(f"/v1/memories/{home['id']}/approve", json={}))
    assert ok(agent.read(episode))["superseded_by"] == home["id"]


@pytest.mark.slow
def test_a_purging_correction_of_either_redacts_the_other(admin, agent, alice):
    episode, diet, home = agent.say(BOTH)
    ok(alice.change(home, content="I live in Lisbon.", purge_history=True))
    assert ok(agent.read(episode))["content"] == f"{DIET} [erased] {ASKED}"
    ok(alice.change(episode, content=f"I eat everything. {ASKED}", purge_history=True))
    assert ok(agent.read(diet))["content"] == "[erased]"
    assert ok(agent.read(home))["content"] == "I live in Lisbon."
    assert places_with("berlin", admin, alice) == places_with("vegetarian", admin, alice) == []


def test_an_erasure_finds_restatements_of_its_own_memories_in_the_run_and_episodes(agent):
    _, home, _ = made = agent.say("Hello?", HOME, reply("Noted."), assistant=True)
    (answer,) = agent.say(reply(f"{RESTATED} {OTHER}"), assistant=True)
    shown = runs.context(agent, query="recipes", filter={"kinds": ["episode"]})
    assert RESTATED in shown["text"]
    assert agent.erase(memory_ids=[home["id"]])["counts"]["episodes_redacted"] == 1
    assert logged(agent, home["provenance"]["run_id"])[-1] == f"[erased] {OTHER}"
    assert listed(agent) == sorted(["Hello?", made[2]["content"], f"[erased] {OTHER}"])
    assert answer["id"] in ids(agent.search("recipes"))
    problem(agent.get(f"/v1/contexts/{shown['id']}"), 404)


def test_it_has_read_the_contexts_that_its_principal_got_for_its_owner(admin, agent):
    fact, other = agent.remember(HOME, "team:sales"), admin.agent("agent:other")
    for key, owners in ((agent, [ALICE, "team:sales"]), (other, ["team:sales"])):
        assert HOME in runs.context(key, owners=owners, query="Where do I live?")["text"]
    chats = {
        "reader": ok(agent.chat(reply(RESTATED))),
        "another owner": ok(agent.chat(reply(RESTATED), owner=BOB)),
        "another principal": ok(other.chat(reply(RESTATED), conversation="theirs")),
    }
    admin.erase(memory_ids=[fact["id"]])
    kept = {name: logged(admin, added["run_id"]) for name, added in chats.items()}
    assert kept == {name: ["[erased]" if name == "reader" else RESTATED] for name in chats}


@pytest.mark.parametrize("has_run", [False, True])
def test_a_reply_loses_what_was_erased_since_its_context(admin, agent, has_run):
    fact, other = agent.remember(HOME), admin.agent("agent:other")
    if has_run:
        agent.say("Hello?")
    runs.context(agent, query="Where do I live?")
    admin.erase(memory_ids=[fact["id"]])
    assert logged(other, ok(other.chat(reply(RESTATED), conversation="b"))["run_id"]) == [RESTATED]

    added = ok(agent.chat(reply(f"{RESTATED} {OTHER}"), reply(f"{HOME} Noted."), assistant=True))
    assert logged(agent, added["run_id"])[-2:] == [f"[erased] {OTHER}", "[erased] Noted."]
    assert "Berlin" not in json.dumps(added)
    # The run stays guarded, its user is still heard, and a later conversation is not guarded.
    agent.say(reply("So your home is in Berlin."), HOME)
    assert logged(agent, added["run_id"])[-2:] == ["[erased]", HOME]
    assert logged(agent, ok(agent.chat(reply(RESTATED), conversation="c"))["run_id"]) == [RESTATED]


def test_the_rest_of_an_erased_context_still_counts_as_read(admin, agent):
    home, diet = agent.remember(HOME), agent.remember(DIET)
    runs.context(agent, query="Where can I eat?")
    admin.erase(memory_ids=[diet["id"]])
    added = ok(agent.chat(reply(RESTATED)))
    assert logged(agent, added["run_id"]) == [RESTATED]
    admin.erase(memory_ids=[home["id"]])
    assert logged(agent, added["run_id"]) == ["[erased]"]


@pytest.mark.parametrize("end", ["a day", "the owner's erasure"])
def test_a_guard_that_waits_for_no_call_is_destroyed_with_its_key(
    service, clock, admin, agent, end
):
    def keys():
        return service.sql("SELECT key_id FROM guards WHERE tenant_id = %s", [admin.tenant.id])

    fact = agent.remember(HOME)
    runs.context(agent, query="Where do I live?")
    admin.erase(memory_ids=[fact["id"]])
    (key,) = keys()
    if end == "a day":
        for _ in range(2):
            clock.advance(hours=12, seconds=1)
            sweep(service, admin)
    else:
        agent.say("Hello?")
        admin.erase(owner=ALICE)
    assert (
        keys() == service.sql("SELECT 1 FROM memsteward_keys.record_keys WHERE id = %s", key) == []
    )


def test_an_export_says_which_episode_a_statement_is_part_of(admin, agent, alice):
    episode, diet, home = agent.say(BOTH)
    (moved,) = agent.say("I moved to Lisbon.")
    ok(agent.change(diet, pinned=True))
    for key in (admin, alice):
        lines = map(json.loads, key.get("/v1/export", params={"owner": ALICE}).text.splitlines())
        assert {
            line["id"]: (line.get("part_of"), line["superseded_by"], line["pinned"])
            for line in lines
            if line["type"] == "memory"
        } == {
            episode["id"]: (None, None, False),
            diet["id"]: (episode["id"], None, True),
            home["id"]: (episode["id"], moved["id"], False),
            moved["id"]: (None, None, False),
        }


def test_a_later_run_has_read_the_memories_of_the_earlier_ones(agent):
    (home,) = agent.say(HOME)
    ok(agent.delete(f"/v1/runs/{home['provenance']['run_id']}"), 204)
    run_id = ok(agent.chat(reply(RESTATED)))["run_id"]
    agent.erase(memory_ids=[home["id"]])
    assert logged(agent, run_id) == ["[erased]"]


def test_an_assistant_that_repeats_it_afterwards_is_redacted_and_a_user_is_heard(agent):
    (home,) = agent.say(HOME)
    agent.erase(memory_ids=[home["id"]])
    made = agent.say(reply(f"{RESTATED} {OTHER}"), reply(HOME), HOME, assistant=True)
    assert contents(made) == [f"[erased] {OTHER}", HOME]
    assert logged(agent, home["provenance"]["run_id"])[1:3] == [f"[erased] {OTHER}", "[erased]"]


def test_an_erasure_during_a_call_reaches_its_messages(agent, monkeypatch):
    (home,) = agent.say(HOME)
    interrupt(monkeypatch, episodes, "pick", lambda: agent.erase(memory_ids=[home["id"]]))
    made = agent.say(reply(f"{HOME} {OTHER}"), assistant=True)
    assert contents(made) == [f"[erased] {OTHER}"]
    assert logged(agent, home["provenance"]["run_id"]) == ["[erased]", f"[erased] {OTHER}"]


def test_a_hold_keeps_all_of_it_until_its_release(service, admin, agent):
    agent.say(BOTH, timezone="Europe/Berlin")
    runs.context(agent, query="dinner")
    release = hold(admin)
    assert admin.erase(owner=ALICE)["status"] == "held"
    assert agent.say(BOTH) == listed(agent) == []
    assert admin.get("/v1/export", params={"owner": ALICE, "held": True}).text.count(BOTH) >= 2
    release()
    sweep(service, admin)
    assert rows_of(service, admin, ALICE) == {"holds": 1}


def test_the_chat_policy_lets_episodes_go_and_keeps_statements(service, admin, agent, clock):
    agent.say(BOTH)
    clock.advance(days=89)
    sweep(service, admin)
    ok(admin.put("/v1/policies/retention?confirm=true", json={"shipped": "chat"}))
    assert listed(agent) == sorted([BOTH, DIET, HOME])
    clock.advance(days=2)
    sweep(service, admin)
    assert listed(agent) == sorted([DIET, HOME]) and HOME in contents(agent.search("my city"))
    problem(admin.put("/v1/policies/retention", json={"shipped": "../default"}), 422)


def test_a_users_export_has_the_memories_the_chat_and_the_time_zone(agent, alice):
    agent.say(BOTH, reply(OTHER), timezone="Europe/Berlin")
    text = alice.get("/v1/export", params={"owner": ALICE}).text
    lines = [json.loads(line) for line in text.splitlines()]
    assert contents(line for line in lines if line["type"] == "memory") == [BOTH, DIET, HOME]
    assert OTHER in text and {"type": "timezone", "name": "Europe/Berlin"} in lines


@pytest.mark.parametrize("first_by_id", [False, True])
@pytest.mark.parametrize("who", ["admin", "alice"])
def test_a_late_turn_does_not_bring_back_an_erased_owner(request, admin, agent, who, first_by_id):
    (fact,) = agent.say(HOME)
    prompt = runs.said(runs.context(agent, query="Where do I live?")["text"], "system")
    if first_by_id:
        admin.erase(memory_ids=[fact["id"]])
    request.getfixturevalue(who).erase(owner=ALICE)
    added = ok(agent.chat(prompt, ASKED, reply(f"{RESTATED} {OTHER}"), assistant=True))
    assert "Berlin" not in admin.get("/v1/export", params={"owner": ALICE}).text
    assert logged(agent, added["run_id"])[1:] == [ASKED, f"[erased] {OTHER}"]
    assert contents(agent.say(HOME, conversation="afresh")) == [HOME]


def test_an_erased_owner_whose_turns_had_all_come_leaves_no_guard(service, admin, agent):
    agent.say(HOME)
    runs.context(agent, query="Where do I live?")
    agent.say(ASKED, reply(RESTATED))
    admin.erase(owner=ALICE)
    assert service.sql("SELECT 1 FROM guards WHERE tenant_id = %s", [admin.tenant.id]) == []


def test_a_late_reply_loses_a_mention_in_a_chat_that_never_had_it(admin, agent):
    earlier = ok(agent.chat(ASKED, conversation="earlier"))["run_id"]
    agent.remember("Isa owes me money.")
    runs.context(agent, query="Who owes me money?")
    admin.erase(mentions={"owner": ALICE, "text": "Isa"})
    late = {"role": "tool", "tool_call_id": "1", "content": "This is a list: ISA, Isabel"}
    fresh = ok(agent.chat(late, conversation="new"))["run_id"]
    admin.agent("agent:other").say(late, "Isa is my cat.", conversation="earlier")
    left = "This is a list: [erased], Isabel"
    assert logged(agent, fresh) == [left]
    assert logged(admin, earlier) == [ASKED, left, "Isa is my cat."]


def test_a_correction_takes_the_old_words_from_all_that_its_chat_described(admin, agent, alice):
    described = {"metadata": {"city": "Berlin", "app": "web"}}
    home = next(m for m in agent.say(BOTH, **described) if m["content"] == HOME)
    agent.say("I have two cats.", **described)
    correction = {"type": "correction", "memory_id": home["id"], "content": "I live in Porto."}
    ok(alice.post("/v1/requests", json=correction))
    assert "Berlin" not in admin.get("/v1/export", params={"owner": ALICE}).text
    left = alice.items("/v1/memories", owner=ALICE)
    assert [m["metadata"] for m in left] == [{"city": "[erased]", "app": "web"}] * 4


def test_a_context_hides_withdrawn_words_that_its_run_still_has(admin, agent, alice):
    added = ok(agent.chat(HOME, reply(f"Noted: {HOME}"), ASKED))
    run, home = {"id": added["run_id"]}, added["results"][0]["memory"]
    ok(agent.token().delete(f"/v1/memories/{home['id']}"), 202)
    agent.say(reply(f"Late: {HOME}"))
    shown = runs.context(agent, run)["text"]
    assert "Berlin" not in shown and ASKED in shown
    assert logged(admin, run["id"])[0] == HOME
    agent.say(f"Really. {HOME}", episodes=False)
    assert f"Really. {HOME}" in runs.context(agent, run)["text"]
    ok(alice.post(f"/v1/memories/{home['id']}/approve"))
    assert f"Noted: {HOME}" in runs.context(agent, run)["text"]
