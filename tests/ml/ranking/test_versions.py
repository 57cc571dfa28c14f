from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.datasets import Turn
from benchmarks.local_store import LocalStore
from memory_api.ml.ranking.candidates import EPISODE, STATEMENT
from memory_api.ml.ranking.scoring import score
from memory_api.ml.ranking.tense import tense_of

NOW = datetime(2024, 3, 13, tzinfo=UTC)
MOVE = ["I live in Berlin.", "I moved to Lisbon."]
MOTHERS = "When is my mother's birthday?"


def scores(embedder, question, texts, speakers=None, episode=None, **columns):
    turns = [
        Turn(text, speakers and speakers[n], episode, NOW + timedelta(days=n - 30))
        for n, text in enumerate(texts)
    ]
    store = LocalStore(embedder, turns)
    query, chunks = store.fetch(question, NOW)
    chunks = replace(chunks, **{name: np.array(values) for name, values in columns.items()})
    return score(query, [(chunks, store.hash_terms)])[0].score


@pytest.mark.parametrize(
    ("query", "tense"),
    [
        ("what's my address?", "present"),
        ("what do i drink before bed?", "present"),
        ("am i used to the cold?", "present"),
        ("what did i say my address is?", "present"),
        ("where is the vase that was on the shelf?", "present"),
        ("what was my most recent score?", "present"),
        ("where did i live before?", "previous"),
        ("what did i use to drive?", "previous"),
        ("what was my former title, before the current one?", "previous"),
        ("when was it originally due?", "original"),
        ("what did i pack before the trip?", "event"),
        ("who painted the fence?", "event"),
        ("wo wohne ich?", "unknown"),
        ("it is broken now and " * 10, "message"),
    ],
)
def test_a_query_is_told_to_be_about_the_present_the_past_or_an_event(query, tense):
    assert tense_of(query) == tense


@pytest.mark.parametrize("episode", [None, "one chat"])
@pytest.mark.parametrize(
    ("texts", "query", "first"),
    [
        (MOVE, "Where do I live?", 1),
        (MOVE, "Where did I live before I moved?", 0),
        (MOVE, "When did I live in Berlin?", 0),
        (["My sister lives in Oslo.", MOVE[1]], "Where does my sister live?", 0),
        (["I'm allergic to nuts.", "I'm allergic to cats."], "Am I allergic to nuts?", 0),
        (["My mother's birthday is in May.", "My father's birthday is in June."], MOTHERS, 0),
        (["I speak Polish.", "My neighbour speaks Greek."], "Which language do I speak?", 0),
        ([MOVE[0], "My wife and I moved to Lisbon."], "Where do I live?", 1),
    ],
)
def test_the_version_that_is_asked_for_comes_first(embedder, texts, query, first, episode):
    assert scores(embedder, query, texts, episode=episode).argmax() == first


def test_a_close_retelling_in_another_episode_needs_no_word_of_change(embedder):
    texts = ["I keep my passport in the desk drawer.", "My passport is in the safe."]
    query = "Where do I keep my passport?"
    assert scores(embedder, query, texts).argmax() == 1
    assert scores(embedder, query, texts, episode="one chat").argmax() == 0


def test_neither_another_speaker_nor_less_trusted_text_replaces_a_fact(embedder):
    assert scores(embedder, "Where do I live?", MOVE, trust=[1, 2]).argmax() == 1
    assert scores(embedder, "Where do I live?", MOVE, trust=[1, 0]).argmax() == 0
    assert scores(embedder, "Where do I live?", MOVE, speakers=["Ana", "Bo"]).argmax() == 0


def test_a_statement_changes_no_other_turns_score(embedder):
    turns = ["Hello.", "I keep bees. Which city did you grow up in?", "Porto.", "Nice city."]
    query = "Which city did she grow up in?"
    alone = scores(embedder, query, turns, episode="chat")
    with_statement = scores(
        embedder,
        query,
        [*turns[:2], "I keep bees.", *turns[2:]],
        episode="chat",
        part_of=[0, 0, 1, 0, 0],
        kind=[EPISODE, EPISODE, STATEMENT, EPISODE, EPISODE],
    )
    np.testing.assert_allclose(np.delete(with_statement, 2), alone, atol=1e-5)


def test_a_short_statement_is_not_slight(embedder):
    kinds = [STATEMENT, EPISODE]
    statement, turn = scores(embedder, "bees", ["I keep bees."] * 2, episode="chat", kind=kinds)
    assert statement > turn + 1
