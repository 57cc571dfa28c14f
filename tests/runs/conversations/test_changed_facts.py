"""Facts that change in a chat. The sentences are model-written."""

import pytest

from tests.harness.api import ALICE, ok
from tests.harness.checks import contents
from tests.harness.runs import said, start, step, url

BERLIN, LISBON = "I live in Berlin.", "I moved to Lisbon."
CHANGES = [
    (BERLIN, LISBON, "Where do I live?"),
    ("I work at Acme.", "I just started a new job at Globex.", "Where do I work?"),
    ("I'm a teacher.", "I'm a nurse now.", "What is my job?"),
    ("My name is Sam Reed.", "I changed my name to Sam Okafor.", "What is my name?"),
    ("I'm 34 years old.", "I just turned 35.", "How old am I?"),
    ("I'm single.", "I got married last month.", "Am I single?"),
    ("My phone number is 555-0134.", "My new number is 555-0199.", "What is my phone number?"),
    ("I drive a Honda Civic.", "I sold my car.", "What car do I drive?"),
    ("My favourite colour is blue.", "My favourite colour is green now.", "My favourite colour?"),
    ("I'm vegetarian.", "I'm not vegetarian any more.", "Am I vegetarian?"),
    ("I smoke.", "I quit smoking.", "Do I smoke?"),
]


def current(api):
    return contents(api.items("/v1/memories", owner=ALICE, superseded=False))


@pytest.mark.parametrize(("old", "new", "question"), CHANGES)
def test_the_new_fact_comes_first_until_the_old_is_said_again(agent, old, new, question):
    (first,) = agent.say(old, conversation="monday")
    (second,) = agent.say(new, conversation="tuesday")
    agent.say(old, conversation="monday")  # Only sent again.
    assert ok(agent.read(first))["superseded_by"] == second["id"]
    assert contents(agent.search(question)) == [new, old]
    (again,) = agent.say(old, conversation="friday")
    assert (again["id"], again["superseded_by"]) == (first["id"], None)
    assert again["observed_at"] > second["observed_at"]
    assert contents(agent.search(question))[0] == old


def test_a_statement_of_two_parts_is_superseded_only_when_both_have_changed(agent):
    both, job = "I work at a bakery and I live in Portland.", "I got a job at Globex."
    agent.say(both, "I'm moving to Lisbon next month.")
    agent.say(LISBON)
    assert set(current(agent)) == {both, LISBON}
    agent.say(job)
    assert set(current(agent)) == {LISBON, job}


def test_one_call_is_heard_in_order_and_each_speaker_apart(agent):
    bob = {"role": "user", "name": "Bob", "content": "I live in Oslo."}
    berlin, lisbon, oslo, _ = agent.say(BERLIN, LISBON, bob, BERLIN)
    assert [m["superseded_by"] for m in (berlin, lisbon, oslo)] == [None, berlin["id"], None]


def test_another_speakers_words_bring_nothing_back(agent):
    agent.say(BERLIN, LISBON)
    agent.say({"role": "user", "name": "Bob", "content": BERLIN}, conversation="other")
    mine = [m for m in agent.items("/v1/memories") if m["provenance"]["speaker"] == "user"]
    assert contents(m for m in mine if not m["superseded_by"]) == [LISBON]


def test_a_promotion_links_and_revives_but_not_when_it_is_repeated(agent):
    def promoted(*texts):
        run = start(agent)
        agent.search("Where do I live?", run_id=run["id"])
        run = step(agent, run, messages=list(map(said, texts)))
        ok(agent.post(url(run, "promote"), json={}))
        return run

    first = promoted(BERLIN)
    promoted(LISBON)
    ok(agent.post(url(first, "promote"), json={}))
    assert current(agent) == [LISBON]
    promoted(BERLIN)
    assert current(agent) == [BERLIN]
    promoted(LISBON, "I live in Paris now.", LISBON)
    assert current(agent) == [LISBON]
