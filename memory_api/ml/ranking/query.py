"""Parse the text of a search into what ranking needs."""

from dataclasses import dataclass
from datetime import datetime

import regex

from memory_api.ml.ranking.dates import Period, named_periods
from memory_api.ml.ranking.tense import Tense, tense_of
from memory_api.ml.ranking.terms import STOP_WORDS, codes, fold, terms, words

# The speakers, as chat formats name them, that a pronoun in a query stands for.
_SPEAKERS_BY_PRONOUN = {
    **dict.fromkeys(["i", "me", "my", "mine", "myself"], ("user", "human")),
    **dict.fromkeys(["you", "your"], ("assistant", "ai")),
}
# "Can you suggest a film?" does not ask what the assistant said.
_REQUEST = regex.compile(r"\b(?:can|could|would|will|do|thank) you\b")
# These hold digits but identify nothing: 250, 2019, 1990s, 12th, 10-year, 7:30, 2.5.
_QUANTITY = regex.compile(r"(?:\d{1,3}|(?:19|20)\d\d)(?:[.:/-]\d{1,2})?(?:-?[a-z]+)*+|.{1,3}")
_CAPITALISED_WITHIN = regex.compile(r"(?<=.)\b[A-Z][a-z]*+\b", regex.DOTALL)
_AFTER_DETERMINER = regex.compile(r"\b(?:my|our|the) (\w+)")
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")


@dataclass(frozen=True, slots=True)
class Query:
    terms: tuple[str, ...]
    """Each once."""
    codes: frozenset[str]
    """The terms that look like an id or an error code."""
    names: tuple[str, ...]
    """The words that could name a speaker. "I" names the user, and "you" the assistant."""
    subjects: tuple[str, ...]
    """The terms that say whose or which it is about: "mother" in "my mother's birthday"."""
    periods: tuple[Period, ...]
    latin_script: bool
    """Whether most of its words are in the Latin script."""
    tense: Tense


def parse_query(text: str, asked_at: datetime) -> Query:
    folded = fold(text)
    found = dict.fromkeys(words(folded))
    # "Will" may be a name where "will" is not.
    capitalised = {word.lower() for word in _CAPITALISED_WITHIN.findall(text)}
    names = [word for word in found if word not in STOP_WORDS or word in capitalised]
    periods, tense = tuple(named_periods(text, asked_at)), tense_of(folded)
    if tense != "message":
        pronouns = dict.fromkeys(words(_REQUEST.sub("", folded)))
        names += [name for word in pronouns for name in _SPEAKERS_BY_PRONOUN.get(word, ())]
    return Query(
        terms=tuple(dict.fromkeys(terms(folded))),
        codes=frozenset(code for code in codes(folded) if not _QUANTITY.fullmatch(code)),
        names=tuple(names),
        subjects=tuple(terms(" ".join(_AFTER_DETERMINER.findall(folded)))),
        periods=periods,
        latin_script=2 * sum(bool(_NOT_LATIN.match(word)) for word in found) <= len(found),
        tense="event" if periods and tense == "unknown" else tense,
    )
