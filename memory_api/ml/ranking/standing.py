"""Rank an owner's lasting statements among themselves, and find the needs among them unopened."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import EPISODE, STATEMENT, Candidates
from memory_api.ml.ranking.terms import HashTerms, terms
from policies.needs import is_allergy, is_need
from policies.own_words import taking_back
from retention.sentences import sentences

# No word has a space, so no query matches these.
_ALLERGY, _NEED, CORRECTION = "an allergy", "a need", "a correction"
MOST_CORRECTIONS = 30
_LONGEST_CORRECTION = 400  # Characters. A longer chunk is searched for one only if it has a need.
# An index that was built without those marks still has the commonest words.
ALLERGY_TERMS = (_ALLERGY, *terms("allergy allergic anaphylaxis"))
NEED_TERMS = (_NEED, *terms("intolerant coeliac celiac diabetes vegan vegetarian wheelchair"))
# A statement twice as long takes the room of two, so it must be that much nearer.
_WORDS_PER_DEVIATION = 25
_MIN_SAMPLE, _SAMPLE = 10, 64


class Standing(NamedTuple):
    """Ids, best first. The index can only suggest a need: the text decides."""

    statements: list[int]
    allergies: list[int]
    needs: list[int]
    corrections: list[int]  # Episodes, newest first.


def marks(chunk: str) -> list[str]:
    """The terms to index beside a chunk's words."""
    found = [_ALLERGY if is_allergy(chunk) else _NEED] if is_need(chunk) else []
    spans = sentences(chunk) if found or len(chunk) <= _LONGEST_CORRECTION else ()
    if any((back := taking_back(chunk[start:end])) and back.mends for start, end in spans):
        found.append(CORRECTION)
    return found


def nearest(chunks: Candidates, hash_terms: HashTerms) -> Standing:
    """By meaning alone: what was said around a statement does not make it bear on a request."""
    ends = chunks.term_counts.cumsum()

    def having(wanted: tuple[str, ...], rows: NDArray[np.intp]) -> NDArray[np.intp]:
        found = np.isin(chunks.terms, np.frombuffer(hash_terms(wanted), np.uint32))
        return rows[np.isin(rows, ends.searchsorted(np.flatnonzero(found), "right"))]

    def ids(rows: NDArray[np.intp]) -> list[int]:
        return list(dict.fromkeys(chunks.memory_id[rows].tolist()))

    messages = np.flatnonzero(chunks.kind == EPISODE)[::-1]
    corrections = ids(having((CORRECTION,), messages))[:MOST_CORRECTIONS] if len(messages) else []
    rows = np.flatnonzero(chunks.kind == STATEMENT)
    if not len(rows):
        return Standing([], [], [], corrections)
    similarity = chunks.similarity[rows] - _usual_similarity(chunks, rows)
    length = np.minimum(chunks.words[rows] / _WORDS_PER_DEVIATION, 2)
    rows = rows[np.argsort(length * similarity.std() - similarity, kind="stable")]
    allergies, needs = having(ALLERGY_TERMS, rows), having(NEED_TERMS, rows)
    return Standing(ids(rows), ids(allergies), ids(needs), corrections)


def _usual_similarity(chunks: Candidates, rows: NDArray[np.intp]) -> NDArray[np.float32]:
    """Of these chunks to the owner's messages, by their signs. Sketches have none, and get 0.

    "I'm interested in moss" is somewhat like any request, and would be shown for all of them.
    """
    messages = np.flatnonzero(chunks.kind == EPISODE)
    if len(messages) < _MIN_SAMPLE or not chunks.signs.size:
        return np.zeros(len(rows), np.float32)
    sample, own = (
        2 * np.unpackbits(chunks.signs[some], axis=1).astype(np.float32) - 1
        for some in (messages[:: len(messages) // _SAMPLE + 1], rows)
    )
    usual: NDArray[np.float32] = np.sin(np.pi / 2 * (own @ sample.mean(axis=0)) / own.shape[1])
    return usual
