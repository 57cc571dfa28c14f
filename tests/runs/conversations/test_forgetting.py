from datetime import timedelta

import pytest

from memory_api.core.paging import PageRequest
from memory_api.erasure.service import ErasureFilter, list_erasures
from memory_api.runs.conversations import service as conversations
from memory_api.runs.conversations.schemas import ConversationRequest
from memory_api.runs.promotion.subjects import Subject, named_among
from memory_api.store.caller import Caller
from policies.forgetting.requests import PLACEHOLDER
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.chats import DIET, logged, reply
from tests.harness.retention import hold, retain, sweep

PAY, FORGET = "I earn 90k a year.", "Forget what I told you about my salary."
# Model-written. Each sentence is named by the subjects after it, and by no other.
NAMED = {
    PAY: ["my salary", "my income", "how much I earn"],
    "Salary: 90,000 euros": ["my salary", "my income", "how much I earn"],
    "My sister earns 60k.": ["my sister"],
    "What is the average salary of a nurse?": [],
    "I make a great risotto.": [],
    "I work at Acme as a nurse.": ["my job", "where I work", "Acme"],
    "I live at 12 Rose Street.": ["my address", "where I live"],
    "I live in Berlin.": ["where I live", "I live in Berlin"],
    "We've moved again, to Stockport.": ["where I live"],
    "I'm vegetarian.": ["my diet"],
    "I take 20 mg of citalopram.": ["my medication"],
    "We have twins.": ["my kids"],
    "I'm called Ada.": ["my name"],
    "I need to address this bug.": [],
    "My email address is ada@example.org.": ["my email address"],
    "I'm allergic to peanuts.": ["my allergies", "my peanut allergy"],
    "I'm allergic to shellfish.": ["my allergies"],
    "I have type 2 diabetes.": ["my health", "I'm diabetic"],
    "My brother lives in Rome.": [],
    "My dog is called Rex.": ["my dog", "my pets"],
    "I have a cat.": ["my pets"],
    "Which dog food is best?": [],
    "Your dog is lovely, and so is your job.": [],
    "I'm travelling to Japan in May.": ["my trip to Japan"],
    "Mi sueldo es de 3000 euros.": ["mi sueldo"],
}


def contents(api, owner=ALICE):
    listed = api.items("/v1/memories", owner=owner)
    return sorted(memory["content"] for memory in listed if memory["status"] == "active")


def withdrawn(alice, answer):
    return sorted(ok(alice.read({"id": id_}))["content"] for id_ in ok(answer)["withdrawn"])


def erasures(service, admin):
    caller = Caller.service(admin.tenant)
    return list_erasures(service.services, caller, PageRequest(), ErasureFilter()).items


def test_a_subject_names_its_own_sentences_and_no_others(embedder):
    subjects = [Subject(text) for text in {text for texts in NAMED.values() for text in texts}]
    for subject in subjects:
        subject.compare(embedder, NAMED)
    found = {said: {s.text for s in subjects if s.is_named_by(said)} for said in NAMED}
    assert found == {said: set(texts) for said, texts in NAMED.items()}
    said = ["My sister is ill.", "She has a tumour.", DIET, "It is easy."]
    assert named_among(said, [Subject("my sister")]) == said[:2]


def test_it_is_found_in_an_applications_note_and_an_assistants_reply(agent, alice):
    notes = ["Alice earns 90k a year.", "Alice's sister earns 60k."]
    agent.remember_all(notes)
    agent.say("Hello", reply("Your salary is fair."), reply("My salary is nil."), assistant=True)
    assert withdrawn(alice, agent.chat(FORGET)) == [notes[0], "Your salary is fair."]


def test_what_is_off_the_record_is_in_no_memory_and_not_in_the_run(agent):
    secret = {"type": "human", "content": f"{DIET} Don't remember this: I'm pregnant."}
    answer = ok(agent.chat(secret, reply("Good luck!"), "Off the record, I smoke.", assistant=True))
    assert (contents(agent), answer["withdrawn"]) == ([DIET], [])
    assert logged(agent, answer["run_id"]) == [f"{DIET} {PLACEHOLDER}", "Good luck!", PLACEHOLDER]


def test_forgetting_withdraws_what_it_names_once_and_the_owner_can_undo_it(agent, alice):
    agent.say(f"{DIET} {PAY}", conversation="earlier")
    agent.say(PAY, owner=BOB)
    answer = agent.chat(FORGET)
    assert withdrawn(alice, answer) == [PAY, f"{DIET} {PAY}"]
    assert (contents(agent), contents(agent, BOB)) == ([DIET], [PAY])
    assert logged(agent, ok(answer)["run_id"]) == [PLACEHOLDER]
    [pay] = [memory for memory in alice.items("/v1/reviews") if memory["content"] == PAY]
    assert "Its user asked" in pay["reasons"][-1]["detail"] and pay["expires_at"]

    assert ok(alice.post(f"/v1/memories/{pay['id']}/approve"))["expires_at"] is None
    assert ok(agent.chat(FORGET))["withdrawn"] == []
    assert contents(agent) == [PAY, DIET, f"{DIET} {PAY}"]


@pytest.mark.parametrize(
    ("then", "goes"),
    [
        ("Sorry, 41 Pine Street.", True),
        ("Oops, I meant 41.", True),
        ("Sorry, the line dropped.", False),
        ("Actually, is Pine Street safe at night?", False),
    ],
)
def test_a_correction_goes_with_what_it_corrects(agent, then, goes):
    other = ["The train leaves on Friday, right?", "Sorry, I meant Saturday."]
    for said in ("My address is 14 Pine Street.", then, *other, "Forget my address."):
        agent.say(said)
    assert contents(agent) == sorted(other if goes else [then, *other])


def test_it_reaches_what_came_before_it_in_the_same_call_and_nothing_after(agent, alice):
    later = "I earn 95k now."
    answer = agent.chat(PAY, DIET, f"My salary is low. {FORGET}", later)
    assert (withdrawn(alice, answer), contents(agent)) == ([PAY], [later, DIET])
    assert "90k" not in answer.text


def test_said_alone_it_withdraws_the_previous_message_of_the_same_speaker(agent, alice):
    ada, bo = ({"role": "user", "name": name} for name in ("Ada", "Bo"))
    agent.say({**ada, "content": DIET}, {**ada, "content": PAY}, reply("I see."))
    agent.say({**bo, "content": "I earn 50k a year."})
    assert withdrawn(alice, agent.chat({**ada, "content": "Don't store that."})) == [PAY]
    assert withdrawn(alice, agent.chat({**ada, "content": FORGET})) == []


def test_only_a_users_own_live_request_withdraws_and_only_within_the_key(service, admin, agent):
    agent.say(PAY)
    admin.remember("My salary goes up in May.", sensitivity="restricted")
    result = {"role": "user", "content": [{"type": "tool_result", "content": FORGET}]}
    idioms = ["Forget it", "Don't forget my umbrella", "I always forget my keys"]
    assert ok(agent.chat(reply(FORGET), result, *idioms))["withdrawn"] == []
    assert ok(agent.token().chat(FORGET, conversation="b"))["withdrawn"] == []
    old = ConversationRequest(owner=ALICE, conversation="c", messages=[runs.said("Forget my pay")])
    intake = conversations.Intake(is_live=False)
    assert not conversations.add(
        service.services, Caller.service(admin.tenant), old, intake
    ).withdrawn
    assert PAY in contents(admin)

    assert ok(agent.chat(FORGET))["withdrawn"]
    assert PAY not in contents(admin) and "My salary goes up in May." in contents(admin)


def test_it_is_erased_with_a_receipt_when_a_pending_memory_would_expire(
    service, clock, admin, agent
):
    asked = "How do I raise my salary?"
    agent.say(f"{DIET} {PAY}", f"I have a dog. {asked}")
    tokens = agent.remember("I live in Berlin.", provenance={"source": "user"})
    agent.token().erase(memory_ids=[tokens["id"]])
    assert len(ok(agent.chat(FORGET))["withdrawn"]) == 3
    clock.advance(days=29)
    sweep(service, admin)
    assert len(admin.items("/v1/reviews")) == 4

    clock.advance(days=2)
    sweep(service, admin)
    assert [memory["id"] for memory in admin.items("/v1/reviews")] == [tokens["id"]]
    assert contents(admin) == ["I have a dog.", DIET, f"{DIET} [erased]"]
    receipts = [erasure for erasure in erasures(service, admin) if erasure.receipt]
    assert sum(erasure.counts.memories for erasure in receipts) == 2


def test_it_is_erased_if_it_expires_first_and_so_does_not_return_in_runs(
    service, clock, admin, agent, alice
):
    soon = (clock() + timedelta(days=2)).isoformat()
    run = runs.step(agent, runs.start(agent), messages=[runs.said(f"{DIET} {PAY}")])
    alice.remember(PAY, expires_at=soon)
    quoting = alice.remember(f"{DIET} {PAY}", kind="episode")
    agent.say(FORGET)
    clock.advance(days=3)
    assert PAY not in str(agent.items(runs.url(run, "messages")))
    sweep(service, admin)
    (logged,) = agent.items(runs.url(run, "messages"))
    assert logged["message"]["content"] == f"{DIET} [erased]"
    assert ok(agent.get(f"/v1/memories/{quoting['id']}"))["content"] == f"{DIET} [erased]"
    assert any(erasure.receipt for erasure in erasures(service, admin))


def test_an_episode_that_expires_first_leaves_its_other_statements(service, clock, admin, agent):
    retain(admin, {"match": {"kinds": ["episode"]}, "max_age": "P2D"})
    asked = "How do I raise my salary?"
    run = {"id": ok(agent.chat(f"I have a dog. {asked}", f"{DIET} {PAY}", FORGET))["run_id"]}
    clock.advance(days=3)
    sweep(service, admin)
    assert sorted(contents(admin)) == ["I have a dog.", DIET]
    shown = str(agent.items(runs.url(run, "messages")))
    assert (asked in shown, PAY in shown, DIET in shown) == (False, False, True)
    (waiting,) = admin.items("/v1/reviews")
    assert ok(admin.post(f"/v1/memories/{waiting['id']}/approve"))["content"] == PAY


def test_a_hold_defers_that_erasure(service, clock, admin, agent):
    agent.say(PAY, FORGET)
    hold(admin)
    clock.advance(days=31)
    sweep(service, admin)
    assert {erasure.status for erasure in erasures(service, admin)} == {"withdrawn", "held"}


def test_too_many_requests_in_one_call_are_refused(agent):
    problem(agent.chat(*(f"Forget my visit {n}." for n in range(51))), 422)


@pytest.mark.parametrize("episodes", [False, True])
def test_a_promotion_leaves_out_what_is_off_the_record(agent, episodes):
    said = [DIET, "Off the record. I live in Berlin.", *[PAY, FORGET] * episodes]
    run = runs.step(agent, runs.start(agent), messages=[*map(runs.said, said)])
    ok(agent.post(runs.url(run, "promote"), json={"episodes": episodes}))
    assert contents(agent) == [DIET]


def test_a_conversations_run_hides_withdrawn_words_until_they_return(agent, admin):
    _, salary, _ = agent.say("I earn 90k a year. I like jazz.")
    agent.say("Forget what I told you about my salary.")
    run_id = salary["provenance"]["run_id"]

    def log(api):
        return str(api.items(f"/v1/runs/{run_id}/messages"))

    assert "[erased] I like jazz." in log(agent)
    assert "90k" in log(admin)
    assert "90k" not in ok(admin.post("/v1/context", json={"run_id": run_id}))["text"]
    ok(admin.post(f"/v1/memories/{salary['id']}/approve", json={}))
    assert "90k" in log(agent)
