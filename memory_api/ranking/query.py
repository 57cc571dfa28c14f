"""What ranking reads from the text of a search."""

from dataclasses import dataclass
from datetime import datetime

from memory_api.ranking.dates import Period, named_periods
from memory_api.ranking.terms import STOP_WORDS, codes, fold, terms, words

_FIRST_PERSON = frozenset({"i", "me", "my", "mine", "myself"})
_NAMES_OF_THE_USER = ("user", "human")
# Shorter ones are mostly amounts and ordinals.
_MIN_CODE_LENGTH = 4


@dataclass(frozen=True, slots=True)
class Query:
    terms: tuple[str, ...]
    """Each once."""
    codes: frozenset[str]
    """The terms that look like an id or an error code."""
    names: tuple[str, ...]
    """The words that could name a speaker. The first person names the user."""
    periods: tuple[Period, ...]


def parse_query(text: str, asked_at: datetime) -> Query:
    folded = fold(text)
    found = dict.fromkeys(words(folded))
    # "Will" may be a name where "will" is not.
    names = [word for word in found if word not in STOP_WORDS or word.title() in text[1:]]
    if not _FIRST_PERSON.isdisjoint(found):
        names += _NAMES_OF_THE_USER
    return Query(
        terms=tuple(dict.fromkeys(terms(folded))),
        codes=frozenset(code for code in codes(folded) if len(code) >= _MIN_CODE_LENGTH),
        names=tuple(names),
        periods=tuple(named_periods(folded, asked_at)),
    )
