import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import ORDER, STATED, contents, ids

OTHERS = [
    "Plays the oboe on Sundays.",
    "我喜欢吃北京烤鸭",
    "Works night shifts.",
    "犬を飼っています",
]


def search(client, query="tea", **options):
    return client.post("/v1/search", json={"query": query, "owners": [ALICE], **options})


@pytest.mark.parametrize(
    ("content", "query"),
    [
        ("Is allergic to shellfish.", "what food must she avoid?"),
        ("The parcel is ZX-99812.", "zx-99812"),
        ("Met Zoë Müller at the café.", "ZOE MULLER"),
        ("我住在杭州西湖区", "杭州"),
        ("東京の会社で働いています", "東京"),
    ],
)
def test_the_answer_comes_first_by_meaning_or_by_word_in_any_script(agent, content, query):
    agent.remember_all([*OTHERS[:2], content, *OTHERS[2:]])
    assert agent.search(query)[0]["content"] == content


def test_the_end_of_a_long_text_is_found_and_the_text_is_given_once(agent):
    long = "The committee met again and nothing was decided that day. " * 500
    long += "The spare key is under the blue heron statue."
    agent.remember_all([long, "Lost a key last year.", *OTHERS])
    found = contents(agent.search("where is the spare key?"))
    assert (found[0], len(found)) == (long, 6)


def test_results_are_ten_by_default_best_first_and_from_the_named_owners(agent):
    agent.remember_all([f"Drank tea number {number}." for number in range(12)])
    bobs = agent.remember("Likes rooibos.", BOB)
    scores = [hit["score"] for hit in ok(search(agent, "rooibos"))["results"]]
    assert (len(scores), scores) == (10, sorted(scores, reverse=True))
    assert bobs not in agent.search("rooibos", limit=200)
    both = agent.search("rooibos", ALICE, BOB, ALICE, limit=200)
    assert (both[0], len(both)) == (bobs, 13)
    assert agent.search("tea", "user:nobody") == []


def test_no_score_tells_of_a_memory_that_the_caller_cannot_see(admin, agent, clock):
    turn = {"provenance": {"episode": "chat", "speaker": "Alice"}, "observed_at": "2026-03-01"}
    unseen = [{"sensitivity": "restricted"}, {"readers": ["care"]}, {"ttl_seconds": 1}, ORDER]
    for content, hidden in zip([*OTHERS[:3], "Asthma runs in the family."], unseen, strict=True):
        admin.remember(content, **turn)
        admin.remember(**{"content": "Has asthma, and plays the oboe.", **turn, **hidden})
        admin.remember(content, BOB, **turn)
    clock.advance(seconds=2)

    def scores(client, owner):
        hits = ok(search(client, "Does Alice have asthma?", owners=[owner]))["results"]
        return [(hit["memory"]["content"], hit["score"]) for hit in hits]

    assert scores(agent, ALICE) == scores(agent, BOB) != scores(admin, ALICE)


def test_unreadable_or_filtered_memories_do_not_use_up_the_limit(admin, agent):
    admin.remember_all([f"Tea, tea, {n}." for n in range(30)], sensitivity="restricted")
    admin.remember_all([f"Tea, tea, {n}." for n in range(30)])
    wanted = admin.remember_all(OTHERS, metadata={"wanted": True})
    found = agent.search("tea", limit=4, filter={"metadata": {"wanted": True}})
    assert set(ids(found)) == set(ids(wanted))


def test_numbers_are_filtered_as_numbers(agent):
    values = [9, 10, 100, "x", "10", True]
    for value in values:
        agent.remember("A note.", metadata={"n": value})
    for condition, expected in (
        ({"$gte": 10}, [10, 100]),
        ({"$gte": 3, "$lte": 9}, [9]),
        ({"$gt": 9.5, "$lt": 100}, [10]),
        (10.0, [10]),
        ({"$eq": 1}, []),
        ({"$ne": 10}, [9, 100, "x", "10", True]),
        ({"$in": [9, "x"]}, [9, "x"]),
        ({"$in": []}, []),
    ):
        found = agent.search("note", filter={"metadata": {"n": condition}})
        assert {memory["metadata"]["n"] for memory in found} == set(expected), condition


def test_each_filter_narrows_and_all_must_hold(agent):
    agent.remember("old", kind="episode", tags=["a"], observed_at="2020-01-01")
    agent.remember("new", tags=["a", "b"], observed_at="2024-01-01", **STATED)
    for given, expected in (
        ({"kinds": ["episode", "summary"]}, ["old"]),
        ({"tags": ["b"]}, ["new"]),
        ({"sources": ["user"]}, ["new"]),
        ({"observed_after": "2022-01-01"}, ["new"]),
        ({"observed_before": "2022-01-01"}, ["old"]),
        ({"tags": ["a"], "kinds": ["fact"], "sources": ["model"]}, []),
    ):
        assert contents(agent.search("note", filter=given)) == expected, given


@pytest.mark.parametrize(
    "given",
    [
        {"metadata": {"n": {"$gtee": 10}}},
        {"metadata": {"n": {"$gte": 1, "lte": 2}}},
        {"metadata": {"n": {"$in": 10}}},
        {"metadata": {"n": {"$gt": None}}},
        {"metadata": {"$or": []}},
        {"kind": ["fact"]},
        {"kinds": ["rumour"]},
    ],
)
def test_a_filter_that_is_not_understood_is_refused(admin, given):
    assert "filter" in problem(search(admin, filter=given), 422)["detail"]


def test_asked_at_anchors_a_relative_date(agent):
    for day in ("2024-03-05", "2024-06-11"):
        agent.remember("Went hiking.", observed_at=day, metadata={"day": day})
    for asked_at, day in (("2024-03-13", "2024-03-05"), ("2024-06-19", "2024-06-11")):
        assert agent.search("hiking last week", asked_at=asked_at)[0]["metadata"]["day"] == day


@pytest.mark.parametrize("moment", ["0001-01-01", "9999-12-31T23:59:59Z"])
def test_the_first_and_last_of_all_days_can_be_stored_and_asked_from(agent, moment):
    memory = agent.remember("Went hiking.", observed_at=moment)
    for query in ("yesterday", "last week", "next year", "tomorrow", "in May", "9 years ago", "?"):
        assert agent.search(query, asked_at=moment) == [memory]


def test_an_operator_inside_an_object_is_refused_and_not_taken_for_a_value(agent):
    literal = {"a": [{"$gt": 0}]}
    memory = agent.remember("Likes tea.", metadata={"n": literal})
    search = {"owners": [ALICE], "filter": {"metadata": {"n": literal}}}
    assert "top-level" in problem(agent.post("/v1/search", json=search), 422)["detail"]
    assert agent.search("tea", filter={"metadata": {"n": {"$eq": literal}}}) == [memory]


def test_a_summary_is_no_newer_version_of_its_source(agent):
    seats = agent.remember("Prefers window seats.", kind="preference")
    agent.summarize(seats, agent.remember("Likes tea."))
    assert agent.search("window seats")[0]["id"] == seats["id"]
