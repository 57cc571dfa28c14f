"""Orders the memories of one search. docs/concepts/recall.md explains each signal."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memory_api.ml.ranking import episodes, relevance, versions
from memory_api.ml.ranking.candidates import Candidates, Owner, shared
from memory_api.ml.ranking.entries import hash_names
from memory_api.ml.ranking.keywords import keyword_scores
from memory_api.ml.ranking.memories import memories_of
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scored import Scored

RERANK_CANDIDATES = 30

# Smaller differences between similarities or scores are noise, and are not magnified.
MIN_SPREAD = 0.01
# The default model reads little of other scripts, so there its similarity is mostly noise.
_OTHER_SCRIPT_KEYWORD_FACTOR = 3.0
_MAX_COUNTED_CHUNKS = 3
_QUESTION_TERMS = 20
# A period is widened, since people tell of things a day ahead or a few days later.
_SECONDS_BEFORE_PERIOD = 86_400
_SECONDS_AFTER_PERIOD = 3 * 86_400
_WIDENED_SHARE = 0.45
# Tie-breakers. A step of trust outweighs any difference in age.
_PER_TRUST_STEP = 0.1
_PER_SECOND = 1e-12

Scores = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Weights:
    """In standard deviations of the similarity to the query. Zero turns a signal off."""

    meaning: float = 1.0
    keywords: float = 0.5
    completeness: float = 4.0
    codes: float = 2.0
    size: float = 1.0
    neighbours: float = 1.0
    episode: float = 0.5
    substance: float = 2.0
    date: float = 9.0
    speaker: float = 4.0


DEFAULT_WEIGHTS = Weights()


class _Priors(NamedTuple):
    """The signals that no query changes, for each memory."""

    size: Scores
    slightness: Scores
    tie_breakers: Scores


def score(
    query: Query, owners: Sequence[Owner], weights: Weights = DEFAULT_WEIGHTS
) -> list[Scored]:
    """Statistics are pooled, so scores compare across the owners of this search, and no further."""
    # Statistics leave out a statement whose episode is here, or its words would count twice.
    counted = ~np.concatenate([own.is_repeat() for own, _ in owners])
    similarity = np.concatenate([own.similarity for own, _ in owners], dtype=np.float64)
    found = keyword_scores(query, owners, counted)
    reliance = _focus(query) if query.latin_script else _OTHER_SCRIPT_KEYWORD_FACTOR
    match = weights.meaning * _standardise(similarity, counted)
    match += weights.keywords * reliance * found.bm25
    match += weights.completeness * found.completeness
    if query.codes:
        match += weights.codes * found.codes
    relevances = relevance.of_chunks(similarity, found.coverage)
    others = _said_by_another(query, owners)
    parts = starmap(slice, pairwise([0, *accumulate(len(own.memory_id) for own, _ in owners)]))
    return [
        _owner_scores(query, owner, match[part], relevances[part], others[part], weights)
        for owner, part in zip(owners, parts, strict=True)
    ]


def blend(scores: ArrayLike, reranker_scores: ArrayLike) -> Scores:
    """New scores for the best `RERANK_CANDIDATES`. None falls, so they stay above the rest.

    The reranker sees no neighbours or dates, so its approval counts and its disapproval does not.
    """
    original = np.asarray(scores, np.float64)
    if not len(original):
        return original
    opinion = _standardise(np.asarray(reranker_scores, np.float64))
    spread = max(float(original.std()), MIN_SPREAD)
    blended: Scores = original + spread * np.maximum(opinion, 0)
    return blended


def _owner_scores(
    query: Query,
    owner: Owner,
    match: Scores,
    relevances: Scores,
    is_by_another: NDArray[np.bool_],
    weights: Weights,
) -> Scored:
    """From what is known of each chunk."""
    chunks, _ = owner
    memories = memories_of(chunks)
    top = memories.highest(match)
    best, before = memories.best_chunks(match, top)
    scores = _in_context(query, chunks, top, weights) if len(top) else top
    scores -= weights.speaker * is_by_another.take(memories.first)
    scored = Scored(
        memory_id=memories.id,
        score=scores,
        relevance=memories.highest(relevances),
        words=memories.words,
        chunk_start=before,
        chunk_words=chunks.words.take(best),
        kind=memories.kind,
        part_of=memories.part_of,
        behind=np.zeros(len(top), np.int64),
    )
    versions.settle(query, owner, best, scored)
    return scored


def _in_context(query: Query, chunks: Candidates, top: Scores, weights: Weights) -> Scores:
    """Each memory's best match, with what its surroundings and its own nature add."""
    memories, priors, focus = memories_of(chunks), _priors(chunks), _focus(query)
    match = top - weights.size * priors.size
    neighbours, best_of_episode = episodes.context(chunks, match)
    # A statement has its episode's surroundings.
    if len(parts := np.flatnonzero(memories.whole >= 0)):
        whole = memories.whole[parts]
        neighbours[parts] = neighbours[whole]
        best_of_episode[parts] = np.maximum(best_of_episode[whole], match[parts])
    match += weights.neighbours * focus * neighbours
    match += weights.episode * best_of_episode
    match -= weights.substance * focus * priors.slightness
    if query.periods:
        match += weights.date * in_named_period(query, chunks.observed_at[memories.first])
    match += priors.tie_breakers
    return match


@shared
def _priors(chunks: Candidates) -> _Priors:
    memories = memories_of(chunks)
    first = memories.first
    return _Priors(
        # The best of many chunks is high by chance alone. The cap keeps a long text findable.
        np.log(np.minimum(np.diff(first, append=len(chunks.words)), _MAX_COUNTED_CHUNKS)),
        episodes.slightness(chunks.episode[first], memories.kind, memories.words),
        _PER_TRUST_STEP * chunks.trust[first] + _PER_SECOND * chunks.observed_at[first],
    )


def in_named_period(query: Query, observed_at: NDArray[np.float64]) -> Scores:
    """1 within a period, less just around it, and otherwise 0."""
    share = np.zeros(len(observed_at))
    for period in query.periods:
        start, end = period.start.timestamp(), period.end.timestamp()
        near = (observed_at >= start - _SECONDS_BEFORE_PERIOD) & (
            observed_at < end + _SECONDS_AFTER_PERIOD
        )
        within = (observed_at >= start) & (observed_at < end)
        share = np.maximum(share, np.where(within, 1.0, _WIDENED_SHARE * near))
    return share


def _focus(query: Query) -> float:
    """1 for a question, and less for a long message, whose meaning needs less help.

    Most of its many words match by chance.
    """
    return float((_QUESTION_TERMS / max(len(query.terms), _QUESTION_TERMS)) ** 0.5)


def _said_by_another(query: Query, owners: Sequence[Owner]) -> NDArray[np.bool_]:
    """Per chunk, whether the query names some speaker but not this one.

    Others lose, rather than the named one gaining, so that a fact with no speaker is unharmed.
    """
    named = [named_speakers(query.names, owner) for owner in owners]
    if not any(named):
        return np.zeros(sum(len(own.memory_id) for own, _ in owners), np.bool_)
    others = []
    for (own, _), hashes in zip(owners, named, strict=True):
        first_names, last_names = own.speaker[::2], own.speaker[1::2]
        others.append(first_names != 0)
        for name in hashes:
            others[-1] &= (first_names != name) & (last_names != name)
    return np.concatenate(others)


def named_speakers(names: Sequence[str], owner: Owner) -> frozenset[int]:
    """The hashes of those of the names that some speaker has."""
    chunks, hash_terms = owner
    return chunks.speakers().intersection(memoryview(hash_names(names, hash_terms)).cast("I"))


def _standardise(values: Scores, counted: NDArray[np.bool_] | None = None) -> Scores:
    """By the mean and the spread of the `counted` ones, or of all."""
    sample = values if counted is None or counted.all() else values[counted]
    mean = float(sample.sum()) / max(len(sample), 1)
    variance = float(np.square(sample - mean).sum()) / max(len(sample), 1)
    standard: Scores = (values - mean) * (1 / max(variance**0.5, MIN_SPREAD))
    return standard
