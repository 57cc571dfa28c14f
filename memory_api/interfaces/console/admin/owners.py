"""Find a person, and see what is kept for and about them."""

from dataclasses import replace
from typing import Any, Literal

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.ids import parse_uuid
from memory_api.core.paging import Page, PageRequest
from memory_api.core.validation import validated
from memory_api.erasure.schemas import Mentions
from memory_api.governance import owners as service
from memory_api.governance.export import formats as exports
from memory_api.governance.holds import list_holds
from memory_api.governance.owners import OwnerSearch, Person
from memory_api.interfaces.console import forms
from memory_api.interfaces.console.admin.memories import VIEWS, with_successors
from memory_api.interfaces.console.admin.people import ThePerson, known
from memory_api.interfaces.console.admin.routing import ADMIN, ThePage, admin_router, go_to, show
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.interfaces.rest.requests import export_file
from memory_api.memory import reads
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search.schemas import SearchRequest
from memory_api.memory.search.service import inspect
from memory_api.runs import chats
from memory_api.runs.contexts import reads as contexts
from memory_api.store.caller import Caller
from memory_api.store.services import Services

router = admin_router("/owners")

View = Literal["current", "pinned", "episodes", "replaced", "archived", "pending", "about"]

_RELATED = 0.35  # The relevance under which a memory is seldom about what was asked.
_MOST_RELATED = 50
_CONTEXTS_PER_PAGE = 10


@router.get("")
def show_owners(
    request: Request, form: TheForm, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    if form.get("query") and not request.state.errors:
        found = service.search(services, caller, OwnerSearch(query=form["query"]))
        return show(request, "owners", matches=found, owners=None)
    return show(request, "owners", matches=None, owners=service.list_owners(services, caller, page))


@router.post("")
def find_owner(request: Request) -> Response:
    return forms.searched(request, OwnerSearch, "query")


@router.get("/{space_id}")
def show_owner(
    space_id: str,
    request: Request,
    form: TheForm,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    view: View | None = None,
) -> Response:
    person = known(services, caller, parse_uuid(space_id))
    if person is None:
        return show(request, "no_owner", status=404, owner_id=parse_uuid(space_id))
    tab: str = view or ("about" if person.mentioned_in and not person.memories else "current")
    if form.get("text") and not request.state.errors:
        tab, found = "search", _search(services, caller, person.owner, form["text"], page)
    elif tab == "about":
        found = reads.list_memories(services, caller, reads.Listing(subject=person.owner), page)
    else:
        found = reads.list_memories(services, caller, replace(VIEWS[tab], owner=person.owner), page)
    listed = with_successors(services, caller, found)
    return _show(request, services, caller, person, "owner", tab=tab, **listed)


@router.post("/{space_id}")
def search_owner(space_id: str, request: Request, form: TheForm, person: ThePerson) -> Response:
    if not (text := form.get("text", "").strip()):
        return go_to(request, f"/owners/{space_id}")
    try:
        validated(Mentions, {"owner": person.owner, "text": text})
    except forms.REFUSALS as refusal:
        return forms.refused(request, request.url.path, refusal)
    return forms.carried(request, request.url.path, {"text": text})


@router.get("/{space_id}/conversations")
def show_conversations(
    request: Request, person: ThePerson, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    found = chats.list_chats(services, caller, person.owner, page)
    return _show(request, services, caller, person, "owner_chats", chats=found)


@router.get("/{space_id}/contexts")
def show_contexts(
    request: Request, person: ThePerson, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    page = replace(page, limit=min(page.limit, _CONTEXTS_PER_PAGE))
    found = contexts.of_owner(services, caller, person.owner, page)
    return _show(request, services, caller, person, "owner_contexts", contexts=found)


@router.post("/{space_id}/export")
def export_owner(
    form: TheForm,
    person: ThePerson,
    services: TheServices,
    caller: TheCaller,
    format: exports.Format = "jsonl",
) -> Response:
    chunks = exports.export(services, caller, person.owner, format, held="held" in form)
    return export_file(chunks, "export", format)


def _search(
    services: Services, caller: Caller, owner: str, text: str, page: PageRequest
) -> Page[MemoryView]:
    """Those with the very words come first, and include what no index holds."""
    limit = min(_MOST_RELATED, services.settings.max_search_results)
    search = SearchRequest(query=text, owners=[owner], limit=limit, min_relevance=_RELATED)
    related = (memory.id for memory in inspect(services, caller, search))
    ids = list(dict.fromkeys([*reads.mentioning(services, caller, owner, text), *related]))
    start = max(page.position(int)[0] + 1, 0) if page.cursor else 0
    places, cursor = page.cut(range(start, len(ids)), lambda place: [place])
    found = reads.inspect(services, caller, (ids[place] for place in places))
    return Page(items=[found[ids[n]] for n in places if ids[n] in found], next_cursor=cursor)


def _show(
    request: Request, services: Services, caller: Caller, person: Person, name: str, **values: Any
) -> Response:
    holds = list_holds(services, caller, PageRequest(1), person.owner, released=False)
    space_id = caller.space_to_read(person.owner).id
    home = f"{ADMIN}/owners/{space_id}"
    shared = {"person": person, "owner_id": space_id, "home": home, "is_held": bool(holds.items)}
    return show(request, name, **shared, **values)
