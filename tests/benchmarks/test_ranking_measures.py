from datetime import UTC, datetime

import pytest

from benchmarks import changed_facts, relevance
from benchmarks.datasets import History, Question, Turn
from benchmarks.recall import load


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "floor"), [("present", 0.8), ("past", 0.9), ("unchanged", 0.65)])
def test_the_right_version_mostly_comes_first(admin, cases, floor):
    assert changed_facts.right_first(admin, changed_facts.written_cases()[cases]) >= floor


def test_the_cut_off_is_measured_on_the_right_owner_and_the_wrong_one(admin):
    told = {"I keep bees.": "Do I keep bees?", "My car is a Fiat.": "Which car is mine?"}
    owners = []
    for text, asked in told.items():
        turn = Turn(text, "user", "1", datetime(2024, 1, 1, tzinfo=UTC))
        owners.append(load(admin, History(text, [turn], [Question(asked, frozenset([0]), "")])))
    assert relevance.effect(admin, owners) == relevance.Effect(1, 1)
    assert relevance.effect(admin, owners, 0) == relevance.Effect(0, 1)
    assert relevance.effect(admin, owners, 1) == relevance.Effect(1, 0)
