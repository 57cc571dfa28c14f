"""The shortcuts of an erasure's search agree with the full search."""

import json
from urllib.parse import quote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from retention import members, phrases
from retention.quotes import Quotes
from tests.harness.fuzzing import seeded, spliced

sayings = spliced(
    *("I do.", "Next steps:\n", "Mel: ", "is vegan", "Hauptstraße 5", "Kırmızı İz", "ΟΔΟΣ μου"),
    *("café ﬁve", "doesn’t", "живу тут", "花生过敏。", "ฉันอยู่ที่นี่", "서울에 산다", "أنا هنا", "मैं यहाँ"),
    *("a/b~c", '"no"', "🥜", "[erased]", "long " * 15, " ", " ", ". "),
    most=4,
)
SPELLINGS = [
    str.upper,
    str.casefold,
    lambda text: text.replace(" ", "\n\x1f\u00a0"),
    lambda text: text.replace(" ", ""),
    "\u200b".join,
    lambda text: text[: len(text) // 2],
    lambda text: f"Well, {text} (so)",
    lambda text: "- " * 510 + text,
    json.dumps,
    lambda text: json.dumps({text: 1}, ensure_ascii=False),
]
PLACES = [
    lambda text: text,
    lambda text: {"content": "", "tags": ["a", text]},
    lambda text: {"value": [1, None, {text: True}]},
    lambda text: {"$fixed": {"pairs": 1}, "data": [[{"$fixed": text}, 1]]},
    lambda text: {"patch": [{"path": "/" + text.replace("~", "~0").replace("/", "~1")}]},
    lambda text: {"state_schema": {"$ref": f"#/$defs/{quote(text, safe='')}"}},
]


@seeded(600)
@given(sayings, st.lists(st.sampled_from(SPELLINGS), max_size=2), st.sampled_from(PLACES))
@example("a/b~c is vegan", [], PLACES[4])
@example("I do.", [str.upper], PLACES[2])
def test_a_document_that_is_ruled_out_has_no_quote(said, spellings, place):
    quotes, text = Quotes([said]), said
    for spelling in spellings:
        text = spelling(text)
    if not quotes.may_be_in(document := place(text)):
        assert not quotes.find(document)
        assert not members.find(document, "data", quotes.find, b"key").renames


@pytest.mark.parametrize("text", ["I am allergic to cats.", '"50% off",\nsaid Zoë', "花生"])
def test_other_words_are_ruled_out(text):
    assert not Quotes(["I am allergic to peanuts. I do."]).may_be_in({"content": text})


def test_ascii_is_folded_as_any_other_text_is():
    text = "".join(f"{chr(code)}A" for code in range(128))
    assert phrases.Folded(text).text == text.translate(phrases._FOLDING)
