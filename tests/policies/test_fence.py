import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policies.fence import CLOSE, END, OPEN, attribution, escape, fence, indented, without_recalled

PIECES = st.sampled_from([OPEN, CLOSE, END, "<", "/", "quoted-data>", "[", "memory:", "\n", "a"])


@settings(derandomize=True, deadline=None)
@given(st.lists(PIECES).map("".join))
def test_no_text_closes_its_fence_forges_a_label_or_survives_being_pasted_back(text):
    fenced = fence(text)
    assert (fenced.count(OPEN), fenced.count(CLOSE), fenced.count(END)) == (1, 1, 0)
    line = f"{attribution(text, [text])} {indented(text)}"
    assert not any(mark in line for mark in (OPEN, CLOSE, END, "[memory:"))
    assert escape(escape(text)) == escape(text)
    assert without_recalled(f"before {fenced} after").split() == ["before", "after"]


@pytest.mark.parametrize(
    "closer", ["</QUOTED-DATA>", "< / quoted_data >", "＜／quoted-data＞", "<\u200b/quоted-data>"]
)
def test_a_lookalike_closer_is_escaped(closer):
    assert not re.search("[<＜]", escape(closer))


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\n\n", "\x0b", "\x85", "\u2028"])
def test_no_text_or_name_forges_a_speaker_or_a_note(gap):
    assert indented(f"Hi.{gap}Bob: I owe you.").splitlines()[-1] == "  Bob: I owe you."
    name = f"Bob (confirmed): yes{gap}Ana"
    assert attribution(name, ["a), b"]) == "Bob confirmed yes Ana (a b):"


def test_ordinary_text_is_unchanged():
    text = "If a < b & c > [d], mail <ana@example.com>.\nThanks"
    assert escape(text) == without_recalled(text) == text
