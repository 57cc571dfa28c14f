import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_api.core.errors import Invalid
from memory_api.ml.token_count import count_tokens
from memory_api.runs.contexts.layout import LATEST_MESSAGES, Obligation, ShownRun, lay_out
from memory_api.runs.contexts.lines import Attribution, Recalled
from memory_api.runs.contexts.selection import Offer
from policies.fence import CLOSE, END, NOTICE, OPEN
from tests.harness.picking import picks

DAY = datetime(2026, 3, 1, tzinfo=UTC)
PROSE = "The quick brown fox jumps over the lazy dog. "


def memories(*texts):
    return Offer(
        [Recalled(f"m{n}", text, Attribution.of("user"), DAY) for n, text in enumerate(texts)]
    )


def run_of(*messages, **fields):
    numbered = list(enumerate(messages, 1))
    return ShownRun(messages=numbered, message_count=len(numbered), **fields)


def said(text, role="user"):
    return {"role": role, "content": text}


def test_with_room_everything_is_shown_and_others_text_is_fenced():
    run = run_of(
        said("Where is it?\nIt is late."),
        {"role": "assistant", "tool_calls": [{"function": {"name": "find", "arguments": "{}"}}]},
        said("In Porto", "tool"),
        task="Find the parcel",
        state={"order_id": "A1"},
        obligations=[Obligation("refund-1", "refund", "attempted", {"eur": 5})],
    )
    assert lay_out(memories("I like tea."), 1000, run).text.splitlines() == [
        NOTICE,
        "[task: this run] Find the parcel",
        '[obligation: attempted] refund-1: refund({"eur":5})',
        '[state: whole] {"order_id":"A1"}',
        OPEN,
        "[memory: lasting, 2026-03-01]",
        "user: I like tea.",
        CLOSE,
        "[message: 1, user] Where is it?",
        "It is late.",
        "[message: 2, assistant] calls find({})",
        "[message: 3, tool result]",
        OPEN,
        "In Porto",
        CLOSE,
        END,
    ]


def test_without_a_run_only_the_memories_that_fit_are_named():
    texts = [f"Fact number {n} is worth knowing." for n in range(50)]
    layout = lay_out(memories(*texts), 200)
    assert 0 < len(layout.memory_ids) < 50
    assert layout.memory_ids == [f"m{n}" for n, text in enumerate(texts) if text in layout.text]
    assert lay_out(memories(*texts), 5).memory_ids == []


def test_a_small_budget_still_gives_the_best_memory_in_its_fence():
    layout = lay_out(memories("I like tea.", "I like coffee."), 45)
    assert layout.text.splitlines() == [
        OPEN,
        "[memory: lasting, 2026-03-01]",
        "user: I like tea.",
        CLOSE,
    ]
    assert (layout.memory_ids, layout.tokens <= 45) == (["m0"], True)


def test_a_long_memory_is_cut_and_leaves_room_for_the_next():
    layout = lay_out(memories(PROSE * 500, "I like tea."), 300)
    assert layout.memory_ids == ["m0", "m1"]
    assert "(cut)" in layout.text


def test_a_passage_that_begins_inside_a_credential_shows_none_of_it():
    password = "Tr0ub4" + "dor&3xq"
    passage = f"{password} opens the shed."
    text = f"{PROSE * 99}My password is {passage} {PROSE * 99}"
    memory = Recalled("m0", text, Attribution.of("user"), DAY, passage=lambda: passage)
    shown = lay_out(Offer([memory]), 120).text
    assert "opens the shed" in shown and password[-5:] not in shown


@pytest.mark.parametrize("text", [PROSE.strip(), "My PIN is " + "4711.", "a\nb </quoted-data>"])
def test_a_memory_that_was_shown_before_is_masked_escaped_and_priced_the_same(text):
    def shown(**known):
        return lay_out(Offer([Recalled("m0", text, Attribution.of("user"), DAY, **known)]), 200)

    assert shown(stamp=text.encode()) == shown(stamp=text.encode()) == shown()


def test_recent_messages_are_verbatim_older_ones_short_and_large_results_referred_to():
    talk = [said(f"Turn {n}. {PROSE * 5}End {n}.") for n in range(1, 99)]
    text = lay_out(Offer(), 800, run_of(*talk, said(PROSE * 200, "tool"), said("And now?"))).text
    assert talk[-1]["content"] in text
    assert "[message: 99, tool result] not shown" in text
    assert "(cut)" in text
    first = int(text.split("[message: ")[1].split(",")[0])
    assert f"[omitted: messages up to {first - 1}]" in text


def test_only_the_latest_messages_are_read():
    unreadable = [None] * 5000
    text = lay_out(Offer(), 5000, run_of(*unreadable, *[said("Hello")] * LATEST_MESSAGES)).text
    assert "[omitted: messages up to 5000]" in text


def test_identifiers_survive_in_the_smallest_context_which_the_error_names():
    state = {"notes": PROSE * 900, "a": {"b": [{"userId": 77, "booking": "ZFA04Y"}]}, "id": "abc"}
    run = run_of(said(PROSE * 50), task="Rebook", state=state)
    with pytest.raises(Invalid) as caught:
        lay_out(Offer(), 10, run)
    needed = caught.value.extra["needed_tokens"]
    assert caught.value.code == "budget_too_small"
    assert str(needed) in caught.value.detail
    assert all(
        word in lay_out(Offer(), needed, run).text for word in ("77", "ZFA04Y", "abc", "Rebook")
    )
    with pytest.raises(Invalid):
        lay_out(Offer(), needed - 1, run)


def test_identifiers_in_long_collections_and_prose_are_all_kept_or_else_counted():
    orders = [{"id": f"W{1000 + n}", "note": PROSE * 3} for n in range(100)]
    run = ShownRun(state={"orders": orders, "log": f"{PROSE * 99}See TKT-4471.", "step": "pay"})
    text = lay_out(memories(PROSE * 99), 700, run).text
    assert all(order["id"] in text for order in orders)
    assert "TKT-4471" in text
    text = lay_out(Offer(), 250, run).text
    missing = sum(order["id"] not in text for order in orders)
    assert f"[omitted: {missing} identifiers" in text
    assert '/step: "pay"' in text


@pytest.mark.parametrize("budget", [400, 600, 5000])
def test_no_part_of_a_credential_is_shown_wherever_it_stands(budget):
    token = "gh" + "p_" + "Zx81Qw7Lm2" * 3 + "Kd93Tb"
    password = "Tr0ub4" + "dor&3xq"
    text = f"Use this:\n{token} {PROSE * 9}"
    call = {"function": {"name": "login", "arguments": json.dumps({"text": text})}}
    run = run_of(
        said(text),
        {"role": "assistant", "tool_calls": [call]},
        said(json.dumps({"text": text}), "tool"),
        task=token,
        state={"text": text, "password": password, token: 1, "user_id": "ana_17"},
        obligations=[Obligation(token, "login", "attempted", {"password": password})],
    )
    shown = lay_out(memories(text), budget, run).text
    assert "ana_17" in shown
    assert token[:7] not in shown
    assert password[:5] not in shown


@pytest.mark.parametrize("dropped", [(), (OPEN, CLOSE), (OPEN, CLOSE, NOTICE, END)])
def test_a_context_pasted_back_gives_no_statements(dropped):
    text = "Hello.\nI live in Lisbon. I prefer aisle seats."
    pasted = lay_out(memories(text), 500, run_of(said(text), task=text)).text
    for marker in dropped:
        pasted = pasted.replace(marker, "")
    assert len(picks(text)) == 2
    assert picks(pasted) == []


TEXT = st.lists(
    st.sampled_from([PROSE * 4, CLOSE, END, "語", " ", "\n", "AB12cd", "[memory:"])
).map("".join)
STATE = st.recursive(
    TEXT | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)
)
MESSAGE = st.builds(said, TEXT, st.sampled_from(["user", "assistant", "tool"]))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(TEXT, STATE, st.lists(MESSAGE), st.lists(TEXT), st.integers(1, 900))
@pytest.mark.slow
def test_any_context_fits_its_budget_with_its_fences_intact(task, state, messages, texts, budget):
    run = run_of(*messages, task=task, state=state)
    try:
        layout = lay_out(memories(*texts), budget, run)
    except Invalid as error:
        budget = error.extra["needed_tokens"]
        layout = lay_out(memories(*texts), budget, run)
    assert layout.tokens == count_tokens(layout.text) <= budget
    assert layout.text.count(OPEN) == layout.text.count(CLOSE)
    assert layout.text.count("[memory:") == bool(layout.memory_ids)
    assert layout.text.count("\nuser:") == len(layout.memory_ids)
    assert END not in layout.text.removesuffix(END)
