import pytest

from policies.fence import fence
from policies.statements import Statement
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
