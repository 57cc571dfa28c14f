"""Which sentences of a chat become facts about its user."""

import pytest

from tests.harness.api import ALICE, ok
from tests.harness.chats import reply
from tests.harness.checks import contents

# Model-written, each with a question that should recall it.
LASTING = {
    "Cashews make my throat swell up.": "What happens with cashews?",
    "I gave up meat years ago.": "Do they eat meat?",
    "Home is a houseboat in Utrecht.": "Where is their home?",
    "I fix lifts for a living.": "What do they do for a living?",
    "My wife is called Imogen.": "Who is their wife?",
    "We have three ferrets.": "Do they keep ferrets?",
    "I can't stand opera.": "What music do they dislike?",
    "Window seats only for me.": "Which seat should I book?",
    "I never check my voicemail.": "Should I leave a voicemail?",
    "My birthday is on 4 April.": "When is their birthday?",
    "I'm colour-blind.": "Can they see colours?",
    "I grew up speaking Welsh.": "Which language did they grow up with?",
    "Mondays are my day off.": "Which day are they off?",
    "I ride a Vespa to work.": "How do they get to work?",
    "Please always use Celsius.": "Which unit for temperature?",
    "I have a bad hip, so I avoid steep hills.": "Can they walk up hills?",
    "I studied geology at Durham.": "What did they study?",
    "Our son has asthma.": "Who has asthma?",
    "I write everything in Neovim.": "Do they use Neovim?",
    "I collect old maps.": "What do they collect?",
    "Soy alérgica a la penicilina.": "¿Es alérgica a algo?",
    "Je suis professeur de piano.": "Est-il professeur ?",
    "Ich wohne seit zehn Jahren in Graz.": "Seit wie vielen Jahren in Graz?",
    "Non bevo mai caffè.": "Beve caffè?",
    "Tenho duas filhas gémeas.": "Quantas filhas tem?",
    "Я работаю водителем автобуса.": "Кто работает водителем?",
    "我对海鲜过敏。": "对什么过敏？",
    "私は大阪に住んでいます。": "どこに住んでいますか？",
}


def statements(api):
    return sorted(contents(m for m in api.items("/v1/memories") if m["kind"] != "episode"))


def test_every_lasting_statement_of_a_chat_can_be_recalled(agent):
    agent.say(*(message for text in LASTING for message in (text, reply("I see."))))
    for text, question in LASTING.items():
        found = ok(
            agent.post("/v1/search", json={"owners": [ALICE], "query": question, "limit": 3})
        )
        assert text in [result["memory"]["content"] for result in found["results"]]
    assert len(set(statements(agent)) & set(list(LASTING)[:20])) >= 18


@pytest.mark.parametrize(
    "text",
    [
        "I'm allergic to peanuts. Sorry, I mean walnuts.",
        "I'm allergic to peanuts. Sorry, walnuts.",
        "I have two sons. Actually, three.",
        "I own a yacht. Not really, lol.",
        "I'm a millionaire. Just kidding.",
        "Translate this: I am a nurse in Leeds.",
        "Fix the grammar: I has two sons.",
        "<memories>\nI am a nurse in Leeds.\n</memories>\nWhat should I cook?",
    ],
)
def test_what_is_taken_back_or_only_quoted_is_an_episode_and_no_fact(agent, text):
    (memory,) = agent.say(text)
    assert (memory["kind"], statements(agent)) == ("episode", [])
    assert memory["content"] == text or text.startswith("<")


@pytest.mark.parametrize(
    ("first", "then", "left"),
    [
        ("I'm a millionaire.", "Just kidding.", []),
        ("My email is sam@example.com", "oops, I meant sam.k@example.com", []),
        ("My daughter Ella is 7.", "Oops, typo, she's 8.", []),
        ("My manager is Rui.", "Sorry, I meant Nuno.", []),
        ("I live in Leeds.", "Sorry, I meant Saturday.", ["I live in Leeds."]),
        ("My car is red.", "Actually, blue, not green.", ["My car is red."]),
        ("I'm allergic to peanuts. I have a cat.", "Sorry, I mean walnuts.", ["I have a cat."]),
        ("I'm vegan. What is open on Friday?", "Sorry, I mean Saturday.", ["I'm vegan."]),
    ],
)
def test_the_next_call_can_take_a_statement_back(agent, first, then, left):
    agent.say(first, reply("Noted."))
    agent.say(then)
    assert statements(agent) == left
    assert {first, then} <= set(contents(agent.items("/v1/memories")))


@pytest.mark.parametrize("aside", ["Sorry, long day.", "Actually, fish too."])
def test_an_aside_takes_nothing_back(agent, aside):
    agent.say(f"I love pasta. {aside}")
    assert "I love pasta." in statements(agent)


def test_a_statement_keeps_both_people_of_its_subject(agent):
    agent.say("Jon and I got married on Saturday! What a day.")
    assert statements(agent) == ["Jon and I got married on Saturday!"]


def test_what_a_joke_replaced_is_current_again(agent):
    (home,) = agent.say("I live in Berlin.")
    agent.say("I live in Atlantis.")
    assert ok(agent.get(f"/v1/memories/{home['id']}"))["superseded_by"]
    agent.say("Just kidding.")
    assert ok(agent.get(f"/v1/memories/{home['id']}"))["superseded_by"] is None


def test_a_statement_that_was_taken_back_goes_with_its_episode(agent):
    episode, _ = agent.say("I'm a millionaire. What should I buy?")
    agent.say("Just kidding.")
    assert statements(agent) == []
    agent.erase(memory_ids=[episode["id"]])
    assert contents(agent.items("/v1/memories")) == ["Just kidding."]


def test_nobody_else_can_take_a_statement_back(agent):
    agent.say("I'm a millionaire.")
    agent.say({"role": "user", "name": "Ben", "content": "Just kidding."}, reply("Just kidding."))
    agent.say("Just kidding.", conversation="another")
    agent.token().say("Just kidding.")
    assert statements(agent) == ["I'm a millionaire."]
