"""List and search one's memories, and act on those that are selected."""

from dataclasses import replace
from functools import partial
from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Conflict, Invalid, NotFound
from memory_api.core.paging import Page, PageRequest
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.formats import counted
from memory_api.interfaces.console.mistakes import WHOLE_FORM, Mistake
from memory_api.interfaces.console.routing import TheForm, console_router
from memory_api.interfaces.console.user import memories, rendering
from memory_api.interfaces.console.user.memories import Mark
from memory_api.interfaces.console.user.rendering import HOME
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import reads
from memory_api.memory.reads import Listing
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search import own
from memory_api.store.caller import Caller
from memory_api.store.services import Services

PAGE_SIZE = 25
LONGEST_SEARCH = 200  # Which keeps the address within what proxies accept.

View = Literal["today", "pinned", "old", "said"]

_MOST_PINNED = 10
_MOST_SELECTED = 100
_LISTINGS: dict[View, Listing] = {
    "today": Listing(pinned=False, superseded=False, without_kind="episode"),
    "pinned": Listing(pinned=True, superseded=False),
    "old": Listing(superseded=True),
    "said": Listing(kind="episode"),
}

home = console_router("user", "admin")
router = console_router("user")


@home.get("")
def first_page(
    request: Request,
    form: TheForm,
    services: TheServices,
    caller: TheCaller,
    view: View = "today",
    cursor: str | None = None,
) -> Response:
    if caller.is_admin:
        return pages.redirect(request, "/console/admin")
    listed = partial(_listed, services, caller)
    query, wanted = form.get("query", "").strip(), PageRequest(PAGE_SIZE, cursor)
    here = pages.address(HOME, view=None if view == "today" else view, cursor=cursor)
    if query and "query" not in request.state.errors:
        page = own.look_up(services, caller, query, wanted)
        here = forms.link(request, here, query=query)
    else:
        # The cursor of a search that another sign-in made is no place in this list.
        is_stale = "form" in request.query_params and not form
        query, page = "", listed(view, PageRequest(PAGE_SIZE) if is_stale else wanted)
    leads = view == "today" and not (query or cursor)
    return rendering.render(
        request,
        "memories.html",
        view=view,
        page=page,
        successors=memories.successors_of(services, caller, page.items),
        pinned=listed("pinned", PageRequest(_MOST_PINNED)) if leads else None,
        has_messages=leads and not page.items and listed("said", PageRequest(1)).items,
        waiting=reads.list_reviews(services, caller, None, PageRequest(1)).items,
        query=query,
        sealed_query=here.partition("form=")[2],
        longest_query=LONGEST_SEARCH,
        cursor=cursor,
        back=here,
    )


@router.post("/memories/search")
def search_own_memories(request: Request, form: TheForm) -> Response:
    if len(query := form.get("query", "").strip()) > LONGEST_SEARCH:
        too_long = Mistake("query", f"This is too long. Use at most {LONGEST_SEARCH} characters.")
        return forms.refused(request, HOME, too_long)
    return forms.carried(request, HOME) if query else pages.redirect(request, HOME)


@router.post("/selection/{action}")
def act_on_selection(
    action: Mark | Literal["delete"],
    request: Request,
    form: TheForm,
    services: TheServices,
    caller: TheCaller,
) -> Response:
    """A memory's own button sends `only`, which sets the ticks aside."""
    back = rendering.way_back(request)
    chosen = [item.partition(":") for item in form.getlist("only") or form.getlist("item")]

    def refuse(message: str, status: int) -> Response:
        # A list's form brings its search along.
        page = back.partition("form=")[0].rstrip("?&") if "query" in form else HOME
        return forms.refused(request, page, Mistake(WHOLE_FORM, message), status)

    if not 0 < len(chosen) <= _MOST_SELECTED:
        return refuse("Tick the memories first, then choose what to do with them.", 422)
    if action == "delete":
        ids = " ".join(memory_id for memory_id, _, _ in chosen)
        return forms.carried(request, "/console/delete", {"memories": ids, "back": back})
    left = 0
    for memory_id, _, revision in chosen:
        try:
            memories.mark(services, caller, action, memory_id, forms.revision_in(revision))
        except (Conflict, Invalid, NotFound):
            left += 1
    done = f"{counted(len(chosen) - left, 'memory', 'memories')} {memories.DONE[action]}."
    if left:
        undone = f"{left} could not be, perhaps because of a change meanwhile. Look again."
        return refuse(f"{done} {undone}", 409)
    return pages.redirect(request, back, done)


def _listed(services: Services, caller: Caller, view: View, page: PageRequest) -> Page[MemoryView]:
    listing = replace(_LISTINGS[view], owner=caller.grant.principal)
    read = partial(reads.list_memories, services, caller, listing)
    return rendering.filled(read, page, lambda memory: not memory.is_out_of_date_note)
