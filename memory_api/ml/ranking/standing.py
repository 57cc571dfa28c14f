"""Rank an owner's lasting statements among themselves, and find the needs among them unopened."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import STATEMENT, Candidates
from memory_api.ml.ranking.terms import HashTerms, terms
from policies.needs import is_allergy, is_need

# No word has a space, so no query matches these.
_ALLERGY, _NEED = "an allergy", "a need"
# An index that was built without those marks still has the commonest words.
ALLERGY_TERMS = (_ALLERGY, *terms("allergy allergic anaphylaxis"))
NEED_TERMS = (_NEED, *terms("intolerant coeliac celiac diabetes vegan vegetarian wheelchair"))
# A statement twice as long takes the room of two, so it must be that much nearer.
_WORDS_PER_DEVIATION = 25


class Standing(NamedTuple):
    """Ids, best first. The index can only suggest a need: the text decides."""

    statements: list[int]
    allergies: list[int]
    needs: list[int]


def marks(chunk: str) -> list[str]:
    """The terms to index beside a chunk's words."""
    return [_ALLERGY if is_allergy(chunk) else _NEED] if is_need(chunk) else []


def nearest(chunks: Candidates, hash_terms: HashTerms) -> Standing:
    """By meaning alone: what was said around a statement does not make it bear on a request."""
    rows = np.flatnonzero(chunks.kind == STATEMENT)
    if not len(rows):
        return Standing([], [], [])
    similarity = chunks.similarity[rows]
    length = np.minimum(chunks.words[rows] / _WORDS_PER_DEVIATION, 2)
    rows = rows[np.argsort(length * similarity.std() - similarity, kind="stable")]
    ends = chunks.term_counts.cumsum()

    def having(wanted: tuple[str, ...]) -> NDArray[np.intp]:
        found = np.isin(chunks.terms, np.frombuffer(hash_terms(wanted), np.uint32))
        return rows[np.isin(rows, ends.searchsorted(np.flatnonzero(found), "right"))]

    groups = (rows, having(ALLERGY_TERMS), having(NEED_TERMS))
    return Standing(*(list(dict.fromkeys(chunks.memory_id[own].tolist())) for own in groups))
