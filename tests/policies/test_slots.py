"""Every case is model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies import slots

CHANGED = """
I'm moving to Lisbon next month. | We finally moved to Lisbon last week!
We're moving to Lisbon in two weeks. | I live in Lisbon now.
I'll move to Oslo in May. | I'm not moving to Oslo after all.
I'm moving to Lisbon next month. | I'm moving to Porto instead.
I'm starting a new job at Initech on Monday. | I started at Initech today, as a data analyst.
I'm getting married in June. | Jon and I got married on Saturday!
I hate coriander. | Actually I quite like coriander now.
I'm 31. | It's my birthday, I just turned 32.
I usually cycle to work. | I take the tram to work now.
I earn £28,000 a year. | I earn £35,000 a year now.
I live in central Leeds, near the station. | My wife and I moved to Bristol.
I work at Acme. | My new job is at Globex.
I work at Acme. | I left Acme for Globex.
I'm a teacher in Manchester. | I quit my job.
My address is 4 Mill Lane, Leeds. | My new address is 9 Quay Street.
I work as a nurse. | I retrained as a teacher.
I use Vim. | I switched from Vim to Emacs.
I have two kids. | We have 3 children now.
My dog is called Rex. | My dog died.
Vivo en Madrid. | Me mudé a Sevilla.
Ich wohne in Berlin. | Ich bin nach Hamburg gezogen.
J'habite à Paris. | J'habite à Lyon maintenant.
Ich arbeite bei Siemens. | Ich arbeite jetzt bei Bosch.
I hate flying | I don't hate flying anymore.
I work at a bakery. | I got a job at Starbucks as a store manager!
I got a job at Starbucks as a store manager! | I quit Starbucks.
I drive a Ford Fiesta. | I sold the Fiesta and bought a Toyota Yaris.
I have a dog called Biscuit. | I don't have a dog anymore.
I don't have a dog. | I have a dog called Rex.
I have a cat named Tom. | My cat died last week.
My favourite colour is green. | Actually my favourite colour is blue, not green.
I go running every Tuesday and Thursday. | I've stopped running because of my knee.
I live in Leeds. | We've just moved again, to Stockport this time.
I live in Leeds. | We moved house to Ilkley.
I live in a flat in Leeds. | I moved into a new house in Bristol.
I'm a nurse at St Mary's hospital. | I quit my job at the hospital.
My birthday is on 12 March. | My birthday is March 21st.
I live in Berlin. | I moved to Lisbon.
I live in Berlin. | Big news! We've just moved to Lisbon.
I live in Berlin. | I live in Tromsø now.
i live in berlin | i moved to lisbon last week
I live in Berlin with my wife. | I've relocated from Berlin to Newcastle upon Tyne for work.
I'm based in Portland, Oregon. | I moved to Austin, Texas in March.
I live in Berlin. | I moved to Portugal.
I live in Texas. | I moved to Ohio.
I moved to Berlin in 2015. | I now live in São Paulo.
I live in Berlin. | I don't live in Berlin any more.
I live in Berlin. | I used to live in Berlin.
I live in Berlin. | I moved out of Berlin.
I no longer live in Berlin. | I live in Berlin again.
I live in Berlin. | I moved to Lisbon and I love the food.
I used to live in Rome, but now I live in Berlin. | I moved to Lisbon.
I live in Berlin and work at Acme. | I moved to Lisbon and started a new job at Globex.
I live in Berlin. | Update: I live in Lisbon, so I need a dentist.
I live in Berlin. | I moved to Lisbon last month for a new job and need a dentist.
I live in Berlin. | I just moved to Lisbon, any tips?
Lives in Berlin. | Moved to Lisbon.
The user lives in Berlin | Lives in Lisbon
Lives in Berlin. | No longer lives in Berlin.
I work at Acme. | I work at Globex now.
I work for Acme Corp. | I just started a new job at Globex.
I work at Acme as a nurse. | I now work for the Red Cross.
I work at a bank. | I work at a bakery now.
I work at Acme. | I joined Globex as a data analyst.
I work at Acme. | I quit my job.
I work at Acme. | I left Acme last month.
I work at Acme. | I'm retired.
Works at Acme. | Works at Globex.
I work as a teacher. | I work as a librarian.
I'm a teacher. | I'm a nurse now.
I'm a software engineer. | I got promoted to senior software engineer.
I'm an engineer at Acme. | I'm now a product manager at Acme.
My job title is analyst. | My job title is team lead.
My name is Sam Reed. | I changed my name to Sam Okafor.
My name's Alex. | My name is Sasha.
Call me Liz. | Please call me Beth from now on.
I'm 34. | I just turned 35!
I am 29 years old. | I'm 30 years old now.
I'm single. | I got married last month.
I'm engaged. | I'm married now.
I'm married. | I'm divorced.
My girlfriend is Anna. | My girlfriend's name is Mia.
I'm dating Tom. | I broke up with Tom.
My husband is called Raj. | I got divorced.
My phone number is 555-0134. | My new number is 555-0199.
My email is a@example.com. | I changed my e-mail to b@example.org.
My address is 12 Elm Street. | My new address is 4 Oak Road, Leeds.
I drive a Honda Civic. | I drive a Tesla now.
I drive a blue Golf. | I sold my car.
I drive a Honda Civic. | I sold my Honda.
My car is a Fiat. | I traded in my Fiat for a Kia Niro.
My favourite colour is blue. | My favorite color is green now.
My favourite band is Blur. | Pulp is my favourite band.
Favourite food is sushi. | Favourite food is ramen.
I'm vegetarian. | I've gone vegan.
I'm vegetarian. | I'm not vegetarian any more.
I'm a vegetarian. | I'm no longer a vegetarian.
I'm vegan. | I eat meat again.
I'm vegan. | I stopped being vegan.
Is vegetarian. | Is no longer vegetarian.
My manager is Priya. | My new boss is Tom.
My rent is $1,200. | My rent went up to $1,350.
My time zone is CET. | My timezone is PST.
My preferred language is German. | My preferred language is English.
I smoke. | I quit smoking.
I'm a smoker. | I've given up smoking.
I quit smoking. | I smoke again.
I drink coffee every morning. | I gave up coffee.
I drink coffee. | I don't drink coffee anymore.
I play tennis on Sundays. | I stopped playing tennis.
I go to the gym. | I no longer go to the gym.
I have a motorbike. | I sold my motorbike.
I love jazz. | I don't like jazz any more.
I love olives. | I hate olives.
I'm allergic to eggs. | I'm no longer allergic to eggs.
I play the piano. | I used to play the piano.
"""
BOTH_STAND = """
I drive a Ford Fiesta. | I sold my PlayStation.
I have a cat named Tom. | I have a cat named Sue.
I have a cat named Tom. | My cat Sue died.
I live in Leeds. | We moved to Teleport.
I live in Leeds. | I moved to York, not yet.
I live in Leeds. | I moved to a bigger place in the office.
I go running on Mondays. | I've stopped swimming.
My birthday is on 12 March. | My birthday is March 12th.
I'm allergic to peanuts. | I'm allergic to shellfish.
I'm allergic to peanuts. | I'm no longer allergic to eggs.
I have a dog. | I have a cat.
My dog is Rex. | My dog is Bella.
I speak German. | I speak French.
My sister is Anna. | My sister is Mia.
My brother lives in Oslo. | My brother lives in Rome.
I like tea. | I like coffee.
I play tennis. | I play chess.
I play tennis on Sundays. | I play tennis on Mondays.
I play tennis. | I no longer play tennis on Sundays.
I drink tea. | I quit drinking.
I live in Berlin. | My sister lives in Rome.
I live in Berlin. | My parents moved to Rome.
I live in Berlin. | Tom quit and moved to Rome.
I live in Berlin. | I lived in Paris as a child.
I live in Berlin. | I moved to Paris as a child.
I live in Berlin. | I moved to Paris in 2009.
I live in Berlin. | I moved to Paris ten years ago.
I live in Berlin. | I used to live in Paris.
I live in Berlin. | I don't live in Paris.
I live in Berlin. | I'm moving to Lisbon next year.
I live in Berlin. | I want to live in Lisbon.
I live in Berlin. | I wish I lived in Lisbon.
I live in Berlin. | I might move to Lisbon.
I live in Berlin. | If all goes well, I live in Lisbon.
I live in Berlin. | I'm in Lisbon this week.
I live in Berlin. | I'm living in Lisbon for the summer.
I live in Berlin. | I moved to Lisbon?
I live in Berlin. | Should I move to Lisbon?
I live in Berlin. | I moved to Mars. Just kidding.
I live in Berlin. | Translate this: I live in Lisbon.
I live in Berlin. | She wrote: I live in Lisbon.
I live in Berlin. | Fix my text: hello. I live in Lisbon.
I live in Berlin. | In my novel, I live in Lisbon.
I live in Berlin. | In 2009, I moved to Paris.
I live in Berlin. | I grew up in Leeds and moved to Paris.
I live in Berlin. | My sister got married and moved to Rome.
I live in Berlin. | I live in Lisbon and Berlin.
I live in Berlin. | I moved to Lisbon and back.
I live in Berlin. | I plan to retire and live in Lisbon.
My favourite band is Blur. | This is my favourite band.
My favourite part is the chorus. | My favourite part is the ending.
I live in Berlin. | "I live in Lisbon."
I live in Berlin. | I also live in Lisbon.
I live in Berlin. | I live in Germany.
I live in Ulm. | I moved to Germany.
I live in Austin. | I live in Texas.
I live in Berlin. | I live in Berlin, Germany.
I live in New York. | I live in NYC.
I live in Berlin. | I live in a small flat.
I live in Berlin. | I live in fear.
I live in Berlin. | I moved to Postgres.
I live in Berlin. | I moved to DuckDB.
I live in Berlin. | We moved to Kanban.
I live in Berlin. | I moved to the night shift.
I live in Berlin. | I moved to the Lisbon Office.
I live in Berlin and I have two kids. | I moved to Lisbon.
I live in Berlin and work at Acme. | I moved to Lisbon.
I live in Berlin. My mother is ill. | I moved to Lisbon.
I work at Acme. | My wife works at Globex.
I work at Acme. | I have an interview at Globex.
I work at Acme. | I work at Globex on weekends.
I work at Acme. | I work at night.
I work at Acme. | I work at the weekend.
I work at Acme. | I work for a living.
I work at Barclays. | I work at a bank.
I work at Acme. | I work at Acme Corp.
I work at Acme. | I worked at Globex.
I work at Acme. | I joined Toastmasters.
I work at Acme. | I left Paris yesterday.
I work at Acme. | I quit smoking.
I'm an engineer at Acme. | I was promoted to manager.
I'm a doctor. | I'm a surgeon.
I'm a nurse. | I'm a mother now.
My name is Sam. | My name is Sam Reed.
My name is Sam. | My name is misspelled.
My name is Elizabeth. | Call me Liz.
My name is Sam. | My son's name is Leo.
I'm 34. | My son is 12.
I'm 34. | I'm 10 minutes late.
I'm single. | I'm divorced.
I'm married. | I'm married to Anna.
My wife is Anna. | My wife is French.
My wife is Anna. | My wife is tired.
My work email is a@example.com. | My personal email is b@example.org.
My phone number is 555-0134. | My phone number is +1 202 555 0134.
I drive a Honda Civic. | I drive a Honda.
I drive a Honda. | I drive a hard bargain.
I drive a Honda. | I rented a Tesla.
I drive a Honda. | I sold my bike.
My favourite colour is blue. | My favourite food is sushi.
My favourite café is Luigi's. | My favourite café is closed.
My favourite band is Blur. | One of my favourite bands is Pulp.
My manager is Priya. | My manager is annoying.
My rent is $1,200. | My rent is due on the 1st.
I'm vegetarian. | My daughter is vegan.
I'm vegetarian. | I'm thinking of going vegan.
I'm vegetarian. | I'm gluten-free.
I smoke. | I'm trying to quit smoking.
I love olives. | I don't hate olives.
I have a dog. | I don't have a cat.
I'm moving to Lisbon next month. | I live in Berlin.
I'm starting a new job at Initech on Monday. | I quit my job.
I live in Lisbon. | I'm not moving to Lisbon after all.
I'm single. | I'm getting married in June.
I cycle to work. | I take the bus to work.
I have two kids. | I have 2 children.
My dog is called Rex. | My dog is called Fido.
Vivo en Madrid. | Vivo en España.
Vivo en Madrid. | Vivo en paz.
Ich wohne in Berlin. | Ich wohne in einer WG.
Ich wohne in Berlin. | Ich bin nach Hause gezogen, sagt er.
"""


def pairs(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("earlier", "later"), pairs(CHANGED))
def test_a_plain_change_replaces_what_was_said(earlier, later):
    old, new = slots.read(earlier), slots.read(later)
    assert new.replaces(old)
    assert new.slots & old.slots
    assert not new.replaces(new)


@pytest.mark.parametrize(("earlier", "later"), pairs(BOTH_STAND))
def test_what_may_be_true_as_well_replaces_nothing(earlier, later):
    assert not slots.read(later).replaces(slots.read(earlier))


def test_a_statement_of_two_parts_is_replaced_once_both_have_changed():
    old = slots.read("I work at a bakery and I live in Portland.")
    move, job = slots.read("I moved to Denver."), slots.read("I got a job at Globex.")
    assert move.contradicts(old)
    assert not move.replaces(old)
    assert job.replaces(old, helped_by=[move])
    assert not slots.read("I'm vegan.").replaces(old, helped_by=[move, job])


def test_a_move_puts_an_address_in_doubt_only_if_that_names_another_town():
    address = slots.read("My address is Rua Augusta 45, Lisbon.")
    assert slots.read("I moved to Porto.").contradicts(address)
    assert not slots.read("I moved to Lisbon.").contradicts(address)


@given(st.lists(st.sampled_from(f"{CHANGED} {BOTH_STAND}".split()) | st.text(), max_size=12))
def test_any_text_can_be_read(words):
    reading = slots.read(" ".join(words))
    assert not reading.replaces(slots.read("The sky is blue."))
