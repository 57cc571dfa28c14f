"""How a search treats what conversations keep: episodes, their statements, and links."""

from tests.harness.api import ALICE, ok, problem
from tests.harness.checks import contents

SAID = [
    "I'm vegetarian. Any ideas for tonight?",
    "I have a dog. Would Biscuit be a good name?",
    "I'm allergic to peanuts. I work as a nurse. What can I take to eat on a shift?",
]


def say(client, *texts, conversation="chat", **fields):
    messages = [{"role": "user", "content": text} for text in texts]
    body = {"owner": ALICE, "conversation": conversation, "messages": messages, **fields}
    results = ok(client.post("/v1/conversations", json=body))["results"]
    return {result["memory"]["content"]: result["memory"] for result in results}


def test_an_episode_stands_for_its_statements_on_every_page(agent):
    statements = set(say(agent, *SAID)) - set(SAID)
    assert "I have a dog." in statements
    assert contents(agent.search("Do I have a dog?", limit=1)) == [SAID[1]]
    for query in ("What do I eat?", None):
        whole = contents(agent.search(query, limit=50))
        assert sorted(whole) == sorted(SAID)
        pages = [agent.search(query, limit=2, offset=n) for n in range(0, len(whole), 2)]
        assert [text for page in pages for text in contents(page)] == whole
        kinds = {"kinds": ["fact", "preference"]}
        found = contents(agent.search(query, limit=50, filter=kinds))
        assert set(found) == statements


def test_a_statement_and_a_later_episode_that_repeats_it_are_not_both_given(agent):
    say(agent, "I'm vegetarian.", "Is tofu cheap?", "How long do lentils keep?")
    say(agent, SAID[0], conversation="another")
    for query in ("Am I vegetarian?", "ideas for tonight", None):
        whole = contents(agent.search(query, limit=3))
        assert len(whole) == 3 and sum("vegetarian" in text for text in whole) == 1
        pages = [contents(agent.search(query, limit=1, offset=n)) for n in range(4)]
        assert pages == [*([text] for text in whole), []]


def test_a_successor_comes_first_though_only_the_old_memory_matches(admin, agent):
    texts = ["The office wifi network is Heron.", "It became Osprey.", "Make that Kestrel."]
    first = agent.remember(texts[0])
    agent.remember_all(["The office has a wifi printer.", "The office network is slow."])
    second = agent.remember(texts[1], supersedes=[first["id"]])
    admin.remember(texts[2], readers=["someone:else"], supersedes=[second["id"]])
    query = "What is the office wifi network?"
    assert contents(admin.search(query, limit=2, min_relevance=0.7)) == [texts[2], texts[1]]
    assert contents(agent.search(query, limit=2)) == [texts[1], texts[0]]
    assert contents(admin.search("What was the office wifi network before?"))[0] == texts[0]


def test_an_episode_is_out_of_date_only_for_what_its_old_statement_answers(agent):
    message = "I live in Berlin. How do I descale a kettle?"
    old = say(agent, message)["I live in Berlin."]
    agent.remember("Home is Lisbon.", supersedes=[old["id"]], provenance={"source": "user"})
    found = contents(agent.search("Where do I live?", limit=50))
    assert found[0] == "Home is Lisbon." and sum("Berlin" in text for text in found) == 1
    assert contents(agent.search("descaling a kettle"))[0] == message


def test_days_are_read_in_the_given_time_zone_or_else_the_conversations(agent):
    agent.remember("Late", observed_at="2024-03-04T07:30:00Z")
    agent.remember("Early", observed_at="2024-03-03T07:30:00Z")

    def first(**options):
        return agent.search("What happened on 3 March 2024?", **options)[0]["content"]

    assert (first(), first(timezone="America/Los_Angeles")) == ("Early", "Late")
    say(agent, "Hello there", timezone="America/Los_Angeles")
    assert (first(), first(timezone="UTC")) == ("Late", "Early")
    problem(agent.post("/v1/search", json={"owners": [ALICE], "timezone": "Mars/Olympus"}), 422)
