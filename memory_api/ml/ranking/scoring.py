"""Orders the memories of one search. docs/concepts/recall.md explains each signal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memory_api.ml.ranking import episodes, relevance, versions
from memory_api.ml.ranking.candidates import Candidates, Owner, positions
from memory_api.ml.ranking.entries import hash_names
from memory_api.ml.ranking.keywords import keyword_scores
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


class Clues(NamedTuple):
    """What the query's words tell of each chunk."""

    keywords: Scores
    coverage: Scores
    other_speaker: NDArray[np.bool_]

    def at(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Clues":
        return Clues(self.keywords[rows], self.coverage[rows], self.other_speaker[rows])


def score(
    query: Query, owners: Sequence[Owner], weights: Weights = DEFAULT_WEIGHTS
) -> list[Scored]:
    """Statistics are pooled, so scores compare across the owners of this search, and no further."""
    counted = counted_chunks(owners)
    similarity = np.concatenate([own.similarity for own, _ in owners], dtype=np.float64)[counted]
    mean, spread = (similarity.mean(), similarity.std()) if len(similarity) else (0.0, 0.0)
    scale = weights.meaning / max(spread, MIN_SPREAD)
    return [
        owner_scores(query, owner, (owner[0].similarity - mean) * scale, own_clues, weights)
        for owner, own_clues in zip(owners, clues(query, owners, counted, weights), strict=True)
    ]


def counted_chunks(owners: Sequence[Owner]) -> NDArray[np.bool_]:
    """Those that statistics come from. A statement would count its episode's words twice."""
    return ~np.concatenate([own.is_repeat() for own, _ in owners])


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


def clues(
    query: Query, owners: Sequence[Owner], counted: NDArray[np.bool_], weights: Weights
) -> list[Clues]:
    found = keyword_scores(query, owners, counted)
    reliance = _focus(query) if query.latin_script else _OTHER_SCRIPT_KEYWORD_FACTOR
    keywords = (
        weights.keywords * reliance * found.bm25
        + weights.completeness * found.completeness
        + weights.codes * found.codes
    )
    ends = np.cumsum([len(own.memory_id) for own, _ in owners])[:-1]
    columns = (keywords, found.coverage, _said_by_another(query, owners))
    return list(map(Clues, *(np.split(column, ends) for column in columns)))


def owner_scores(
    query: Query, owner: Owner, meaning: Scores, clues: Clues, weights: Weights = DEFAULT_WEIGHTS
) -> Scored:
    """From each chunk's weighted meaning, and its clues."""
    chunks, _ = owner
    first, match = chunks.first_chunks(), meaning + clues.keywords
    sizes = np.diff(first, append=len(match))
    tops = np.flatnonzero(match == np.maximum.reduceat(match, first).repeat(sizes))
    best = tops[tops.searchsorted(first)]
    before = chunks.words.cumsum() - chunks.words
    scored = Scored(
        memory_id=chunks.memory_id[first],
        score=memory_scores(query, chunks, meaning, clues, weights),
        relevance=np.maximum.reduceat(
            relevance.of_chunks(chunks.similarity, clues.coverage), first
        ),
        words=np.add.reduceat(chunks.words, first),
        chunk_start=before[best] - before[first],
        chunk_words=chunks.words[best],
        kind=chunks.kind[first],
        part_of=chunks.part_of[first],
        behind=np.zeros(len(first), np.int64),
    )
    versions.settle(query, owner, best, scored)
    return scored


def memory_scores(
    query: Query,
    chunks: Candidates,
    meaning: Scores,
    clues: Clues,
    weights: Weights = DEFAULT_WEIGHTS,
) -> Scores:
    """The sum of the signals, for each memory of one owner."""
    if not len(meaning):
        return np.empty(0)
    first = chunks.first_chunks()
    # The best of many chunks is high by chance alone. The cap keeps a long text findable.
    size = np.log(np.minimum(np.diff(first, append=len(meaning)), _MAX_COUNTED_CHUNKS))
    match = np.maximum.reduceat(meaning + clues.keywords, first) - weights.size * size

    episode, observed_at = chunks.episode[first], chunks.observed_at[first]
    words, part_of = np.add.reduceat(chunks.words, first), chunks.part_of[first]
    # A statement is no turn of its own: it has its episode's surroundings, and lends nothing.
    turns = np.where(part_of == 0, episode, 0)
    neighbours, best_of_episode = episodes.context(match, turns, words)
    whole = positions(chunks.memory_id[first], part_of)
    parts = np.flatnonzero(whole >= 0)
    neighbours[parts] = neighbours[whole[parts]]
    best_of_episode[parts] = np.maximum(best_of_episode[whole[parts]], match[parts])
    focus = _focus(query)
    scores: Scores = (
        match
        + weights.neighbours * focus * neighbours
        + weights.episode * best_of_episode
        - weights.substance * focus * episodes.slightness(episode, chunks.kind[first], words)
        + weights.date * in_named_period(query, observed_at)
        + _PER_TRUST_STEP * chunks.trust[first]
        + _PER_SECOND * observed_at
        - weights.speaker * clues.other_speaker[first]
    )
    return scores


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
    named = np.concatenate(
        [
            np.isin(own.speaker, np.frombuffer(hash_names(query.names, hash_terms), np.uint32))
            for own, hash_terms in owners
        ],
        axis=None,
    )
    has_speaker = np.concatenate([own.speaker for own, _ in owners], axis=None)[::2] != 0
    others: NDArray[np.bool_] = has_speaker & ~(named[::2] | named[1::2]) & named.any()
    return others


def _standardise(values: Scores) -> Scores:
    standard: Scores = (values - values.mean()) / max(float(values.std()), MIN_SPREAD)
    return standard
