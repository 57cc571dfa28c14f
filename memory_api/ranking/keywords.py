"""BM25 over keyed term hashes, with statistics from the visible chunks alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_api.ranking.candidates import Candidates
from memory_api.ranking.query import Query
from memory_api.ranking.terms import HashTerms

_SATURATION = 1.2  # BM25's k1
_LENGTH_NORMALISATION = 0.5  # BM25's b


def keyword_scores(
    query: Query, owners: Sequence[tuple[Candidates, HashTerms]]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For all the owners' chunks in turn: BM25, and the share held of the query's codes."""
    lengths = np.concatenate([candidates.term_counts for candidates, _ in owners])
    total = len(lengths)
    if not query.terms or not lengths.any():
        return np.zeros(total), np.zeros(total)

    chunk, term, repeats = _matches(query.terms, owners)
    holders = np.bincount(term, minlength=len(query.terms))
    rarity = np.log1p((total - holders + 0.5) / (holders + 0.5))
    length = 1 + _LENGTH_NORMALISATION * (lengths[chunk] / lengths.mean() - 1)
    strength = repeats * (_SATURATION + 1) / (repeats + _SATURATION * length)
    is_code = np.array([name in query.codes for name in query.terms])
    return (
        np.bincount(chunk, rarity[term] * strength, total).astype(np.float64),
        np.bincount(chunk, is_code[term] / holders[term], total).astype(np.float64),
    )


def _matches(
    terms: Sequence[str], owners: Sequence[tuple[Candidates, HashTerms]]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of a chunk and a query term in it, and how often the term is there."""
    pairs = []
    first_chunk = 0
    for candidates, hash_terms in owners:
        wanted = np.frombuffer(hash_terms(terms), np.uint32)
        order = wanted.argsort()
        hits = np.flatnonzero(np.isin(candidates.terms, wanted, kind="sort"))
        term = order[wanted.searchsorted(candidates.terms[hits], sorter=order)]
        chunk = first_chunk + candidates.term_counts.cumsum().searchsorted(hits, "right")
        pairs.append(chunk * len(terms) + term)
        first_chunk += len(candidates.term_counts)
    distinct, repeats = np.unique(np.concatenate(pairs), return_counts=True)
    return distinct // len(terms), distinct % len(terms), repeats
