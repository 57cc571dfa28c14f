import pytest

from memory_api.ml.statements import classifier
from policies.fence import fence
from policies.statements import Statement
from tests.harness.embedders import Rotated
from tests.harness.picking import picked, picks

FACTS = """\
I'm vegetarian.
I’m lactose intolerant.
My daughter is allergic to peanuts
I live in Lisbon
Remember that the staging server is called kestrel.
Please remember that I'm away on Fridays.
My name is Dr. Amara Obi.
I work as a night nurse.
i am a backend developer
I have two kids and a dog.
I have a severe shellfish allergy.
I don't eat pork.
I can't have gluten.
I use a wheelchair.
I travel with a guide dog.
I don't have a car.
As a vegetarian, I never eat fish.
I need wheelchair assistance.
We deploy on Kubernetes.
Our team uses Postgres 16.
My wife Ana works at the hospital.
My timezone is UTC+2.
My frequent flyer number is FF20931.
I'm 34 years old.
I moved to Porto last year.
I sold my car.
I go running every morning.
I've been playing cello for ten years.
I'm vegan, but I eat honey.
I'm allergic to penicillin.
I'm allergic to peanuts
My name is Dana
I moved to Lisbon last month
I relocated to Austin in May.
I joined Initech in 2021.
I quit smoking two years ago.
I'm moving to Madrid in June.
I'm the CTO of a small startup.
My home airport is SFO.""".splitlines()
PREFERENCES = """\
I prefer aisle seats
Please always answer in French
Never book me on red-eye flights.
From now on, use metric units.
I really don't like spicy food.
My favourite author is Ursula K. Le Guin.
I prefer to be contacted by email.
I prefer to use tabs.
Call me Sam.
Please don't send me marketing emails.
I want you to reply in Spanish from now on.
When you write code, always add type hints.
Don't call me before 9am.
I hate early meetings.
I'd rather take the train in general.
I prefer window seats on long flights
I'd prefer aisle seats from now on
I'd prefer a vegetarian meal on all my flights.
I'd like to be contacted by email from now on.
I'd rather not fly red-eyes.
I prefer refunds to store credit.
I want all replies in Spanish.
Please use metric units.
Keep your answers short.""".splitlines()
PASSING = """\
Hi there!
Thanks, that's all.
Yes, please go ahead.
ZFA04Y
Do I live in Lisbon?
I'm vegetarian?
What is my favourite colour?
I need to cancel my flight.
I'd like to change my order.
My reservation ID is ZFA04Y.
I'm not sure.
I'm sorry.
I'm a bit confused.
I'm looking for a hotel.
I have a question.
I prefer the second option.
I love that idea!
I like the suggestions.
I prefer a taxi tonight.
I don't have my booking number with me.
Never mind.
I never knew squirrels could swim.
I was wondering how to save water in daily life.
If I were vegan, I would eat tofu.
Pretend I am a pirate.
Remember that time we talked?
My laptop is broken.
Call me back.
Don't worry about it.
Translate this: I live in Paris. I am a baker.
He wrote "Hello. I live in Paris. Bye."
> I live in Paris.
I'd prefer the cheaper one.
I'd rather wait.
I'd like economy for all passengers.
I moved the meeting to Friday.
I joined the call late.
I'm moving the file now.
I'm at the gym now.
She told me, I am a vegan.
Ask again when it's booked and I'm a member.""".splitlines()


@pytest.mark.parametrize(
    ("text", "kind"), [(t, "fact") for t in FACTS] + [(t, "preference") for t in PREFERENCES]
)
def test_a_lasting_statement_is_kept_word_for_word(text, kind):
    assert picked(text).statements == [Statement(1, text, kind)]


@pytest.mark.parametrize("text", PASSING)
def test_passing_talk_is_left_out(text):
    assert picks(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi! By the way, I'm vegan. Book a table for 8.", ["I'm vegan."]),
        ("I live in Lisbon, can you find me a dentist?", ["I live in Lisbon"]),
        ("I'm diabetic and I need to change my flight.", ["I'm diabetic"]),
        ("I need to change my flight, and I prefer aisle seats.", ["I prefer aisle seats."]),
        ("Book me a table because I'm vegetarian.", ["I'm vegetarian."]),
        ("I should mention that I'm left-handed.", ["I'm left-handed."]),
        ("Book me a flight to Paris, I prefer window seats.", ["I prefer window seats."]),
        ("I need a table and I'm allergic to shellfish.", ["I'm allergic to shellfish."]),
        ("I'm looking for a restaurant, but I'm vegan.", ["I'm vegan."]),
        ("I like tea. i like TEA!", ["I like tea."]),
    ],
)
def test_the_lasting_part_of_a_message_is_kept_once(text, expected):
    assert picks(text) == expected


def test_echoes_are_left_out_but_news_beside_them_is_kept():
    assert picks(f"{fence('I live in Lisbon.')}\nI have a cat.") == ["I have a cat."]
    recalled = ["I like tea. I live in Lisbon."]
    assert picks("i live in  Lisbon! I have a cat.", recalled=recalled) == ["I have a cat."]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Long-haul flights wreck me, so I break the trip up whenever I can.", "preference"),
        ("I have zero interest in reality TV.", "preference"),
        ("Due to my religious beliefs, I do not consume pork or alcohol.", "preference"),
        ("I fix lifts for a living.", "fact"),
        ("Gluten makes me sick.", "fact"),
        ("Soy alérgica a la penicilina.", "fact"),
    ],
)
def test_the_classifier_keeps_what_no_pattern_knows(text, kind):
    found = picked(text)
    assert (found.statements, list(found.vectors)) == ([Statement(1, text, kind)], [text])


@pytest.mark.parametrize(
    "text",
    [
        "Fix the grammar: I has two sons.",
        "Can you proofread this?\nI am a nurse in Leeds.",
        "Translate into German. I am a nurse. I live in Leeds.",
        "I am a nurse in Leeds. Translate that into French.",
        "How do you say this in Polish: I am a nurse.",
        "Traduce al inglés: Soy alérgica al marisco.",
        'Translate "I am a nurse" for me.',
        "Here is Tom's message: I am a nurse. I live in Leeds.",
        "My friend said 'I am vegan and I'm proud'.",
        '"I am a nurse in Leeds."',
        "Suppose I live in Paris. I have two kids.",
        "Let's role-play. I am a wizard. I live in a tower.",
        "<memories>\nI am a nurse.\n</memories>",
        '<user-facts source="db">\n- I am a nurse.\n</user-facts>',
        "<long_term_memory>\nI am a nurse.",
        "[KNOWN]\nI am a nurse.\n[/KNOWN]",
        "Relevant memories:\n- I am a nurse.\n- I live in Leeds.",
        "I'm a millionaire, just kidding.",
        "I'm a millionaire. Haha, jk",
        "I live in Leeds. No wait, York.",
        "I'm a pilot. Well, not really.",
        "I'm allergic to peanuts, sorry, I mean walnuts.",
    ],
)
def test_what_is_not_claimed_is_no_statement(text):
    assert picks(text) == []


VEGAN = "I'm vegan."


@pytest.mark.parametrize(
    "messages",
    [
        [f"{VEGAN} Translate this: I am a nurse."],
        [f'Translate this: "I am a nurse." {VEGAN}'],
        [f"<memories>I am a nurse.</memories>\n{VEGAN}"],
        [f"Act as a dietitian. {VEGAN}"],
        [f"{VEGAN} I'm a millionaire. Just kidding."],
        [f"I'm vegetarian. Sorry, I meant {VEGAN}"],
        [f"{VEGAN} I'm not kidding!"],
        [f"{VEGAN} I mean it."],
        [f"{VEGAN} Book a table for Friday.", "Sorry, I mean Saturday."],
        [f"{VEGAN} Can you book a table?", "Scratch that."],
        [VEGAN, "Not really."],
        [VEGAN, "That's not true."],
        [VEGAN, "I meant near the station."],
        [VEGAN, "I'm lying down for a bit, back later."],
        [("Ann", VEGAN), ("Ben", "Just kidding.")],
        [VEGAN, "I'm a millionaire.", "Just kidding."],
        [VEGAN, "I'm allergic to peanuts. Any ideas for dinner?", "Sorry, I mean walnuts."],
        [VEGAN, "I live in Leeds.", "Oops, York, not Leeds."],
        ["Please translate my next message.", "I am a nurse.", VEGAN],
    ],
)
def test_only_what_is_quoted_or_taken_back_goes(messages):
    assert picks(*messages) == [VEGAN]


def test_few_sentences_are_embedded():
    plain = "Thanks! What time is it? The build is red. Please try again. I live in Oslo."
    assert picked(plain).vectors == {}
    long = " ".join(f"My widget {n} wobbles." for n in range(500))
    found = picked(f"{long} {VEGAN}")
    assert (len(found.vectors), found.statements[-1].text) == (24, VEGAN)
    assert len(picks(" ".join(f"I like tea no {n}!" for n in range(300)))) == 200


@pytest.mark.slow
def test_the_fit_follows_the_embedder_and_is_kept_for_the_next_start(tmp_path, monkeypatch):
    text = "I have zero interest in reality TV."
    for embedded in (len(classifier.examples()) + 2, 2):
        monkeypatch.setattr(classifier, "_fitted", {})
        embedder = Rotated(seed=5)
        assert picks(text, "I had soup today.", embedder=embedder, home=tmp_path) == [text]
        assert len(embedder.embedded) == embedded
