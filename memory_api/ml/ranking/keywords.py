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
    total, count, summed = len(lengths), np.count_nonzero(counted), lengths.sum(where=counted)
    bm25, completeness, codes, coverage = scores = KeywordScores(*np.zeros((4, total)))
    if not query.terms or not summed:
        return scores

    chunk, term, repeats = _matches(query.terms, owners)
    holders = np.bincount(term, counted[chunk], len(query.terms))
    rarity = np.log1p((count + _BACKGROUND_CHUNKS - holders + 0.5) / (holders + 0.5))
    length = 1 + _LENGTH_NORMALISATION * (lengths[chunk] / (summed / count) - 1)
    strength = repeats * (_SATURATION + 1) / (repeats + _SATURATION * length)
    # From here on, an element for each chunk that matched. The rest all score alike.
    firsts = _run_starts(chunk)
    chunk, whole, own = chunk[firsts], float(rarity.sum()), rarity[term]
    points, held = np.add.reduceat(own * strength, firsts), np.add.reduceat(own, firsts)
    mean = float(points.sum(where=counted[chunk])) / count
    variance = float((points**2).sum(where=counted[chunk])) / count - mean**2
    spread = max(1.0, max(variance, 0.0) ** 0.5 / _MAX_SPREAD)
    bm25.fill(-mean / spread)
    bm25[chunk] = (points - mean) / spread
    completeness[chunk] = (held / whole) ** _STRICTNESS
    covered = held / max(whole, _RARE)
    if query.codes:
        is_code = np.array([name in query.codes for name in query.terms])
        codes[chunk] = np.add.reduceat(own * is_code[term], firsts)
        covered = np.maximum(covered, _CODE_COVERAGE * np.minimum(codes[chunk] / _RARE, 1))
    coverage[chunk] = covered
    return scores


def _matches(
    terms: Sequence[str], owners: Sequence[Owner]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of a chunk and a query term in it, and how often the term is there."""
    pairs = []
    first_chunk = 0
    for candidates, hash_terms in owners:
        chunk, term = candidates.holding(np.frombuffer(hash_terms(terms), np.uint32))
        pairs.append((first_chunk + chunk) * len(terms) + term)
        first_chunk += len(candidates.term_counts)
    every = np.sort(np.concatenate(pairs))
    firsts = _run_starts(every)
    chunk, term = np.divmod(every[firsts], len(terms))
    return chunk, term, every.searchsorted(every[firsts], "right") - firsts


def _run_starts(values: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where each run of equal values starts."""
    opens = np.ones(len(values), np.bool_)
    opens[1:] = values[1:] != values[:-1]
    return opens.nonzero()[0]
