"""Search for a person, who expects to find whatever is kept about them and nothing unrelated."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, get_args

from memory_api.core.paging import Page, PageRequest
from memory_api.core.validation import validated
from memory_api.erasure.retry import use_case
from memory_api.memory import views
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search import hits, service
from memory_api.memory.search.schemas import SearchFilter, SearchRequest
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.queries.listings import Listing
from memory_api.store.services import Services
from memory_api.store.tables.memories import Kind
from memory_api.store.transaction import Transaction
from retention.mentions import Mention

_RELATED = 0.35  # As docs/concepts/recall.md advises.
_RANKED_AT_A_TIME, _READ_AT_A_TIME = 50, 500
_GROUPS: list[tuple[list[Kind], Listing]] = [
    ([kind for kind in get_args(Kind) if kind != "episode"], Listing(without_kind="episode")),
    (["episode"], Listing(kind="episode")),
]


@use_case
def look_up(services: Services, caller: Caller, query: str, page: PageRequest) -> Page[MemoryView]:
    """Episodes come last. Looking is audited, but is not a use that puts off an expiry."""
    asked = {"query": query, "owners": [caller.grant.principal], "min_relevance": _RELATED}
    request = validated(SearchRequest, asked | {"limit": 1})
    spaces = service.authorized(services, caller, request)
    (space,), vector = spaces.values(), services.embedder.embed_query(query)
    typed = set(re.findall(r"\w+", query)) or {query}
    words = [Mention(word) for word in typed]
    starts = [re.compile(rf"\b{re.escape(word)}", re.IGNORECASE) for word in typed]
    start = max(0, min(page.position(int)[0], 2**31)) if page.cursor else 0

    def related(tx: Transaction, kinds: list[Kind]) -> Iterator[MemoryView]:
        of_kinds = request.model_copy(update={"filter": SearchFilter(kinds=kinds)})
        ranking = service.ranking(services, tx, [space.id], of_kinds, vector)
        while batch := list(islice(ranking, _RANKED_AT_A_TIME)):
            yield from (hit.view for hit in hits.unsealed(tx, spaces, batch))

    def found(tx: Transaction) -> Iterator[MemoryView]:
        seen: set[str] = set()
        begun: list[MemoryView] = []

        def having(listing: Listing) -> Iterator[MemoryView]:
            for memory in _every(tx, space, listing):
                if all(word.is_in([memory.content, memory.value]) for word in words):
                    yield memory
                elif not seen and len(begun) <= start + page.limit and _begins(memory, starts):
                    begun.append(memory)

        for kinds, listing in _GROUPS:
            for memory in chain(related(tx, kinds), having(listing)):
                if memory.id not in seen and not memory.is_out_of_date_note:
                    seen.add(memory.id)
                    yield memory
        if not seen:  # On a phone, people type only the start of a word.
            yield from begun

    with services.transaction(caller, space) as tx:
        rows = list(islice(found(tx), start, start + page.limit + 1))
        shown, cursor = page.cut(rows, lambda _: [start + page.limit])
        tx.audit("memory.search", (memory.id for memory in shown))
    return Page(items=list(shown), next_cursor=cursor)


def _begins(memory: MemoryView, starts: Sequence[re.Pattern[str]]) -> bool:
    text = memory.as_text()
    return not memory.is_out_of_date_note and all(start.search(text) for start in starts)


def _every(tx: Transaction, space: Space, listing: Listing) -> Iterator[MemoryView]:
    """Opens every memory, since the archived and the unindexed have nothing to be ranked by."""
    after: Sequence[Any] = ()
    while batch := queries.listings.memories(tx, listing, [space.id], after, _READ_AT_A_TIME):
        yield from views.views(tx, {space.id: space}, batch)
        after = batch[-1].memory.id, space.id
