"""The conversation benchmark scores what a context shows, and fails on a missed target."""

from contextlib import nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from benchmarks import conversations
from benchmarks.compare_contexts import filled
from benchmarks.datasets import History, Question, Turn
from memory_api.ml.token_count import count_tokens

TURN = "one two three four five six seven eight nine ten eleven twelve"


@pytest.mark.parametrize(
    ("context", "shown"),
    [
        (f"user: {TURN.upper()}.", 1),
        ("user: one two three four five six(cut)", 1),
        ("user: one two three four five(cut)", 0),
        (" ".join(reversed(TURN.split())), 0),
    ],
)
def test_a_turn_counts_once_half_of_it_is_shown_in_order(context, shown):
    assert conversations.evidence_shown([TURN], context) == shown


def test_a_peers_budget_is_filled_past_a_result_that_does_not_fit():
    text = filled(["I keep bees.", TURN * 9, "I row.", TURN], 12)
    assert text == "I keep bees.\nI row." and count_tokens(text) <= 12


def test_only_the_users_evidence_is_scored_and_a_small_budget_misses_it(admin, tmp_path):
    at = datetime(2024, 1, 1, tzinfo=UTC)
    turns = [Turn("Where do bees go in winter?", "user", "1", at), Turn(TURN, "assistant", "1", at)]
    questions = [Question("bees", frozenset(evidence), "") for evidence in ([0, 1], [1])]
    bench = conversations.Bench(admin, tmp_path, tmp_path, 1, None)
    histories = [History("bees", turns, questions)]
    assert list(conversations.in_context(bench, histories, 2000)) == [1]
    assert list(conversations.in_context(bench, histories, 5)) == [0]


@pytest.mark.parametrize(("first", "status"), [(0.5, 0), (0.49, 1)])
def test_one_missed_target_fails_the_command(monkeypatch, first, status):
    server = SimpleNamespace(key="", client=nullcontext)
    parts = {"a": ("A", 0.5, lambda _: [first]), "b": ("B", 0.5, lambda _: [1])}
    monkeypatch.setattr(conversations, "PARTS", parts)
    monkeypatch.setattr(conversations, "server_in", lambda *_, **__: nullcontext(server))
    monkeypatch.setattr("sys.argv", ["conversations", "data"])
    with pytest.raises(SystemExit) as stopped:
        conversations.main()
    assert stopped.value.code == status
