"""What one call to /v1/conversations keeps, and who may make it."""

from datetime import datetime, timedelta

import pytest

from memory_api.core.ids import Ref
from memory_api.governance.identity.authentication import authenticate
from memory_api.runs.conversations import service as conversations
from memory_api.runs.conversations.schemas import MOST_MESSAGES, ConversationRequest
from memory_api.store import queries
from memory_api.store.caller import Caller
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.chats import ASKED, BOTH, DIET, HOME, logged, part_of, reply
from tests.harness.checks import at_once, contents, ids, rows_of
from tests.harness.retention import count, sweep


def test_a_message_becomes_an_episode_and_its_lasting_sentence_a_statement(service, agent):
    added = ok(agent.chat(reply("Hello!"), f"{DIET} {ASKED}", reply("A risotto?")), 200)
    episode, statement = (result["memory"] for result in added["results"])
    assert added["withdrawn"] == []
    assert (episode["kind"], episode["content"]) == ("episode", f"{DIET} {ASKED}")
    assert statement["kind"] in ("fact", "preference") and statement["content"] == DIET
    cited = {"episode": "chat-7", "run_id": added["run_id"], "message": 2, "speaker": "user"}
    for memory in (episode, statement):
        assert memory["status"] == "active"
        assert memory["provenance"].items() >= {**cited, "source": "user"}.items()
    assert part_of(service, statement) == Ref.parse(episode["id"], "mem").id
    assert part_of(service, episode) is None
    assert logged(agent, added["run_id"]) == ["Hello!", f"{DIET} {ASKED}", "A risotto?"]


def test_a_message_that_is_only_a_statement_makes_one_memory(service, agent):
    (statement,) = agent.say(HOME)
    assert statement["kind"] == "fact" and part_of(service, statement) is None


def test_any_language_is_kept_word_for_word(agent):
    said = ["  明日は何を食べようかな？\n", "¿Qué hora es?", "👍"]
    assert contents(agent.say(*said)) == said


def test_a_statement_said_again_is_a_duplicate_but_not_from_another_speaker(agent):
    (first,) = agent.say({"role": "user", "name": "Ann", "content": HOME})
    again, other = (
        ok(agent.chat({"role": "user", "name": name, "content": HOME}, conversation=name))
        for name in ("Ann", "Ben")
    )
    assert [(r["outcome"], r["memory"]["id"]) for r in again["results"]] == [
        ("duplicate", first["id"])
    ]
    assert other["results"][0]["memory"]["provenance"]["speaker"] == "Ben"
    twice = ok(agent.chat(DIET, reply("Noted."), f"{DIET} {ASKED}"))["results"]
    assert [result["outcome"] for result in twice] == ["stored", "stored", "duplicate"]


def test_pasted_context_and_tool_results_are_not_the_users_words(agent):
    agent.remember("Keeps bees on the roof.")
    pasted = runs.context(agent, query="bees")["text"]
    result = {"type": "tool_result", "tool_use_id": "1", "content": "I live in Oslo."}
    said = agent.say(f"{pasted}\n{ASKED}", {"role": "user", "content": [result]}, pasted)
    assert contents(said) == [ASKED]


def test_options_reach_every_memory(agent):
    given = {"tags": ["support"], "metadata": {"app": 1}, "sensitivity": "personal"}
    given |= {"readers": ["agent:helper"], "observed_at": "2026-03-04T07:30:00Z"}
    made = agent.say(BOTH, **given)
    assert len(made) == 3 and all(memory.items() >= given.items() for memory in made)


def test_without_episodes_only_statements_are_kept(service, agent):
    made = agent.say(BOTH, ASKED, episodes=False)
    assert contents(made) == [DIET, HOME] and part_of(service, made[0]) is None


def test_the_latest_time_zone_is_the_owners(service, admin, agent):
    def zones():
        with service.services.transaction(Caller.service(admin.tenant)) as tx:
            return list(queries.owners.timezones(tx, [tx.keys.space_id(ALICE)])().values())

    agent.say(ASKED, timezone="Europe/Lisbon")
    agent.say("Thanks.", timezone="America/Los_Angeles", conversation="other")
    agent.say("Bye.")
    assert zones() == ["America/Los_Angeles"]
    for unknown in ("Mars/Olympus", "../etc/passwd", "+02:00"):
        assert problem(agent.chat(ASKED, timezone=unknown), 422)["errors"][0]["field"] == "timezone"
    admin.erase(owner=ALICE)
    assert zones() == []


def test_an_assistants_messages_are_kept_unreviewed_within_the_labels_of_what_it_read(agent):
    read = agent.remember("Keeps bees on the roof.", sensitivity="personal")
    runs.context(agent, query="bees")
    answers = [reply("Honey, perhaps."), reply("Keeps bees on the roof. Sweet."), reply(HOME)]
    asked, home, loose, quoting, echo = agent.say(ASKED, HOME, *answers, assistant=True)
    assert (asked["sensitivity"], home["sensitivity"]) == ("normal", "normal")
    for memory, sources in ((loose, []), (quoting, [read]), (echo, [home])):
        assert (memory["kind"], memory["status"]) == ("episode", "active")
        assert (memory["provenance"]["source"], memory["sensitivity"]) == ("model", "personal")
        assert memory["provenance"]["derived_from"] == ids(sources)


def test_an_assistants_message_is_as_closed_as_the_message_that_it_answers(agent):
    _, answer = agent.say("Can you write to ann@example.org?", reply("Done."), assistant=True)
    assert answer["sensitivity"] == "personal"


def test_a_user_who_quotes_a_closed_memory_does_not_open_it(agent):
    agent.remember("The merger closes in June.", readers=["agent:helper"])
    runs.context(agent, query="merger")
    quoting, *_, other = agent.say("Is this so? The merger closes in June.", ASKED)
    assert (quoting["readers"], other["readers"]) == (["agent:helper"], [])


def test_a_tokens_messages_are_a_models_and_do_not_stand_for_the_users(admin, agent):
    made = agent.token().say(BOTH)
    assert {(m["provenance"]["source"], m["trust"], m["status"]) for m in made} == {
        ("model", "unconfirmed", "active")
    }
    assert agent.say(HOME, conversation="own")[0]["provenance"]["source"] == "user"
    ok(admin.put("/v1/policies/write", json={"shipped": "strict"}))
    assert agent.token().say(ASKED)[0]["status"] == "pending"


def test_any_key_that_may_write_for_the_owner_may_add(admin, agent, alice):
    run_id = ok(agent.chat("One?"))["run_id"]
    other = admin.agent("agent:other")
    assert {ok(key.chat(f"{n}?"))["run_id"] for n, key in enumerate((other, alice))} == {run_id}
    assert logged(agent, run_id) == ["One?", "0?", "1?"]
    problem(other.get(f"/v1/runs/{run_id}"), 404)
    for key in (admin.user(BOB), agent.token(read_only=True), admin.agent(owners=[BOB])):
        problem(key.chat("Two?"), 403)
    assert ok(agent.chat("One?", owner=BOB))["run_id"] != run_id


def test_the_runs_maker_cannot_read_what_another_key_closed_to_it(admin, agent):
    run_id = ok(agent.chat("One?", readers=["agent:helper"]))["run_id"]
    other = admin.agent("agent:other")
    other.say("Two?", sensitivity="personal")
    assert logged(agent, run_id) == ["One?", "Two?"]
    other.say("Three?", readers=["agent:other"])
    problem(agent.get(f"/v1/runs/{run_id}/messages"), 404)
    assert ok(agent.chat("Four?"))["run_id"] == run_id and len(logged(admin, run_id)) == 4


def test_its_name_is_apart_from_external_ids(agent):
    before = runs.start(agent, external_id="chat-7")
    assert ok(agent.chat(ASKED))["run_id"] != before["id"]
    agent.say(ASKED, conversation="chat-8")
    runs.start(agent, external_id="chat-8")
    assert ids(agent.items("/v1/runs", external_id="chat-7")) == [before["id"]]


def test_first_calls_at_once_make_one_run_and_each_message_once(agent):
    said = ["One?", "One?", "Two?", "Three?"]
    calls = [lambda t=t: agent.chat({"role": "user", "content": t, "id": t}) for t in said]
    added = [ok(response) for response in at_once(*calls)]
    (run_id,) = {each["run_id"] for each in added}
    messages = logged(agent, run_id)
    assert sorted(messages) == sorted(set(said))
    for memory in agent.items("/v1/memories", owner=ALICE):
        assert messages[memory["provenance"]["message"] - 1] == memory["content"]


def test_the_run_takes_no_steps_and_promotes_nothing_twice(agent):
    run = {"id": ok(agent.chat(BOTH, episodes=False))["run_id"], "revision": 1}
    problem(runs.send_step(agent, run, messages=[runs.said("Hi")]), 409, "run_is_conversation")
    assert runs.finish(agent, run, episodes=True)["results"] == []
    assert agent.say(ASKED)[0]["provenance"]["run_id"] != run["id"]


def test_the_run_expires_30_days_after_its_last_message_and_the_chat_goes_on(
    service, admin, agent, clock
):
    first = agent.say(BOTH)
    clock.advance(days=20)
    run_id = ok(agent.chat(reply("Noted.")))["run_id"]
    run = ok(agent.get(f"/v1/runs/{run_id}"))
    last, end = (datetime.fromisoformat(run[name]) for name in ("updated_at", "expires_at"))
    assert end - last == timedelta(days=30) and run["updated_at"] > run["created_at"]
    clock.advance(days=31)
    sweep(service, admin)
    problem(agent.get(f"/v1/runs/{run_id}"), 404)
    assert [ok(agent.read(memory))["content"] for memory in first] == contents(first)

    (later,) = agent.say(BOTH, reply("Noted."), ASKED)
    assert later["provenance"]["message"] == 3
    page = ok(agent.get(f"/v1/runs/{later['provenance']['run_id']}/messages", params={"limit": 1}))
    assert page["items"] == [{"number": 3, "message": runs.said(ASKED)}]
    assert ASKED in runs.context(agent, {"id": later["provenance"]["run_id"]})["text"]


@pytest.mark.parametrize(
    ("bad", "status", "field"),
    [
        ({"role": "wizard", "content": "Hi"}, 422, "messages.1.role"),
        (7, 422, "messages.1"),
        (runs.said("long " * 110_000), 413, "messages.1.content"),
    ],
    ids=["role", "number", "too long"],
)
def test_a_bad_message_is_named_and_nothing_is_written(service, admin, agent, bad, status, field):
    assert problem(agent.chat(HOME, bad), status)["errors"][0]["field"] == field
    assert rows_of(service, admin, ALICE) == {} and not count(service, admin, "known_messages")
    assert contents(agent.say(HOME)) == [HOME]


def test_a_call_has_one_message_or_more_up_to_a_limit(agent):
    for messages in ([], ["Hi"] * (MOST_MESSAGES + 1)):
        assert problem(agent.chat(*messages), 422)["errors"][0]["field"] == "messages"


def test_a_retry_with_its_idempotency_key_gets_the_first_answer(agent):
    body = {"owner": ALICE, "conversation": "c", "messages": [runs.said(BOTH)]}
    first, again = (
        ok(agent.post("/v1/conversations", json=body, headers={"Idempotency-Key": "k"}))
        for _ in range(2)
    )
    assert first == again and len(first["results"]) == 3


def test_the_server_can_send_a_chat_with_its_own_source_origins_and_times(service, admin):
    message = {**runs.said(BOTH), "memsteward": {"origin": "chatgpt/abc"}}
    request = ConversationRequest(owner=ALICE, conversation="old", messages=[message])
    at = datetime.fromisoformat("2020-01-02T03:04:05Z")
    intake = conversations.Intake(source="import", is_live=False, times={0: at})
    added = conversations.add(
        service.services, authenticate(service.services, admin.key), request, intake
    )
    made = [result.memory for result in added.results]
    assert len(made) == 3 and {
        (m.provenance.source, m.provenance.origin, m.observed_at, m.status) for m in made
    } == {("import", "chatgpt/abc", at, "active")}


def test_any_run_is_promoted_with_episodes_and_each_message_once(service, agent):
    run = runs.step(agent, runs.start(agent), messages=[runs.said(BOTH), reply("Noted.")])
    diet, home = (result["memory"] for result in runs.promote(agent, run))
    results = ok(agent.post(runs.url(run, "promote"), json={"episodes": True}))["results"]
    assert [result["outcome"] for result in results] == ["stored", "duplicate", "duplicate"]
    episode = results[0]["memory"]
    assert (episode["kind"], episode["content"]) == ("episode", BOTH)
    assert part_of(service, diet) == part_of(service, home) == Ref.parse(episode["id"], "mem").id

    run = runs.step(agent, run, messages=[runs.said(ASKED)])
    finished = runs.finish(agent, run, promote=True, episodes=True)["results"]
    assert [r["memory"]["content"] for r in finished if r["outcome"] == "stored"] == [ASKED]
    both = {"episodes": True, "candidates": [{"message": 1}]}
    problem(agent.post(runs.url(run, "promote"), json=both), 422)
