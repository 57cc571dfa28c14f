import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retention import phrases, quotes
from retention.phrases import Phrases
from tests.harness.fuzzing import seeded

words = st.lists(st.sampled_from(["a", "a", "aa", "b", "ß"]), min_size=1, max_size=12).map(" ".join)


@seeded(200)
@given(st.lists(words, max_size=3), words, st.sampled_from([-sys.maxsize, sys.maxsize]))
def test_comparing_and_scanning_both_find_every_run_of_whole_words(wanted, text, step):
    def folded(part):
        return part.replace(" ", "").casefold()

    starts = [n for n in range(len(text)) if n == 0 or text[n - 1] == " "]
    ends = [n + 1 for n in range(len(text)) if text[n + 1 : n + 2] in ("", " ")]
    expected = {(s, e) for s in starts for e in ends if folded(text[s:e]) in map(folded, wanted)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases, "_CHARACTERS_A_STEP", step)
        assert set(Phrases(wanted).occurrences(text)) == expected


def test_a_long_phrase_is_not_compared_at_each_word_of_a_repetitive_text(monkeypatch):
    monkeypatch.setattr(Phrases, "_holds", lambda *_: pytest.fail("It was compared."))
    phrase, filler = "a " * 500 + "b" + " a" * 500, "a " * 5000
    found = Phrases([phrase]).occurrences(filler + phrase)
    assert list(found) == [(len(filler), len(filler + phrase))]


@pytest.mark.parametrize("layout", ["%s", '{"note": "%s"}'])
def test_a_text_in_which_each_marker_completes_another_quote_is_blanked(layout):
    said = "Was treated for gout in May"
    text = layout % ("Kept. " + "before it " * 100 + said + " and after it" * 100)
    spans = quotes.Quotes([said, f"before it {quotes.MARKER} and after it"]).find(text)
    assert quotes.apply(text, spans) == layout % quotes.MARKER


@pytest.mark.parametrize("filler", ["-", "ß", "\u200b", "…"])
def test_a_phrase_is_found_wherever_a_long_text_is_cut_into_pieces(monkeypatch, filler):
    monkeypatch.setattr(phrases, "_FOLDED_AT_ONCE", 8)
    monkeypatch.setattr(phrases, "_SCANNED_AT_ONCE", 16)
    wanted, said = Phrases(["große straße"]), "GROSSE  Straße"
    for length in range(40):
        before = filler * length + " "
        for after in ("", "  ", " " + filler * 20):
            found = list(wanted.occurrences(before + said + after))
            assert found == [(len(before), len(before + said))]
        assert not list(wanted.occurrences(f"{before}{said}n"))
