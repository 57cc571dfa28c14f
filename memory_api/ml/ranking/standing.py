"""Rank an owner's lasting statements among themselves, and find the needs among them unopened."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import EPISODE, STATEMENT, Candidates, shared
from memory_api.ml.ranking.terms import HashTerms, terms
from policies.needs import is_allergy, is_need
from policies.own_words import mends
from retention.sentences import sentences

# No word has a space, so no query matches these.
_ALLERGY, _NEED, _CORRECTION = "an allergy", "a need", "a correction"
_MOST_CORRECTIONS = 30
_LONGEST_CORRECTION = 400  # Characters. A longer chunk is searched for one only if it has a need.
# An index that was built without those marks still has the commonest words.
ALLERGY_TERMS = (_ALLERGY, *terms("allergy allergic anaphylaxis"))
_NEED_TERMS = (_NEED, *terms("intolerant coeliac celiac diabetes vegan vegetarian wheelchair"))
_MARKS = tuple(dict.fromkeys([_CORRECTION, *ALLERGY_TERMS, *_NEED_TERMS]))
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
    if any(mends(chunk[start:end]) for start, end in spans):
        found.append(_CORRECTION)
    return found


def nearest(chunks: Candidates, hash_terms: HashTerms) -> Standing:
    """By meaning alone: what was said around a statement does not make it bear on a request."""
    if len(rows := np.flatnonzero(chunks.kind == STATEMENT)):
        similarity = chunks.similarity[rows] - _usual_similarity(chunks)
        length = np.minimum(chunks.words[rows] / _WORDS_PER_DEVIATION, 2)
        rows = rows[np.argsort(length * similarity.std() - similarity, kind="stable")]
    return in_order(chunks, hash_terms, list(dict.fromkeys(chunks.memory_id[rows].tolist())))


def in_order(chunks: Candidates, hash_terms: HashTerms, statements: list[int]) -> Standing:
    """For statements that are ranked already."""
    rows, mark = chunks.holding(chunks.hashes(hash_terms, _MARKS))
    allergies, needs, corrections = set[int](), set[int](), set[int]()
    for row, term in zip(rows.tolist(), map(_MARKS.__getitem__, mark.tolist()), strict=True):
        if term != _CORRECTION:
            (allergies if term in ALLERGY_TERMS else needs).add(chunks.memory_id.item(row))
        elif chunks.kind[row] == EPISODE:
            corrections.add(chunks.memory_id.item(row))
    return Standing(
        statements,
        [id_ for id_ in statements if id_ in allergies],
        [id_ for id_ in statements if id_ in needs],
        sorted(corrections, reverse=True)[:_MOST_CORRECTIONS],
    )


@shared
def _usual_similarity(chunks: Candidates) -> NDArray[np.float32]:
    """Of each statement to the owner's messages, by their signs.

    "I'm interested in moss" is somewhat like any request, and would be shown for all of them.
    """
    rows, messages = (np.flatnonzero(chunks.kind == kind) for kind in (STATEMENT, EPISODE))
    if len(messages) < _MIN_SAMPLE:
        return np.zeros(len(rows), np.float32)
    sample, own = (
        2 * np.unpackbits(chunks.signs[some], axis=1).astype(np.float32) - 1
        for some in (messages[:: len(messages) // _SAMPLE + 1], rows)
    )
    usual: NDArray[np.float32] = np.sin(np.pi / 2 * (own @ sample.mean(axis=0)) / own.shape[1])
    return usual
