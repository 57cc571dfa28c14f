"""Ranks large owners in two passes: all by estimated similarity, then the best by the true one.

Both passes use the usual scoring. Keyword statistics are exact; the mean and the spread of the
similarities are estimated, with a fixed sample.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking import episodes, scoring
from memory_api.ml.ranking.candidates import Candidates, Owner, positions
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scored import Scored
from memory_api.ml.ranking.scoring import DEFAULT_WEIGHTS, Clues, Scores
from memory_api.ml.ranking.terms import HashTerms

LookUp = Callable[[NDArray[np.int64]], Candidates]
"""Gives the true entries of these memories, as far as they still exist."""

_SAMPLE = 160
# The best turn of an episode is sought among this many.
_LEADERS = 3
_PROMISING_PER_LISTED = 2
_EPISODE_BUCKETS = 1 << 16
# How often a shortlist is extended by the successors of what is on it.
_MAX_LINKS = 8


@dataclass(frozen=True)
class _Part:
    """One owner's share of a search, an element per chunk."""

    candidates: Candidates
    hash_terms: HashTerms
    similarity: Scores
    clues: Clues
    look_up: LookUp | None


class Shortlister:
    """An owner that has a `LookUp` comes with any rough measure in place of its similarity."""

    def __init__(
        self, query: Query, owners: Sequence[Owner], look_ups: Sequence[LookUp | None]
    ) -> None:
        self._query = query
        similarities, errors = zip(
            *map(_calibrated, (own for own, _ in owners), look_ups), strict=True
        )
        counted = scoring.counted_chunks(owners)
        pooled = np.concatenate(similarities)[counted]
        self._mean = float(pooled.mean())
        variance = float(pooled.var()) + sum(errors) / len(counted)
        self._spread = max(variance**0.5, scoring.MIN_SPREAD)
        clues = scoring.clues(query, owners, counted, DEFAULT_WEIGHTS)
        candidates, hashers = zip(*owners, strict=True)
        self._parts = list(map(_Part, candidates, hashers, similarities, clues, look_ups))

    def score(self, depth: int) -> list[Scored]:
        """As `scoring.score`, but of a large owner only the `depth` most promising memories."""
        return [self._score(part, depth) for part in self._parts]

    def _score(self, part: _Part, depth: int) -> Scored:
        query, every, meaning = self._query, part.candidates, self._meaning(part.similarity)
        if part.look_up is None:
            return scoring.owner_scores(query, (every, part.hash_terms), meaning, part.clues)
        match = meaning + part.clues.keywords
        keep = _in_promising_episodes(query, part, match, depth * _PROMISING_PER_LISTED)
        rough = every.where(keep, with_terms=False)
        best = _highest(
            scoring.memory_scores(query, rough, meaning[keep], part.clues.at(keep)), depth
        )
        first = rough.first_chunks()
        ids, own = rough.memory_id[first], np.maximum.reduceat(match[keep], first)
        listed = _with_relatives(every, ids[best])
        turns = np.where(rough.part_of[first] == 0, rough.episode[first], 0)
        around = ids[
            episodes.bearing_on(np.flatnonzero(np.isin(ids, listed)), own, turns, _LEADERS)
        ]
        true = part.look_up(np.union1d(listed, around))
        for _ in range(_MAX_LINKS):
            successors = true.superseded_by[np.isin(true.memory_id, listed)]
            successors = successors[positions(every.memory_id, successors) >= 0]
            if np.isin(successors, listed).all():
                break
            listed = _with_relatives(every, np.union1d(listed, successors))
            if not np.isin(listed, true.memory_id).all():
                true = part.look_up(np.union1d(listed, around))
        clues = part.clues.at(_rows(true, within=every))
        owner = (true, part.hash_terms)
        scored = scoring.owner_scores(query, owner, self._meaning(true.similarity), clues)
        # The rest were read as context, and lack context of their own.
        return scored.where(np.isin(scored.memory_id, listed))

    def _meaning(self, similarity: NDArray[np.floating]) -> Scores:
        scale = DEFAULT_WEIGHTS.meaning / self._spread
        return (similarity.astype(np.float64, copy=False) - self._mean) * scale


def _with_relatives(chunks: Candidates, ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """These memories, the episodes of which they are part, and all those episodes' statements."""
    parts = np.flatnonzero(chunks.is_repeat())
    statements, wholes = chunks.memory_id[parts], chunks.part_of[parts]
    ids = np.union1d(ids, wholes[np.isin(statements, ids)])
    return np.union1d(ids, statements[np.isin(wholes, ids)])


def _in_promising_episodes(
    query: Query, part: _Part, match: Scores, count: int
) -> NDArray[np.bool_]:
    """Per chunk, whether its episode holds one of the memories that look best out of context."""
    chunks, weights = part.candidates, DEFAULT_WEIGHTS
    promise = (1 + weights.episode) * match
    promise -= weights.speaker * part.clues.other_speaker
    promise -= weights.substance * episodes.slightness(chunks.episode, chunks.kind, chunks.words)
    if query.periods:
        promise += weights.date * scoring.in_named_period(query, chunks.observed_at)
    first = chunks.first_chunks()
    if len(first) < len(promise):
        promise = np.maximum.reduceat(promise, first)
    best = first[_highest(promise, count)]
    # Episodes that share a bucket come along, which costs less than telling them apart.
    buckets = np.where(chunks.episode == 0, chunks.memory_id, chunks.episode)
    buckets &= _EPISODE_BUCKETS - 1
    is_wanted = np.zeros(_EPISODE_BUCKETS, np.bool_)
    is_wanted[buckets[best]] = True
    return is_wanted[buckets]


def _highest(values: Scores, count: int) -> NDArray[np.intp]:
    skipped = max(len(values) - count, 0)
    return np.argpartition(values, skipped)[skipped:]


def _calibrated(candidates: Candidates, look_up: LookUp | None) -> tuple[Scores, float]:
    """Similarities, from a line fitted to evenly spaced chunks, and their summed squared error."""
    rough = candidates.similarity.astype(np.float64)
    if look_up is None:
        return rough, 0.0
    spaced = np.linspace(0, len(rough) - 1, _SAMPLE).astype(np.intp)
    sample = look_up(candidates.memory_id[spaced])
    if not len(sample.memory_id):
        return np.zeros_like(rough), 0.0
    given, true = rough[_rows(sample, within=candidates)], sample.similarity.astype(np.float64)
    slope = ((given - given.mean()) * true).mean() / (given.var() or 1.0)
    misses = true - slope * given
    return slope * rough + misses.mean(), float(misses.var()) * len(rough)


def _rows(some: Candidates, within: Candidates) -> NDArray[np.intp]:
    """Where each chunk stands among all. A memory may have gained chunks since they were read."""
    ids, every = some.memory_id, within.memory_id
    number = np.arange(len(ids)) - ids.searchsorted(ids)
    rows: NDArray[np.intp] = every.searchsorted(ids) + number
    return np.minimum(rows, every.searchsorted(ids, "right") - 1)
