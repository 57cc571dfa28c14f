"""See, search, confirm and correct one's own memories, and decide on those that are pending."""

from collections.abc import Sequence
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Conflict, Invalid, NotFound, StaleRevision, TooLarge
from memory_api.core.paging import PageRequest
from memory_api.core.validation import validated
from memory_api.governance.requests import service
from memory_api.governance.requests.schemas import NewRequest
from memory_api.interfaces.console import pages
from memory_api.interfaces.console.routing import Fields, TheForm, console_router
from memory_api.interfaces.console.user import explanations, searches
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import proposals, reads, review
from memory_api.memory.reads import lineage_of
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search import service as recall
from memory_api.memory.search.schemas import SearchRequest
from memory_api.store.caller import Caller
from memory_api.store.services import Services

PAGE_SIZE = 25
_PENDING_PAGE_SIZE = 10


_MOST_RELATED = 10

home = console_router("user", "admin")
router = console_router("user", prefix="/memories")


pending = console_router("user", prefix="/pending")


@home.get("")
def first_page(
    request: Request,
    services: TheServices,
    caller: TheCaller,
    search: str = "",
    cursor: str | None = None,
) -> Response:
    if caller.is_admin:
        return pages.redirect(request, "/console/admin")
    owner, query, next_cursor = caller.grant.principal, searches.opened(request, search), None
    if query:
        found = _search(services, caller, query)
    else:
        page = PageRequest(PAGE_SIZE, cursor)
        listed = reads.list_memories(services, caller, reads.Listing(owner=owner), page)
        found, next_cursor = listed.items, listed.next_cursor
    return pages.render(
        request,
        "user/memories.html",
        memories=found,
        query=query,
        search=search if query else "",
        longest_query=searches.LONGEST,
        cursor=cursor,
        next_cursor=next_cursor,
        any_waiting=bool(reads.list_reviews(services, caller, owner, PageRequest(1)).items),
        explain=explanations,
    )


@router.post("/search")
def search_own_memories(request: Request, form: TheForm) -> Response:
    words = form.get("query", "").strip()
    search = searches.sealed(request, words) if words else None
    return pages.redirect(request, pages.address("/console", search=search))


@router.get("/{memory_id}")
def show_memory(
    memory_id: str,
    request: Request,
    services: TheServices,
    caller: TheCaller,
    cursor: str | None = None,
) -> Response:
    memory = own_memory(services, caller, memory_id)
    history = reads.history(services, caller, memory_id, PageRequest(_MOST_RELATED, cursor))
    lineage = lineage_of(services, caller, memory_id)
    return pages.render(
        request,
        "user/memory.html",
        memory=memory,
        earlier=[version for version in history.items if version.revision < memory.revision],
        cursor=cursor,
        next_cursor=history.next_cursor,
        sources=some_of(services, caller, lineage.sources),
        derived=some_of(services, caller, lineage.derived),
        explain=explanations,
    )


@router.post("/{memory_id}/confirm")
def confirm_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    review.confirm(services, caller, memory_id, revision_in(form))
    back = f"/console/memories/{memory_id}"
    if "cursor" in form:
        back = pages.address("/console", cursor=form["cursor"], search=form.get("search"))
    return pages.redirect(request, back, "Thank you. That memory is now confirmed.")


@router.get("/{memory_id}/correct")
def show_correction(
    memory_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    memory = own_memory(services, caller, memory_id)
    return pages.render(request, "user/correct.html", memory=memory, text=memory.content, error="")


@router.post("/{memory_id}/correct")
def correct_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    memory, text = own_memory(services, caller, memory_id), form.get("content", "")
    try:
        if revision_in(form) != memory.revision:
            raise StaleRevision
        asked = {"type": "correction", "memory_id": memory_id, "content": text}
        service.file(services, caller, validated(NewRequest, asked))
    except (Conflict, Invalid, TooLarge) as problem:
        error = explanations.refusal(problem)
        return pages.render(
            request,
            "user/correct.html",
            status=problem.status,
            memory=memory,
            text=text,
            error=error,
        )
    notice = "Your correction is saved, and replaces the old wording."
    return pages.redirect(request, f"/console/memories/{memory_id}", notice)


def own_memory(services: Services, caller: Caller, memory_id: str) -> MemoryView:
    """A user's key may read what others own, but these pages speak of the user alone."""
    memory = reads.get(services, caller, memory_id, as_use=False)
    if memory.owner != caller.grant.principal:
        raise NotFound
    return memory


def some_of(services: Services, caller: Caller, memory_ids: Sequence[str]) -> list[MemoryView]:
    found = []
    for memory_id in memory_ids[:_MOST_RELATED]:
        with suppress(NotFound):
            found.append(own_memory(services, caller, memory_id))
    return found


def revision_in(form: Fields) -> int:
    """The revision that the page showed. A decision must never fall on one that came later."""
    given = form.get("revision", "")
    if not (given.isdecimal() and len(given) < 10):
        raise Invalid.field("revision", "must be a number")
    return int(given)


def _search(services: Services, caller: Caller, query: str) -> list[MemoryView]:
    limit = min(PAGE_SIZE, services.settings.max_search_results)
    wanted = {"query": query, "owners": [caller.grant.principal], "limit": limit, "unindexed": True}
    return recall.inspect(services, caller, validated(SearchRequest, wanted))


@pending.get("")
def show_pending(
    request: Request, services: TheServices, caller: TheCaller, cursor: str | None = None
) -> Response:
    page = reads.list_reviews(services, caller, None, PageRequest(_PENDING_PAGE_SIZE, cursor))
    proposed = proposals.of(services, caller, page.items)
    in_use = {memory_id: each.before for memory_id, each in proposed.items() if each.before}
    return pages.render(
        request,
        "user/pending.html",
        page=page,
        cursor=cursor,
        in_use=in_use,
        proposals=proposed,
        explain=explanations,
    )


@pending.post("/{memory_id}/approve")
def approve_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    review.approve(services, caller, memory_id, revision_in(form))
    return pages.redirect(request, "/console/pending", "Approved. It is now among your memories.")


@pending.post("/{memory_id}/reject")
def reject_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    if erasure := review.reject(services, caller, memory_id, revision_in(form)).erasure:
        done = "Erased for good." if erasure.completed_at else "Hidden, and waiting to be erased."
        return pages.redirect(request, "/console/pending", done)
    return pages.redirect(request, "/console/pending", "Discarded. It will not be used.")
