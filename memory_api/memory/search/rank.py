"""Rank a search's memories, best first: by an exact scan, or for a large owner by shortlists."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from math import inf
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_api.core.ids import Ref
from memory_api.memory.search import blocks
from memory_api.ml.ranking.candidates import Candidates
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scored import Scored
from memory_api.ml.ranking.scoring import RERANK_CANDIDATES, score
from memory_api.ml.ranking.shortlist import LookUp, Shortlister
from memory_api.store import queries
from memory_api.store.queries.search import Scan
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


# How many results each shortlist is trusted for, and its length. After the last comes the exact
# scan. They are the same for every page, so that pages neither overlap nor leave a gap.
_ROUNDS = ((RERANK_CANDIDATES, 120), (300, 1000))
# Looking a memory up costs about as much as scanning this many.
_LOOK_UP_COST = 4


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
    # In one order, or two searches that ask for the same spaces to be packed could deadlock.
    scans = [Scan.of_search(tx, space, filters) for space in sorted(spaces)]

    def results() -> Iterator[Ranked]:
        queries.index.require_model(tx, services.embedder.revision)
        for scored, trusted in _rounds(services, tx, scans, query, vector, scanned):
            # A reindex may have switched, and deleted what was read, since the request came in.
            is_in_doubt = tx.tenant.is_reindexing or not all(len(own.score) for own in scored)
            if is_in_doubt and tx.refresh_tenant():
                yield from results()
                return
            relevant = [own.where(own.relevance >= min_relevance) for own in scored]
            yield from islice(_in_order(scans, relevant), trusted)
            # If the shortlist had room for more, little that is relevant can lie beyond it.
            if min_relevance and trusted and sum(len(own.score) for own in relevant) < trusted:
                return

    return _without_repeats(results())


def _rounds(
    services: Services,
    tx: Transaction,
    scans: Sequence[Scan],
    query: Query,
    vector: NDArray[np.float32],
    scanned: dict[UUID, Candidates] | None,
) -> Iterator[tuple[list[Scored], int | None]]:
    """Scores over ever more of the memories, each with how many of its best can be relied on."""
    hashers = [tx.keys.term_hasher(scan.space) for scan in scans]
    found, look_ups = zip(*(_read(services, tx, scan, vector) for scan in scans), strict=True)
    if scanned is not None:
        scanned.update(zip((scan.space for scan in scans), found, strict=True))
    owners = list(zip(found, hashers, strict=True))
    if any(look_ups):
        shortlister = Shortlister(query, owners, look_ups)
        for trusted, depth in _ROUNDS:
            yield shortlister.score(depth), trusted
        owners = [(scan.exact(vector), hasher) for scan, hasher in zip(scans, hashers, strict=True)]
    yield score(query, owners), None


def _read(
    services: Services, tx: Transaction, scan: Scan, vector: NDArray[np.float32]
) -> tuple[Candidates, LookUp | None]:
    """Read exactly or roughly, by how much this search may see and not by what is stored."""
    large = services.settings.large_owner_chunks
    if not large:
        return scan.exact(vector), None
    if (found := scan.exact_unless_packed(vector)) is not None:
        if len(found.memory_id) >= large:
            blocks.ask_to_pack(services, tx, scan.space)
        return found, None

    among = scan.ids() if scan.is_filtered else None
    if among is not None and len(among) * _LOOK_UP_COST < large:
        return scan.look_up(vector, among), None
    rough, loose = blocks.sketched(tx, scan, vector, among)
    if loose >= blocks.block_size(services.settings):
        blocks.ask_to_pack(services, tx, scan.space)
    if rough is not None and len(rough.memory_id) >= large:
        return rough, partial(scan.look_up, vector)
    if rough is not None and len(rough.memory_id) * _LOOK_UP_COST < large:
        return scan.look_up(vector, rough.memory_id), None
    return scan.exact(vector), None


def _in_order(scans: Sequence[Scan], scored: Sequence[Scored]) -> Iterator[Ranked]:
    ids = np.concatenate([own.memory_id for own in scored])
    scores = np.concatenate([own.score for own in scored])
    owners = np.repeat(np.arange(len(scans)), [len(own.score) for own in scored])
    rows = np.arange(len(owners)) - owners.searchsorted(owners)
    for n in np.lexsort((-ids, -scores)):
        own, row = scored[owners[n]], rows[n]
        words, start, length = own.words[row], own.chunk_start[row], own.chunk_words[row]
        yield Ranked(
            ref=Ref(scans[owners[n]].space, int(ids[n])),
            kind=int(own.kind[row]),
            part_of=int(own.part_of[row]) or None,
            score=float(scores[n]),
            relevance=float(own.relevance[row]),
            words=int(words),
            chunk=range(start, start + length) if length < words else None,
            behind=int(own.behind[row]) or None,
        )


def _without_repeats(results: Iterator[Ranked]) -> Iterator[Ranked]:
    """What an earlier round missed comes late, so it scores no higher than what came before."""
    seen = set()
    ceiling = inf
    for found in results:
        if found.ref not in seen:
            seen.add(found.ref)
            ceiling = min(ceiling, found.score or 0.0)
            yield found._replace(score=ceiling)
