"""Orders the memories of one search. docs/recall.md explains each signal and what it is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memory_api.ranking.candidates import Candidates
from memory_api.ranking.entries import hash_names
from memory_api.ranking.keywords import keyword_scores
from memory_api.ranking.query import Query
from memory_api.ranking.terms import HashTerms

__all__ = ["RERANK_CANDIDATES", "Candidates", "Weights", "blend", "score"]

RERANK_CANDIDATES = 30
Scores = NDArray[np.float64]

_NEIGHBOUR_SHARES = {-2: 0.2, -1: 0.4, 1: 0.2, 2: 0.1}
_SHORT_TURN_WORDS = 40
_DAY = 86_400


@dataclass(frozen=True, slots=True)
class Weights:
    meaning: float = 0.5
    keywords: float = 0.5
    codes: float = 4.0
    neighbours: float = 1.0
    episode: float = 0.5
    date: float = 3.0
    speaker: float = 1.5


DEFAULT_WEIGHTS = Weights()


def score(
    query: Query,
    owners: Sequence[tuple[Candidates, HashTerms]],
    weights: Weights = DEFAULT_WEIGHTS,
) -> list[tuple[NDArray[np.int64], Scores]]:
    """Per owner, its memory ids in rising order and their scores, comparable across owners."""
    if not any(len(candidates.memory_id) for candidates, _ in owners):
        return [(candidates.memory_id, np.empty(0)) for candidates, _ in owners]
    keywords, codes = keyword_scores(query, owners)
    similarity = np.concatenate([candidates.similarity for candidates, _ in owners])
    relevance = weights.meaning * _standardise(similarity) + weights.keywords * _standardise(
        keywords
    )
    relevance += weights.codes * codes
    results = []
    for candidates, hash_terms in owners:
        own, relevance = np.split(relevance, [len(candidates.memory_id)])
        if not len(own):
            results.append((candidates.memory_id, own))
            continue
        first = np.flatnonzero(np.diff(candidates.memory_id, prepend=candidates.memory_id[0] - 1))
        scores = np.maximum.reduceat(own, first)
        words = np.add.reduceat(candidates.words, first)
        scores = scores + _context(scores, candidates.episode[first], words, weights)
        at = candidates.observed_at[first]
        within = np.zeros(len(first), bool)
        for start, end in query.periods:
            within |= (at >= start.timestamp() - _DAY) & (at < end.timestamp() + 3 * _DAY)
        scores += weights.date * within
        speaker = candidates.speaker.reshape(-1, 2)[first]
        named = np.isin(speaker, np.frombuffer(hash_names(query.names, hash_terms), np.uint32)).any(
            1
        )
        if named.any():
            scores -= weights.speaker * (speaker.any(1) & ~named)
        results.append((candidates.memory_id[first], scores))
    return results


def _context(
    scores: Scores, episode: NDArray[np.int64], words: NDArray[np.int32], weights: Weights
) -> Scores:
    order = episode.argsort(kind="stable")
    own, episode = scores[order], episode[order]
    opens = np.append(True, (episode[1:] != episode[:-1]) | (episode[1:] == 0))
    group = opens.cumsum() - 1
    brevity = _SHORT_TURN_WORDS / np.maximum(words[order], _SHORT_TURN_WORDS)
    lent = own * brevity
    borrowed = np.zeros(len(own))
    for step in (1, 2):
        together = group[step:] == group[:-step]
        borrowed[step:] += _NEIGHBOUR_SHARES[-step] * lent[:-step] * together
        borrowed[:-step] += _NEIGHBOUR_SHARES[step] * lent[step:] * together
    best = np.maximum.reduceat(own, np.flatnonzero(opens))[group]
    context = np.empty(len(own))
    context[order] = weights.neighbours * borrowed * brevity + weights.episode * best
    return context


def blend(scores: ArrayLike, reranker_scores: ArrayLike) -> Scores:
    """New scores for the best `RERANK_CANDIDATES`, none below the lowest of the old ones."""
    first = np.asarray(scores, np.float64)
    if not len(first):
        return first
    second = _standardise(np.asarray(reranker_scores, np.float64))
    return first + (second - second.min()) * max(float(first.std()), 0.1)


def _standardise(values: NDArray[np.floating]) -> Scores:
    centred = values.astype(np.float64) - values.mean()
    return centred / (float(centred.std()) + 1e-3)
