import pytest

from benchmarks.relevance import CUT_OFF
from tests.harness.api import ALICE, ok, problem

FACTS = [
    "Is allergic to shellfish.",
    "Plays the oboe on Sundays.",
    "Tom mentioned ZX-99812 over lunch, between the soup and a long story about his allotment.",
    "Met Zbigniew at the long and rather dull conference about drains and their upkeep.",
]


def search(client, query, **options):
    return client.post("/v1/search", json={"query": query, "owners": [ALICE], **options})


def results(client, query, **options):
    return ok(search(client, query, **options))["results"]


def test_the_cut_off_keeps_what_fits_by_meaning_code_or_name_and_nothing_else(agent):
    agent.remember_all(FACTS)
    fitting = {
        "Which seafood must she avoid?": [0],
        "What happened to the parcel that was sent as ZX-99812?": [2],
        "Zbigniew": [3],
        "How do I rotate a PDF?": [],
    }
    for query, expected in fitting.items():
        every = results(agent, query)
        assert len(every) == len(FACTS) and all(0 <= hit["relevance"] <= 1 for hit in every)
        kept = results(agent, query, min_relevance=CUT_OFF, unindexed=True)
        assert [FACTS.index(hit["memory"]["content"]) for hit in kept] == expected


def test_without_a_query_there_is_no_relevance_to_give_or_to_ask_for(agent):
    agent.remember(FACTS[0])
    (hit,) = results(agent, None, min_relevance=0)
    assert (hit["relevance"], hit["passage"]) == (None, None)
    problem(search(agent, None, min_relevance=0.3), 422)
    problem(search(agent, "tea", min_relevance=1.5), 422)


@pytest.mark.parametrize(
    ("filler", "answer", "query"),
    [
        ("The committee didn't decide. ", "The spare key is under the heron. ", "spare key"),
        ("委员会今天又开了一次会。", "备用钥匙在花盆下面。", "备用钥匙"),
        ("and so on ", "the spare key is under the heron ", "spare key"),
    ],
)
def test_a_long_memory_gives_the_passage_that_matched(agent, filler, answer, query):
    long = filler * 150 + answer + filler * 50
    agent.remember_all([long, answer])
    passages = {hit["memory"]["content"]: hit["passage"] for hit in results(agent, query)}
    passage = passages.pop(long, None) or passages.pop(long.strip())
    assert answer.strip() in passage and passage in long and len(passage) < len(long) / 2
    assert list(passages.values()) == [None]
    if filler != "and so on ":
        assert not passage.replace(filler.strip(), "").replace(answer.strip(), "").strip()


def test_the_day_that_is_named_comes_before_the_days_around_it(agent):
    notes = {2: "Fixed the tap.", 3: "Went to the dentist.", 4: "Wrote the report."}
    for day, note in notes.items():
        agent.remember(note, observed_at=f"2024-03-0{day}T12:00:00Z")
    for query in ("What happened on 3 March 2024?", "What are my notes from 3 March?"):
        assert agent.search(query)[0]["content"] == notes[3]
