"""What a context chooses from conversations and lasting statements, and how it shows them."""

import pytest

from policies.fence import CLOSE, OPEN
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.runs import context, said, start, step

USER = {"provenance": {"source": "user"}}
PEANUTS = "I am allergic to peanuts."
DISHES = [
    "pasta",
    "curry",
    "tacos",
    "ramen",
    "paella",
    "risotto",
    "pizza",
    "stew",
    "salad",
    "dumplings",
]
DINNERS = [
    "Any dinner ideas?",
    "What should I cook tonight?",
    "Plan a Thai meal for Saturday.",
    "Something quick to eat after work, please.",
]


def chat(api, *texts, name="chat", owner=ALICE, **fields):
    """Returns the memories made. A text may be a whole message."""
    messages = [said(text) if isinstance(text, str) else text for text in texts]
    body = {"owner": owner, "conversation": name, "messages": messages, **fields}
    return [result["memory"] for result in ok(api.post("/v1/conversations", json=body))["results"]]


def lines(built):
    shown = built["text"].splitlines()
    return shown[shown.index(OPEN) + 1 : shown.index(CLOSE)]


def dinner_notes(count):
    return [f"I like {DISHES[n % 10]} for dinner, as in recipe {n}." for n in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize(("way", "others"), [("chat", 200), ("write", 200), ("write", 2000)])
def test_an_allergy_is_in_every_dinner_context(agent, way, others):
    if way == "chat":
        chat(agent, f"{PEANUTS} Anyway, how do I fix a bicycle chain?")
    else:
        agent.remember(PEANUTS)
    agent.remember_all(dinner_notes(others), **USER)
    for query in DINNERS:
        for options in ({}, {"max_tokens": 150}, {"limit": 5}):
            assert PEANUTS in context(agent, query=query, **options)["text"]
    assert PEANUTS in context(agent, max_tokens=150)["text"]
    assert PEANUTS in context(agent, step(agent, start(agent), messages=[said(DINNERS[0])]))["text"]


def test_many_needs_leave_room_for_what_was_asked(agent):
    agent.remember_all([f"I take {n} mg of medication number {n}." for n in range(25)], **USER)
    agent.remember_all([PEANUTS, *dinner_notes(12)], **USER)
    text = context(agent, query="What food shall I have for dinner?", max_tokens=300)["text"]
    assert PEANUTS in text
    assert text.count("for dinner") >= 5


def test_a_look_up_spends_its_budget_on_the_ranking_and_a_request_keeps_the_needs(agent):
    ana = {"provenance": {"source": "user", "speaker": "Ana"}}
    agent.remember_all([PEANUTS, *(f"I take {n} mg of insulin." for n in range(20))], **ana)
    agent.remember_all([f"My cello is in room {n}." for n in range(60)], kind="episode", **ana)

    def needs(query):
        text = context(agent, query=query, max_tokens=700)["text"]
        assert PEANUTS in text
        return text.count("insulin")

    for look_up in ("Which room is Ana's cello in?", "Which room did I leave the cello in?"):
        assert needs(look_up) < 8
    for request in ("Which room should Ana's cello be in?", "Which room is the user's cello in?"):
        assert needs(request) > 14


def test_a_small_budget_holds_the_answer_and_then_many_statements_without_their_days(agent):
    for day, note in enumerate(dinner_notes(15), 1):
        agent.remember(note, observed_at=f"2026-01-{day:02}", **USER)
    chat(agent, "Could you note that the car is parked on level four?", observed_at="2026-02-01")
    shown = lines(context(agent, query="Where is the car parked?", max_tokens=250))
    assert shown[0] == "[memory: lasting, oldest first]"
    assert shown[-2] == "[memory: 2026-02-01]" and "level four" in shown[-1]
    recipes = [int(line.split()[-1].strip(".")) for line in shown[1:-2]]
    assert len(recipes) >= 7 and recipes == sorted(recipes)


def test_a_terse_match_brings_the_turn_that_answers_it(agent):
    agent.remember_all(
        [f"Ana played the violin in concert {n}." for n in range(40)], kind="episode"
    )
    turns = (("Ana", "when is my violin lesson?"), ("Ben", "tues at 5"))
    chat(agent, *({**said(text), "name": name} for name, text in turns))
    built = context(agent, query="When is Ana's violin lesson?", max_tokens=400)
    assert lines(built)[-2:] == [f"{name}: {text}" for name, text in turns]


def test_without_a_limit_the_budget_is_filled_and_never_exceeded(agent):
    agent.remember_all(dinner_notes(40), kind="episode", **USER)
    for query in ("dinner", None):
        for budget in (120, 500):
            assert budget - 25 < context(agent, query=query, max_tokens=budget)["tokens"] <= budget
    assert len(context(agent, query="dinner")["memory_ids"]) == 40
    first, second = (context(agent, query="dinner", limit=3, offset=n) for n in (0, 3))
    assert len({*first["memory_ids"], *second["memory_ids"]}) == 6


def test_pins_come_first_then_statements_then_episodes_as_they_were_said(agent):
    when = {"observed_at": "2026-03-02T09:00:00Z"}
    chat(agent, "Is the ferry late?", "Which pier has the ferry?", name="b", **when)
    chat(agent, "Can you book the ferry?", name="a", observed_at="2026-03-01T09:00:00Z")
    agent.remember("Prefers the upper deck.", **when)
    agent.remember("Call me Al.", pinned=True, **USER, **when)
    assert lines(context(agent, query="Which pier?")) == [
        "[memory: pinned, 2026-03-02]",
        "user: Call me Al.",
        "[memory: lasting, 2026-03-02]",
        "model (unconfirmed): Prefers the upper deck.",
        "[memory: 2026-03-01]",
        "user: Can you book the ferry?",
        "[memory: 2026-03-02]",
        "user: Is the ferry late?",
        "user: Which pier has the ferry?",
    ]


def test_an_episode_stands_for_its_statement_where_it_fits(agent):
    message = "I am vegetarian. Which of the restaurants near the old harbour could seat twelve "
    message += "people on a Friday evening in the middle of August, ideally on a terrace?"
    for name in ("one", "two"):
        chat(agent, message, name=name, observed_at="2026-03-01")
    query = "restaurants near the harbour"
    assert lines(context(agent, query=query))[1:] == [f"user: {message}"] * 2
    assert lines(context(agent, query=query, max_tokens=70))[1:] == ["user: I am vegetarian."]


def test_what_was_replaced_does_not_read_as_current(agent):
    made = chat(agent, "I live in Berlin. Which gyms are open late?", observed_at="2025-01-01")
    (berlin,) = (memory for memory in made if memory["kind"] != "episode")
    job = agent.remember("I work at Initech.", **USER)
    agent.remember("I moved to Lisbon.", supersedes=[berlin["id"]], **USER)
    new = agent.remember("I work at Globex.", supersedes=[job["id"]], **USER)
    for options in ({}, {"filter": {"kinds": ["episode"]}}):
        shown = lines(context(agent, query="Where do I live?", **options))
        assert "user (partly replaced): I live in Berlin. Which gyms are open late?" in shown
    assert "Initech" not in context(agent, query="Where do I work?")["text"]
    past = lines(context(agent, query="Where did I work before?"))
    assert {"user (replaced): I work at Initech.", "user: I work at Globex."} <= {*past}
    agent.erase(memory_ids=[new["id"]])
    assert "user: I work at Initech." in lines(context(agent, query="Where do I work?"))


@pytest.mark.parametrize("budget", [110, 300, 2000])
def test_a_long_document_shows_the_passage_that_matched(agent, budget):
    filler = [f"Section {n} covers the upkeep of the garden and its paths." for n in range(160)]
    answer = "The spare key to the boathouse hangs behind the blue barrel."
    agent.remember(" ".join([*filler[:125], answer, *filler[125:]]))
    built = context(agent, query="Where is the spare boathouse key?", max_tokens=budget)
    assert answer in built["text"] and "Section 0 " not in built["text"]
    assert built["tokens"] <= budget


def test_lines_name_their_speakers_and_of_several_owners_the_owner(agent):
    ana, ben = ({**said(f"Who has {name}'s tent?"), "name": name} for name in ("Ana", "Ben"))
    chat(agent, ana, ben)
    chat(agent, "Is the tent dry?", owner=BOB)
    assert lines(context(agent, query="tent"))[1:] == [
        "Ana: Who has Ana's tent?",
        "Ben: Who has Ben's tent?",
    ]
    assert lines(context(agent, query="tent", owners=[ALICE, BOB]))[1:] == [
        f"Ana ({ALICE}): Who has Ana's tent?",
        f"Ben ({ALICE}): Who has Ben's tent?",
        f"user ({BOB}): Is the tent dry?",
    ]


def test_days_are_local(agent):
    def heading(**options):
        return lines(context(agent, query="pharmacy", **options))[0]

    chat(agent, "Is the pharmacy still open?", observed_at="2026-03-03T23:30:00-08:00")
    assert heading() == "[memory: 2026-03-04]"
    assert heading(timezone="America/Los_Angeles") == "[memory: 2026-03-03]"
    chat(agent, "Is it far?", name="later", timezone="America/Los_Angeles")
    assert heading() == "[memory: 2026-03-03]"
    assert heading(timezone="Asia/Tokyo") == "[memory: 2026-03-04]"
    agent.remember("The end of time.", observed_at="9999-12-31T23:00:00Z")
    assert "9999-12-31" in context(agent, timezone="Asia/Tokyo")["text"]
    problem(agent.post("/v1/context", json={"owners": [ALICE], "timezone": "Mars/Base"}), 422)


def test_filters_reach_everything_and_min_relevance_all_but_pins(agent):
    pin = agent.remember("Call me Al.", pinned=True, index=False)
    agent.remember(PEANUTS)
    tea = agent.remember("I like green tea.", tags=["drink"], metadata={"n": 1})
    for wanted in ({"tags": ["drink"]}, {"metadata": {"n": 1}}):
        assert context(agent, query="tea", filter=wanted)["memory_ids"] == [tea["id"]]
    assert context(agent, query="tea", min_relevance=0.4)["memory_ids"] == [pin["id"], tea["id"]]
    assert context(agent, query="orbital mechanics", min_relevance=0.4)["memory_ids"] == [pin["id"]]


def test_labels_hide_pins_and_needs_too(admin, agent):
    admin.remember(PEANUTS, sensitivity="restricted")
    admin.remember("Call me Al.", pinned=True, readers=["agent:other"])
    for query in ("dinner", None):
        assert context(agent, query=query)["memory_ids"] == []
        assert len(context(admin, query=query)["memory_ids"]) == 2
    assert profile(agent) == {"text": "", "tokens": 0, "memory_ids": []}
    assert len(profile(admin)["memory_ids"]) == 2


def profile(api, owner=ALICE, **options):
    return ok(api.get("/v1/profile", params={"owner": owner, **options}))


def test_a_profile_has_pins_then_current_statements_and_grows_at_its_end(admin, agent):
    when = {"observed_at": "2026-03-04T07:30:00Z"}
    old = agent.remember("I work at Initech.", **USER, **when)
    agent.remember("I work at Globex.", supersedes=[old["id"]], **USER, **when)
    chat(agent, "I prefer window seats. Is the ferry late?", **when)
    pin = agent.remember("Call me Al.", pinned=True, **USER, **when)
    before = profile(agent, timezone="America/Los_Angeles")
    assert lines(before) == [
        "[memory: pinned, 2026-03-03]",
        "user: Call me Al.",
        "[memory: lasting, 2026-03-03]",
        "user: I work at Globex.",
        "user: I prefer window seats.",
    ]
    assert profile(agent, timezone="America/Los_Angeles") == before
    agent.remember("I play the oboe.", **USER, **when)
    after = profile(agent, timezone="America/Los_Angeles")
    assert lines(after) == [*lines(before), "user: I play the oboe."]
    entry = admin.items("/v1/audit", action="profile.read")[0]
    assert entry["record_ids"] == after["memory_ids"] and after["memory_ids"][0] == pin["id"]


def test_a_small_profile_keeps_an_old_need_and_the_newest_of_the_rest(agent):
    agent.remember(PEANUTS)
    agent.remember_all(notes := dinner_notes(30), **USER)
    built = profile(agent, max_tokens=150)
    assert built["tokens"] <= 150
    assert PEANUTS in built["text"] and notes[-1] in built["text"]


def test_a_profile_needs_an_owner_in_reach_and_a_budget(admin, alice):
    problem(alice.get("/v1/profile", params={"owner": BOB}), 403)
    for bad in ({}, {"owner": ALICE, "max_tokens": 0}, {"owner": ALICE, "timezone": "Mars/Base"}):
        problem(alice.get("/v1/profile", params=bad), 422)
    assert profile(alice)["text"] == ""
    assert admin.items("/v1/owners") == []


def test_a_conversation_counts_as_having_read_the_profile(agent):
    fact = agent.remember("I keep bees on the roof of the bakery.", **USER)
    profile(agent)
    (episode,) = chat(agent, "What is new?")
    lineage = ok(agent.get(f"/v1/memories/{fact['id']}/lineage"))
    assert lineage["read_by_runs"] == [episode["provenance"]["run_id"]]
