"""Find and clear memories by any test of them, for programs that file them by conversation.

The tests read sealed fields, so each memory that they judge is unsealed.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from memory_api.core.ids import Ref
from memory_api.erasure import service as erasures
from memory_api.erasure.retry import use_case
from memory_api.erasure.schemas import ErasureView
from memory_api.memory import views, withdrawn
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search import service as searches
from memory_api.memory.search.hits import Hit, page
from memory_api.memory.search.schemas import SearchRequest
from memory_api.runs import lifecycle
from memory_api.runs.contexts import service as contexts
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.queries.listings import Listing
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction

Test = Callable[[MemoryView], bool]

_BATCH = 500


class Cleared(NamedTuple):
    erasure: ErasureView | None  # None if no memory matched.
    conversations: int


@use_case
def owners_in_reach(services: Services, caller: Caller) -> list[str]:
    """Never for a reply: the caller may be able to read nothing of theirs."""
    if named := caller.grant.named_owners:
        return named
    with services.transaction(caller) as tx:
        return [s.owner for s in queries.owners.everyone(tx) if caller.grant.reaches(s.owner)]


@use_case
def search(services: Services, caller: Caller, request: SearchRequest, test: Test) -> list[Hit]:
    record = partial(_record, "memory.search", request.owners)
    return searches.find(services, caller, request, record, partial(_passing, test))


@use_case
def listing(
    services: Services, caller: Caller, owners: list[str], test: Test, shown: slice
) -> tuple[list[Hit], int]:
    """A part of what a search with no query finds, latest said first, and the number of all."""
    request = SearchRequest(owners=owners)
    spaces = searches.authorized(services, caller, request)
    with services.transaction(caller, *spaces.values()) as tx:
        ranking = searches.ranking(services, tx, list(spaces), request, None)
        hits = page(tx, spaces, ranking, None, 0, sys.maxsize, partial(_passing, test))
        hits.sort(key=lambda hit: hit.view.observed_at, reverse=True)
        _record("memory.list", owners, tx, hits[shown])
    return hits[shown], len(hits)


@use_case
def clear(
    services: Services, caller: Caller, owner: str, test: Test, by_name: Callable[[str], bool]
) -> Cleared:
    """Erase the memories and delete the conversations that match, as far as the key may.

    What the user also said in a conversation that does not match stays a memory of that one.
    """
    space = caller.space_to_write(owner)
    with services.transaction(caller, space) as tx:
        tx.lock([space.id])
        named = unseal_intact(tx, queries.runs.conversations(tx, space.id))
        runs = [
            run
            for run, sealed in named
            if lifecycle.may_delete(caller, run) and by_name(_name(sealed))
        ]
        if runs:
            lifecycle.remove(tx, runs)
        going, spared = dict[Ref, Memory](), set[Ref]()
        for memory, view in _everything(tx, space):
            if test(view):
                going[memory.ref] = memory
            elif view.provenance.message and view.provenance.source == "user":
                spared.add(memory.ref)
        erasure = withdrawn.erase_readable(tx, going.values(), spared) if going else None
    return Cleared(erasures.get(services, caller, erasure.id) if erasure else None, len(runs))


def _record(action: str, owners: Sequence[str], tx: Transaction, hits: list[Hit]) -> None:
    """Kept as a context, so that an erasure finds what an assistant goes on to say of them."""
    if hits:
        contexts.keep_list(tx, hits, owners)
    searches.record_reading(tx, action, hits)


def _passing(test: Test, tx: Transaction, hits: list[Hit]) -> list[Hit]:
    """Less the old words that a correction left in another memory of the same message."""
    hits = [hit for hit in hits if test(hit.view)]
    later = [Ref.parse(hit.view.superseded_by, "mem") for hit in hits if hit.view.superseded_by]
    revisions = [v.revision for v in queries.memories.current_versions(tx, later).values()]
    corrected = {
        (row.ref.public("mem"), sealed["fields"]["origin"])
        for row, sealed in unseal_intact(tx, [row for row in revisions if row.number > 1])
        if sealed["fields"]["origin"]
    }
    return [h for h in hits if (h.view.superseded_by, h.view.provenance.origin) not in corrected]


def _everything(tx: Transaction, space: Space) -> Iterator[tuple[Memory, MemoryView]]:
    """Archived and pending ones too, which no search shows."""
    for wanted in (Listing(status="active"), Listing(status="pending")):
        after: Sequence[object] = ()
        while found := queries.listings.memories(tx, wanted, [space.id], after, _BATCH):
            by_id = {version.memory.ref.public("mem"): version.memory for version in found}
            yield from ((by_id[v.id], v) for v in views.views(tx, {space.id: space}, found))
            after = found[-1].memory.id, space.id


def _name(run: dict[str, Any]) -> str:
    return str(run["metadata"].get("conversation", ""))
