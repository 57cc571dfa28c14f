"""BM25 over keyed term hashes, with statistics from the visible chunks alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import Owner
from memory_api.ml.ranking.query import Query

_SATURATION = 1.2  # BM25's k1
_LENGTH_NORMALISATION = 0.5  # BM25's b
# Rarity is judged as if this many unrelated chunks were stored too. Among three memories no word
# would otherwise be rare.
_BACKGROUND_CHUNKS = 100
# A long query sums many terms, and would drown the other signals.
_MAX_SPREAD = 2.0
_STRICTNESS = 4
# The rarity of a term that about one chunk in fifty holds. Less than that proves little.
_RARE = 4.0
_CODE_COVERAGE = 0.8


class KeywordScores(NamedTuple):
    """An element per chunk, one owner after another."""

    bm25: NDArray[np.float64]
    """Centred on zero."""
    completeness: NDArray[np.float64]
    """1 for a chunk with every term of the query, and little for one that lacks a rare term."""
    codes: NDArray[np.float64]
    """The summed rarity of the query's codes that the chunk holds."""
    coverage: NDArray[np.float64]
    """From 0 to 1: how much of what is rare in the query it holds. A code counts for most."""


def keyword_scores(
    query: Query, owners: Sequence[Owner], counted: NDArray[np.bool_]
) -> KeywordScores:
    """Every chunk is scored, but statistics come from the `counted` ones."""
    lengths = np.concatenate([candidates.term_counts for candidates, _ in owners])
    total = len(lengths)
    if not query.terms or not lengths[counted].any():
        return KeywordScores(*np.zeros((4, total)))

    chunk, term, repeats = _matches(query.terms, owners)
    holders = np.bincount(term, counted[chunk], len(query.terms))
    rarity = np.log1p((counted.sum() + _BACKGROUND_CHUNKS - holders + 0.5) / (holders + 0.5))
    length = 1 + _LENGTH_NORMALISATION * (lengths[chunk] / lengths[counted].mean() - 1)
    strength = repeats * (_SATURATION + 1) / (repeats + _SATURATION * length)
    is_code = np.array([name in query.codes for name in query.terms])
    bm25 = np.bincount(chunk, rarity[term] * strength, total)
    held = np.bincount(chunk, rarity[term], total)
    codes = np.bincount(chunk, (rarity * is_code)[term], total).astype(np.float64)
    completeness = np.zeros(total)
    completeness[chunk] = (held[chunk] / rarity.sum()) ** _STRICTNESS
    return KeywordScores(
        bm25=(bm25 - bm25[counted].mean()) / max(1.0, float(bm25[counted].std()) / _MAX_SPREAD),
        completeness=completeness,
        codes=codes,
        coverage=np.maximum(
            held / max(rarity.sum(), _RARE), _CODE_COVERAGE * np.minimum(codes / _RARE, 1)
        ),
    )


def _matches(
    terms: Sequence[str], owners: Sequence[Owner]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of a chunk and a query term in it, and how often the term is there."""
    pairs = []
    first_chunk = 0
    for candidates, hash_terms in owners:
        wanted = np.frombuffer(hash_terms(terms), np.uint32)
        order = wanted.argsort()
        hits = np.flatnonzero(np.isin(candidates.terms, wanted))
        term = order[wanted.searchsorted(candidates.terms[hits], sorter=order)]
        chunk = first_chunk + candidates.term_counts.cumsum().searchsorted(hits, "right")
        pairs.append(chunk * len(terms) + term)
        first_chunk += len(candidates.term_counts)
    distinct, repeats = np.unique(np.concatenate(pairs), return_counts=True)
    return distinct // len(terms), distinct % len(terms), repeats
