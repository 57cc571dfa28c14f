"""Rank a search's memories, best first."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_api.core.ids import Ref
from memory_api.memory.search import index
from memory_api.ml.ranking.candidates import Candidates
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scored import Scored, highest
from memory_api.ml.ranking.scoring import score
from memory_api.store import queries
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction


class Ranked(NamedTuple):
    """What is known of a memory before it is unsealed. With no query, that is the first three."""

    ref: Ref
    kind: int
    """`EPISODE`, `STATEMENT` or `OTHER`, of `ml.ranking.candidates`."""
    part_of: int | None
    score: float | None = None
    relevance: float | None = None
    words: int = 0
    chunk: range | None = None
    """The positions of the words of its best chunk, if it has several."""
    behind: int | None = None
    """The id of a version of the same fact that must come before it."""


# Few searches read further, so only so many are sorted at first.
_FIRST_SORTED = 128


def ranked(
    services: Services,
    tx: Transaction,
    spaces: Sequence[UUID],
    filters: Mapping[str, Any],
    query: Query,
    vector: NDArray[np.float32],
    min_relevance: float = 0.0,
    scanned: dict[UUID, Candidates] | None = None,
) -> Iterator[Ranked]:
    """By its first result, `scanned` has each space's chunks, for a caller to rank otherwise."""
    spaces = sorted(spaces)
    queries.index.require_model(tx, services.embedder.revision)
    found = [index.candidates(services, tx, space, filters, vector) for space in spaces]
    # A reindex may have switched, and deleted what was read, since the request came in.
    is_in_doubt = tx.tenant.is_reindexing or not all(len(own.memory_id) for own in found)
    if is_in_doubt and tx.refresh_tenant():
        yield from ranked(services, tx, spaces, filters, query, vector, min_relevance, scanned)
        return
    if scanned is not None:
        scanned.update(zip(spaces, found, strict=True))
    scored = score(query, list(zip(found, map(tx.keys.term_hasher, spaces), strict=True)))
    if min_relevance:
        scored = [own.where(own.relevance >= min_relevance) for own in scored]
    yield from _in_order(spaces, scored)


def _in_order(spaces: Sequence[UUID], scored: Sequence[Scored]) -> Iterator[Ranked]:
    ids = np.concatenate([own.memory_id for own in scored])
    scores = np.concatenate([own.score for own in scored])
    starts = [0, *accumulate(len(own.score) for own in scored)]
    for n in _best_first(scores, ids):
        owner = bisect(starts, n) - 1
        own, row = scored[owner], n - starts[owner]
        words, length = own.words.item(row), own.chunk_words.item(row)
        start = own.chunk_start.item(row)
        yield Ranked(
            ref=Ref(spaces[owner], ids.item(n)),
            kind=own.kind.item(row),
            part_of=own.part_of.item(row) or None,
            score=scores.item(n),
            relevance=own.relevance.item(row),
            words=words,
            chunk=range(start, start + length) if length < words else None,
            behind=own.behind.item(row) or None,
        )


def _best_first(scores: NDArray[np.float64], ids: NDArray[np.int64]) -> Iterator[int]:
    """Positions, sorted only as far as they are read. Of equal scores, the newer goes first."""
    given, count = 0, _FIRST_SORTED
    while given < len(scores):
        best = highest(scores, count)
        yield from best[np.lexsort((-ids[best], -scores[best]))][given:].tolist()
        given, count = len(best), len(best) * 8
