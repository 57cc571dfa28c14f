"""See one of one's own memories, and pin, confirm, correct or outdate it."""

from collections.abc import Sequence
from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import NotFound, StaleRevision
from memory_api.core.paging import PageRequest
from memory_api.core.validation import validated
from memory_api.governance import erasure_preview
from memory_api.governance.requests import service
from memory_api.governance.requests.schemas import NewRequest
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.routing import TheForm, console_router
from memory_api.interfaces.console.user import rendering
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import outdating, reads, review, writes
from memory_api.memory.reads import lineage_of
from memory_api.memory.schemas import MemoryChange, MemoryView, Outdating
from memory_api.store.caller import Caller
from memory_api.store.services import Services

Mark = Literal["pin", "unpin", "confirm", "outdate", "restore"]

DONE: dict[Mark, str] = {
    "pin": "pinned",
    "unpin": "unpinned",
    "confirm": "confirmed",
    "outdate": "marked as out of date",
    "restore": "marked as true again",
}

_MOST_RELATED = 10

router = console_router("user", prefix="/memories")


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
    older = reads.Listing(owner=memory.owner, superseded_by=memory.id)
    return rendering.render(
        request,
        "memory.html",
        memory=memory,
        earlier=[version for version in history.items if version.revision < memory.revision],
        cursor=cursor,
        next_cursor=history.next_cursor,
        sources=own_among(services, caller, lineage.sources[:_MOST_RELATED]),
        derived=own_among(services, caller, lineage.derived[:_MOST_RELATED]),
        replaced=reads.list_memories(services, caller, older, PageRequest(_MOST_RELATED)).items,
        successors=successors_of(services, caller, [memory]),
    )


@router.get("/{memory_id}/correct")
def show_correction(
    memory_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    memory = own_memory(services, caller, memory_id)
    derived = own_among(services, caller, lineage_of(services, caller, memory_id).derived)
    preview = erasure_preview.of_memory(services, caller, memory_id)
    return rendering.render(
        request, "correct.html", memory=memory, derived=derived, preview=preview
    )


@router.post("/{memory_id}/correct")
def correct_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    memory = own_memory(services, caller, memory_id)
    try:
        if forms.revision_in(form.get("revision", "")) != memory.revision:
            raise StaleRevision
        asked = {"type": "correction", "memory_id": memory_id, "content": form.get("content", "")}
        service.file(services, caller, validated(NewRequest, asked))
    except forms.REFUSALS as problem:
        return rendering.refused(request, request.url.path, problem, "content")
    notice = "Your correction is saved, and replaces the old wording."
    return pages.redirect(request, rendering.way_back(request), notice)


@router.get("/{memory_id}/outdate")
def show_outdating(
    memory_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    return rendering.render(request, "outdate.html", memory=own_memory(services, caller, memory_id))


@router.post("/{memory_id}/outdate")
def outdate_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    own_memory(services, caller, memory_id)
    try:
        revision = forms.revision_in(form.get("revision", ""))
        content = form.get("content", "").strip()
        asked = validated(Outdating, {"revision": revision, "content": content or None})
        outdating.outdate(services, caller, memory_id, asked)
    except forms.REFUSALS as problem:
        return rendering.refused(request, request.url.path, problem, "content")
    notice = "Saved. The old memory is now under “Out of date”, where you can undo this."
    return pages.redirect(request, rendering.way_back(request), notice)


def mark(services: Services, caller: Caller, action: Mark, memory_id: str, revision: int) -> None:
    own_memory(services, caller, memory_id)
    if action == "confirm":
        review.confirm(services, caller, memory_id, revision, in_bulk=True)
    elif action == "outdate":
        outdating.outdate(services, caller, memory_id, Outdating(revision=revision))
    else:
        marks = {"superseded_by": None} if action == "restore" else {"pinned": action == "pin"}
        change = validated(MemoryChange, {"expected_revision": revision, **marks})
        writes.kept(writes.change(services, caller, memory_id, change))


def own_memory(services: Services, caller: Caller, memory_id: str) -> MemoryView:
    """A user's key may read what others own, but these pages speak of the user alone."""
    memory = reads.get(services, caller, memory_id, as_use=False)
    if memory.owner != caller.grant.principal:
        raise NotFound
    return memory


def own_among(services: Services, caller: Caller, memory_ids: Sequence[str]) -> list[MemoryView]:
    found = reads.inspect(services, caller, memory_ids).values()
    return [m for m in found if m.owner == caller.grant.principal and not m.is_out_of_date_note]


def successors_of(
    services: Services, caller: Caller, memories: Sequence[MemoryView]
) -> dict[str, MemoryView]:
    """By their own ids. A note that says only that a memory is out of date is left out."""
    ids = [memory.superseded_by for memory in memories if memory.superseded_by]
    return {memory.id: memory for memory in own_among(services, caller, ids)}
