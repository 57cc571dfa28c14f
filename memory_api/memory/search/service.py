"""Search: rank what the caller may see, then unseal the best."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from memory_api.core.errors import Invalid, SetupError, Unavailable
from memory_api.core.ids import Ref
from memory_api.core.validation import check_count, check_size
from memory_api.erasure.retry import use_case
from memory_api.memory import usage
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search.hits import Hit, Narrowing, page
from memory_api.memory.search.rank import Ranked, ranked
from memory_api.memory.search.schemas import SearchRequest
from memory_api.ml.embedding import ExtraMissing
from memory_api.ml.ranking.candidates import Candidates
from memory_api.ml.ranking.query import Query, parse_query
from memory_api.ml.ranking.scoring import RERANK_CANDIDATES, blend
from memory_api.ml.ranking.versions import STEP
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.cascade import Node


@use_case
def search(services: Services, caller: Caller, request: SearchRequest) -> list[Hit]:
    def record(tx: Transaction, hits: list[Hit]) -> None:
        record_reading(tx, "memory.search", hits)
        if request.run_id is not None:
            hits[:] = record_reads(tx, queries.runs.find(tx, request.run_id)[1], hits)

    return find(services, caller, request, record)


@use_case
def inspect(services: Services, caller: Caller, request: SearchRequest) -> list[MemoryView]:
    """A person's search: audited, but not a use, since looking must not put off an expiry."""

    def record(tx: Transaction, hits: list[Hit]) -> None:
        tx.audit("memory.search", (hit.view.id for hit in hits))

    return [hit.view for hit in find(services, caller, request, record)]


def record_reading(tx: Transaction, action: str, hits: Sequence[Hit]) -> None:
    usage.note_use(tx, {hit.space.id: hit.space for hit in hits}, (hit.memory for hit in hits))
    tx.audit(action, (hit.view.id for hit in hits))


def find(
    services: Services,
    caller: Caller,
    request: SearchRequest,
    record: Callable[[Transaction, list[Hit]], None] | None = None,
    narrow: Narrowing | None = None,
) -> list[Hit]:
    """Without `record`, the caller must record the reading of whatever it shows."""
    spaces = authorized(services, caller, request)
    query = request.query
    vector = None if query is None else services.embedder.embed_query(query)
    end = request.offset + request.limit
    with services.transaction(caller, *spaces.values()) as tx:
        found = ranking(services, tx, list(spaces), request, vector)
        if not request.rerank:
            hits = page(tx, spaces, found, request.filter, request.offset, end, narrow)
            if record:
                record(tx, hits)
            return hits
        hits = page(tx, spaces, found, request.filter, 0, max(end, RERANK_CANDIDATES), narrow)
    hits = _reranked(services, query or "", hits)[request.offset : end]
    with services.transaction(caller, *spaces.values()) as tx:
        # The model is slow enough for an erasure or a correction to have passed meanwhile.
        current = queries.memories.current_versions(tx, (hit.memory.ref for hit in hits))
        unchanged = {(m.ref, m.wording) for m, _ in current.values() if m.status == "active"}
        hits = [hit for hit in hits if (hit.memory.ref, hit.memory.wording) in unchanged]
        if record:
            record(tx, hits)
    return hits


def authorized(services: Services, caller: Caller, request: SearchRequest) -> dict[UUID, Space]:
    limits = services.settings
    check_count("owners", len(request.owners), limits.max_search_owners)
    check_count("limit", request.limit, limits.max_search_results)
    if request.query is not None:
        check_size("query", request.query, limits.max_query_bytes)
        if not request.query.strip():
            raise Invalid.field("query", "must not be blank")
    elif request.rerank:
        raise Invalid.field("rerank", "needs a query")
    elif request.min_relevance:
        raise Invalid.field("min_relevance", "needs a query")
    spaces = [caller.space_to_read(owner, f"owners[{n}]") for n, owner in enumerate(request.owners)]
    return {space.id: space for space in spaces}


def ranking(
    services: Services,
    tx: Transaction,
    spaces: list[UUID],
    request: SearchRequest,
    vector: NDArray[np.float32] | None,
    scanned: dict[UUID, Candidates] | None = None,
) -> Iterator[Ranked]:
    """Every memory that the request may find, best first, with nothing unsealed.

    It has episodes and their statements alike, and ignores the sealed filters and the paging.
    """
    filters = request.unsealed_filters()
    seen = set()
    if request.query is not None and vector is not None:
        query = _parsed(tx, spaces, request, request.query)
        floor = request.min_relevance or 0.0
        for found in ranked(services, tx, spaces, filters, query, vector, floor, scanned):
            seen.add(found.ref)
            yield found
        if floor or not request.unindexed:
            return
    newest = queries.search.newest_first(tx, spaces, filters)
    yield from (Ranked(*found) for found in newest if found[0] not in seen)


def _parsed(tx: Transaction, spaces: list[UUID], request: SearchRequest, text: str) -> Query:
    """The owner's time zone costs a round trip, so only a query that names a time reads it."""
    asked_at, zone = request.asked_at or tx.now, request.timezone
    if zone is None:
        query = parse_query(text, asked_at)
        zones = queries.owners.timezones(tx, spaces)() if query.periods else {}
        if not zones:
            return query
        zone = next(zones[space] for space in spaces if space in zones)
    with suppress(OverflowError):  # On the calendar's first and last days.
        asked_at = asked_at.astimezone(ZoneInfo(zone))
    return parse_query(text, asked_at)


def _reranked(services: Services, query: str, hits: list[Hit]) -> list[Hit]:
    try:
        reranker = services.reranker
    except ExtraMissing as error:
        raise Invalid.field("rerank", str(error)) from None
    except SetupError as error:
        raise Unavailable(str(error)) from None
    top, rest = hits[:RERANK_CANDIDATES], hits[RERANK_CANDIDATES:]
    if not top:
        return hits
    opinions = reranker.score(query, [hit.view.content for hit in top])
    scores = blend([hit.score or 0.0 for hit in top], opinions)
    places = {hit.memory.ref: n for n, hit in enumerate(top)}
    for n, hit in reversed(list(enumerate(top))):  # The reranker cannot tell which version holds.
        if (first := places.get(Ref(hit.space.id, hit.ranked.behind or 0))) is not None:
            scores[first] = max(scores[first], scores[n] + STEP)
    rescored = [
        replace(hit, ranked=hit.ranked._replace(score=float(points)))
        for hit, points in zip(top, scores, strict=True)
    ]
    return [rescored[n] for n in np.argsort(-scores)] + rest


class _Found(Protocol):
    @property
    def memory(self) -> Memory: ...


_Hit = TypeVar("_Hit", bound=_Found)


def record_reads(tx: Transaction, run: Run, hits: Sequence[_Hit]) -> list[_Hit]:
    """The hits that may be shown: one erased or changed since it was found is left out.

    The run was loaded in this transaction. Its shared lock is enough, since these edges are only
    ever added.
    """
    tx.lock(shared={run.space, *(hit.memory.space for hit in hits)})
    current = queries.memories.live_memories(tx, [hit.memory.ref for hit in hits])
    revisions = {ref: memory.wording for ref, memory in current.items() if not memory.withdrawn_at}
    unchanged = [hit for hit in hits if revisions.get(hit.memory.ref) == hit.memory.wording]
    # In one order, or two searches that add the same edges could wait for each other.
    sources = sorted(Node("memory", *hit.memory.ref, hit.memory.revision) for hit in unchanged)
    tx.add_missing([queries.lineage.edge(tx, source, Node("run", *run.ref)) for source in sources])
    return unchanged
