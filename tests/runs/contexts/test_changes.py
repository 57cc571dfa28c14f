"""What a context and a profile show once a user has changed or corrected something."""

import pytest

from tests.harness.api import ALICE, ok
from tests.harness.chats import reply
from tests.harness.runs import context

BOTH = "I work at a bakery and I live in Portland."
SLIP, MEND = "I'm allergic to peanuts.", "Sorry, I mean walnuts."


def profile(api):
    return ok(api.get("/v1/profile", params={"owner": ALICE}))["text"]


@pytest.mark.parametrize("rest", ["", " Any tips for a night out?"])
def test_a_statement_is_marked_when_a_part_of_it_has_changed(agent, admin, rest):
    agent.say(BOTH + rest)
    agent.say({"role": "user", "name": "Bob", "content": "I moved to Oslo."})
    agent.token().say("I moved to Rome.")
    assert f"user: {BOTH}" in profile(agent)
    (move,) = agent.say("I moved to Denver.")
    assert f"user (partly replaced): {BOTH}" in profile(agent)
    assert f"user (partly replaced): {BOTH}" in context(agent, query="Where do I work?")["text"]
    admin.erase(memory_ids=[move["id"]])
    assert f"user: {BOTH}" in profile(agent)


@pytest.mark.parametrize("calls", [[f"{SLIP} {MEND}"], [SLIP, MEND]])
def test_a_corrected_allergy_reaches_the_profile_and_a_dinner_request(agent, calls):
    for text in calls:
        agent.say(text, reply("Noted."), assistant=True)
    agent.say(*(f"What goes with recipe {n} for dinner?" for n in range(20)), conversation="later")
    for text in (profile(agent), context(agent, query="Dinner ideas?", max_tokens=200)["text"]):
        assert text.index("[memory: needs") < text.index(SLIP) < text.index(MEND)


def test_a_corrected_fact_is_in_the_profile_until_a_statement_settles_it(agent):
    agent.say("My manager is Rui.")
    agent.say("Sorry, I meant Nuno.")
    assert "user: My manager is Rui.\nuser: Sorry, I meant Nuno." in profile(agent)
    agent.say("My new boss is Tom.")
    assert "Nuno" not in profile(agent)


def test_a_joke_or_a_corrected_question_stays_out_of_the_profile(agent):
    agent.say("I'm allergic to Mondays. Just kidding.")
    agent.say("I'm vegan. What is open on Friday?")
    agent.say("Sorry, I mean Saturday.")
    shown = profile(agent)
    assert "I'm vegan." in shown
    assert "day" not in shown


def test_one_days_statements_stand_in_the_order_said(agent):
    said = ["I love hiking.", "I prefer tea.", "I have a parrot called Lola."]
    agent.say(*said)
    text = context(agent, query="Suggest a toy for my parrot.")["text"]
    assert sorted(said, key=text.index) == said


def test_a_message_whose_words_were_all_erased_takes_no_line(agent, admin):
    _, *statements = agent.say("I live in Hull. I have a dog called Pip.")
    agent.say("I like tea.")
    admin.erase(memory_ids=[each["id"] for each in statements])
    text = context(agent, query="What do you know?")["text"]
    assert "I like tea." in text
    assert "[erased]" not in text
