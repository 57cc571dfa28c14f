"""Memories across owners: the newest, those about to expire, and those from one source."""

from dataclasses import replace
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import NotFound
from memory_api.core.paging import Page
from memory_api.core.validation import Reference
from memory_api.interfaces.console import forms
from memory_api.interfaces.console.admin.routing import ADMIN, ThePage, admin_router, end_of, show
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import reads
from memory_api.memory.reads import Listing
from memory_api.memory.schemas import MemoryView
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.memories import Status

router = admin_router()

VIEWS = {
    "all": Listing(),
    "current": Listing(superseded=False, archived=False, without_kind="episode"),
    "pinned": Listing(pinned=True),
    "episodes": Listing(kind="episode"),
    "replaced": Listing(superseded=True),
    "archived": Listing(archived=True),
    "pending": Listing(status="pending"),
}


class _Source(BaseModel):
    ref: Reference


@router.get("/memories")
def show_memories(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    view: Literal["all", "pinned", "replaced", "archived"] = "all",
    through: date | None = None,
    run: str | None = None,
) -> Response:
    listing = replace(VIEWS[view], expires_before=end_of(through), run_id=run)
    listed = with_successors(services, caller, reads.list_memories(services, caller, listing, page))
    return show(request, "memories", tab=view, through=through, run_id=run, **listed)


@router.get("/sources")
def show_source(
    request: Request,
    form: TheForm,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    status: Status = "active",
) -> Response:
    if not form.get("ref") or request.state.errors:
        return show(request, "source", memories=None)
    listing = Listing(provenance_ref=form["ref"], status=status)
    listed = with_successors(services, caller, reads.list_memories(services, caller, listing, page))
    return show(request, "source", tab=status, **listed)


@router.post("/sources")
def find_source(request: Request) -> Response:
    return forms.searched(request, _Source, "ref")


@router.get("/memories/{memory_id}/source")
def follow_source(
    memory_id: str,
    request: Request,
    services: TheServices,
    caller: TheCaller,
    status: Status = "active",
) -> Response:
    """A source may name a person, so a link to it goes by way of a memory."""
    waiting = reads.waiting(services, caller, [memory_id]) if status == "pending" else {}
    memory = waiting.get(memory_id) or reads.get(services, caller, memory_id, as_use=False)
    if memory.provenance.ref is None:
        raise NotFound
    page = f"{ADMIN}/sources?status={status}"
    return forms.carried(request, page, {"ref": memory.provenance.ref})


def with_successors(services: Services, caller: Caller, found: Page[MemoryView]) -> dict[str, Any]:
    """What a template needs to list them, each beside the memory that has replaced it."""
    newer = {memory.superseded_by for memory in found.items if memory.superseded_by}
    return {"memories": found, "successors": reads.inspect(services, caller, newer)}
