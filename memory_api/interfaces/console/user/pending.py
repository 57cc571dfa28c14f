"""Decide on what waits for approval, and bring back what was withdrawn."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Conflict
from memory_api.core.paging import PageRequest
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.routing import TheForm, console_router
from memory_api.interfaces.console.user import rendering
from memory_api.interfaces.console.user.memories import own_memory
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import proposals, reads, review

_PAGE = "/console/pending"
_PAGE_SIZE = 10

router = console_router("user", prefix="/pending")


@router.get("")
def show_pending(
    request: Request, services: TheServices, caller: TheCaller, cursor: str | None = None
) -> Response:
    page = reads.list_reviews(services, caller, None, PageRequest(_PAGE_SIZE, cursor))
    proposed = proposals.of(services, caller, page.items)
    return rendering.render(
        request, "pending.html", page=page, cursor=cursor, proposals=proposed, back=_PAGE
    )


@router.post("/{memory_id}/approve")
def approve_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    was_hidden = own_memory(services, caller, memory_id).is_withdrawn
    try:
        review.approve(services, caller, memory_id, forms.revision_in(form.get("revision", "")))
    except Conflict as problem:
        return rendering.refused(request, _PAGE, problem)
    done = "Brought back." if was_hidden else "Approved."
    return pages.redirect(request, _PAGE, f"{done} It is now among your memories.")


@router.post("/{memory_id}/reject")
def reject_own_memory(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    """Refuses a withdrawn memory, whose deletion takes more with it and so has a preview."""
    revision = forms.revision_in(form.get("revision", ""))
    try:
        review.reject(services, caller, memory_id, revision, in_bulk=True)
    except Conflict as problem:
        return rendering.refused(request, _PAGE, problem)
    return pages.redirect(request, _PAGE, "Discarded. It will not be used.")
