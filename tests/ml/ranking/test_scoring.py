from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.datasets import Turn
from benchmarks.local_store import LocalStore
from memory_api.ml.ranking.candidates import EPISODE
from memory_api.ml.ranking.episodes import slightness
from memory_api.ml.ranking.scoring import DEFAULT_WEIGHTS, Weights, blend, score

NOW = datetime(2024, 3, 13, 15, tzinfo=UTC)
FACTS = [
    "Prefers aisle seats.",
    "Is allergic to peanuts.",
    "Works as a nurse at the county hospital.",
    "Has a golden retriever called Rex.",
    "Plays the cello on Sundays.",
    "Drives a blue hatchback.",
    "Would like to be reminded about bills a week early.",
    "Grew up near the coast, and still visits her parents there every summer.",
]


def memory(text, speaker=None, episode=None, days_ago=0):
    return Turn(text, speaker, episode, NOW - timedelta(days=days_ago))


@pytest.fixture
def search(embedder):
    """Gives the scores of each owner's memories, one owner after another."""

    def run(text, *owners, weights=DEFAULT_WEIGHTS):
        fetched = []
        for number, memories in enumerate(owners):
            turns = [memory(item) if isinstance(item, str) else item for item in memories]
            store = LocalStore(embedder, turns, key=bytes([number]))
            query, candidates = store.fetch(text, NOW)
            fetched.append((candidates, store.hash_terms))
        results = score(query, fetched, weights)
        assert [own.memory_id.tolist() for own in results] == [
            list(range(len(own))) for own in owners
        ]
        return np.concatenate([own.score for own in results])

    return run


@pytest.mark.parametrize(
    ("query", "answer"),
    [("dietary restrictions", 1), ("What is her job?", 2), ("pets", 3), ("musical instrument", 4)],
)
def test_a_fact_is_found_by_meaning_alone(search, query, answer):
    assert search(query, FACTS).argmax() == answer


@pytest.mark.parametrize("others", [[], FACTS])
@pytest.mark.parametrize(
    ("query", "memories"),
    [
        ("杭州", ["我在广州工作", "我喜欢喝绿茶", "我住在杭州西湖区"]),
        ("猫", ["我养了一条狗", "我喜欢喝绿茶", "我家有一只猫叫小白"]),
        ("京都", ["東京で働いています", "寿司が好きです", "来月は京都へ旅行します"]),
        ("เชียงใหม่", ["ฉันชอบกินผัดไทย", "เขาทำงานที่กรุงเทพ", "ฉันอาศัยอยู่ที่เชียงใหม่มาสามปี"]),
        ("부산", ["저는 서울에서 일합니다", "김치를 좋아해요", "저는 부산에서 태어났어요"]),
        ("दिल्ली", ["मुझे चाय पसंद है", "वह मुंबई में काम करता है", "मैं दिल्ली में रहता हूँ"]),
        ("我住在哪里？", ["我在广州工作", "我喜欢喝绿茶", "我住在杭州西湖区"]),
        ("Где она живёт?", ["Она любит чай", "Он работает в банке", "Она живет в Казани"]),
        ("LODZ", ["Lives in Warsaw", "Likes lodges", "Was born in Łódź, long before the move"]),
    ],
)
def test_a_word_is_found_in_any_script(search, query, memories, others):
    assert search(query, memories + others).argmax() == 2


@pytest.mark.parametrize("similar", [1, 5, 60])
@pytest.mark.parametrize("code", ["ERR-4021", "a3f9c2e1", "10.0.21.4", "ERR_TLS_EXPIRED", "88231"])
def test_an_exact_code_beats_closer_wording(search, code, similar):
    near = [f"The deploy failed with error ERR-{4022 + n} on 10.0.4.21." for n in range(similar)]
    memories = [f"Tom mentioned {code} over lunch.", *near, *FACTS]
    assert search(f"Why did the deploy fail with error {code}?", memories).argmax() == 0


def test_a_year_or_an_amount_is_not_taken_for_a_code(search):
    memories = ["Ran the Boston marathon last spring.", "The 2019 tax return is filed.", *FACTS]
    assert search("Which marathon did she run after 2019?", memories).argmax() == 0


def test_an_answer_five_thousand_words_in_is_first(search):
    filler = "The committee went through the minutes and agreed to meet again next quarter. " * 390
    long_memory = filler + "The spare key is under the blue flowerpot. " + filler[:800]
    memories = [long_memory, "Lost a key ring at the gym.", *FACTS]
    assert search("Where is the spare key?", memories).argmax() == 0


def test_a_long_memory_does_not_win_by_its_size(search):
    notes = " ".join(
        f"On flight {n} the crew counted seats, swept the aisle and asked which meal she prefers."
        for n in range(100)
    )
    assert search("Which seats does she prefer?", [*FACTS, notes]).argmax() == 0


def test_a_reply_is_found_through_its_question_only_within_one_episode(search):
    def reply_score(question_episode, reply_episode):
        question = memory("Which city did you grow up in?", episode=question_episode)
        reply = memory("Porto, until I was twelve.", episode=reply_episode)
        return search("the city where she grew up", [*FACTS, question, reply])[-1]

    assert reply_score("a", "a") > reply_score("a", "b") == reply_score(None, "b")


def test_among_long_messages_a_complete_question_is_hardly_slight():
    words = np.array([1, 20, 300, 400])
    thanks, question, *essays = slightness(np.ones(4), np.full(4, EPISODE), words)
    assert question < thanks / 8 and essays == [0, 0]


def test_a_word_that_a_long_message_shares_counts_for_less_and_its_pronouns_for_nothing(search):
    turns = [memory("Likes tea.", "assistant"), memory("Likes jam.", "user")]
    keywords = Weights(meaning=0, completeness=0, codes=0)
    asked = np.subtract(*search("tea", turns, weights=keywords))
    rest = " ".join(first + second + "x" for first in "bcdfghjkl" for second in "bcdfghjkl")
    told = np.subtract(*search(f"I had tea. {rest}", turns, weights=keywords))
    assert 0 < told < 0.6 * asked


def test_a_request_does_not_ask_for_what_the_assistant_said(search):
    turns = [memory("Westerns are the best films.", speaker) for speaker in ("user", "assistant")]
    assert np.ptp(search("Can you suggest a film?", turns)) == 0
    assert search("Which film did you suggest?", turns).argmax() == 1


def test_interleaved_episodes_score_as_they_do_apart(search):
    turns = [memory(text, episode="ab"[number % 2]) for number, text in enumerate(FACTS)]
    apart = search("her dog", turns[::2] + turns[1::2])
    mixed = search("her dog", turns)
    np.testing.assert_allclose(np.append(mixed[::2], mixed[1::2]), apart, atol=1e-5)


def test_the_order_of_plain_facts_does_not_matter(search):
    np.testing.assert_allclose(search("dog", FACTS), search("dog", FACTS[::-1])[::-1], atol=1e-5)


def test_a_fact_is_not_buried_under_a_conversation_on_its_topic(search):
    chat = [
        "I booked the flight to Oslo.",
        "Did you pick seats for the flight?",
        "Not yet, the seat map was down.",
        "Seats on that flight go fast.",
        "I will look at the seats tonight.",
    ]
    memories = [*FACTS, *(memory(text, "user", "chat") for text in chat)]
    assert search("Which seats do I prefer?", memories).argmax() == 0


@pytest.mark.parametrize(("when", "answer"), [("yesterday", 0), ("in January", 1), ("in 2022", 2)])
def test_a_named_time_picks_among_like_memories(search, when, answer):
    dinners = {"curry": 1, "risotto": 60, "ramen": 500}
    memories = [memory(f"Cooked {dish}.", days_ago=days) for dish, days in dinners.items()]
    assert search(f"What did she cook {when}?", memories + FACTS).argmax() == answer


@pytest.mark.parametrize(("who", "answer"), [("Ana", 0), ("Ruiz", 0), ("Will", 1), ("I", 2)])
def test_a_named_speaker_picks_among_like_memories(search, who, answer):
    memories = [memory("I adopted a cat.", name) for name in ("Ana Ruiz", "Will", "user", "Bo")]
    scores = search(f"What will {who} adopt?", memories)
    assert np.flatnonzero(scores > scores.max() - 0.01).tolist() == [answer]


def test_a_common_word_names_a_speaker_only_with_a_capital_of_its_own(search):
    turns = [memory("Booked a flight to Austria.", speaker) for speaker in ("A", "B")]
    assert np.ptp(search("Who booked a trip to Austria?", turns)) == 0
    by_a, by_b = search("Where has A booked a trip to?", turns)
    assert by_a > by_b


def test_a_request_for_today_finds_old_facts_ahead_of_the_days_chatter(search):
    chatter = ["Renewed the library card.", "Asked how to rotate a PDF."]
    old = [memory(fact, days_ago=60) for fact in ("Is vegetarian and loves curries.", *FACTS)]
    assert search("What should I cook for dinner today?", [*old, *chatter]).argmax() < len(old)


def test_the_later_and_then_the_more_trusted_of_two_equals_is_first(embedder):
    store = LocalStore(embedder, [memory("Likes tea.", days_ago=days) for days in (9, 1, 5)])
    query, candidates = store.fetch("tea", NOW)
    candidates = replace(candidates, similarity=np.full(3, 0.5, np.float32))
    confirmed = replace(candidates, trust=np.array([2, 1, 0], np.int8))
    assert score(query, [(candidates, store.hash_terms)])[0].score.argmax() == 1
    assert score(query, [(confirmed, store.hash_terms)])[0].score.argmax() == 0


@pytest.mark.parametrize("query", ["peanuts", "Which car did Bo drive today?"])
def test_scores_do_not_depend_on_how_memories_are_divided_among_owners(search, query):
    memories = [memory(text, "Bo" if number else "Ana") for number, text in enumerate(FACTS)]
    divided = search(query, memories[:1], [], memories[1:2], memories[2:])
    np.testing.assert_allclose(divided, search(query, memories), atol=1e-5)


def test_episodes_of_one_name_stay_apart_across_owners(search):
    question, reply = memory("Where is the dog?", episode="1"), memory("Outside.", episode="1")
    apart = search("dog", [question, replace(reply, episode="2")])
    np.testing.assert_allclose(search("dog", [question], [reply]), apart, atol=1e-5)


@pytest.mark.parametrize("query", ["tea", "", "the", "?!", "\x00\ud83d", "tea " * 3000])
@pytest.mark.parametrize("memories", [[], ["tea"], ["tea"] * 3, ["", "!"]])
def test_scores_are_finite_whatever_is_stored_or_asked(search, query, memories):
    assert np.isfinite(search(query, memories)).all()


def test_the_reranker_settles_close_calls_and_keeps_its_candidates_above_the_rest():
    scores = np.array([9.0, 5.1, 5.0, 2.0])
    blended = blend(scores, [1.0, -3.0, 2.0, -8.0])
    assert np.argsort(-blended).tolist() == [0, 2, 1, 3]
    assert blended.min() >= scores.min()


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_reranker_without_an_opinion_changes_nothing(count):
    assert blend([2.0] * count, [0.5] * count).tolist() == [2.0] * count
