"""Ask an admin for something, follow one's requests, and read one's receipts."""

from contextlib import suppress
from typing import Literal

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from memory_api.core.errors import NotFound
from memory_api.core.ids import parse_uuid
from memory_api.core.paging import PageRequest
from memory_api.core.validation import validated
from memory_api.erasure import service as erasures
from memory_api.erasure.schemas import ErasureView
from memory_api.governance.export import formats
from memory_api.governance.requests import reads, service
from memory_api.governance.requests.schemas import NewRequest, RequestView
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.routing import TheForm, console_router
from memory_api.interfaces.console.user import rendering
from memory_api.interfaces.console.user.memories import own_among
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_PAGE_SIZE = 20

router = console_router("user")


@router.get("/requests")
def show_requests(
    request: Request, services: TheServices, caller: TheCaller, cursor: str | None = None
) -> Response:
    page = reads.list_requests(services, caller, None, None, PageRequest(_PAGE_SIZE, cursor))
    begun = {filed.id: _erasures_of(services, caller, filed) for filed in page.items}
    return rendering.render(request, "requests.html", page=page, cursor=cursor, erasures=begun)


@router.get("/requests/new")
def show_new_request(request: Request) -> Response:
    return rendering.render(request, "ask.html")


@router.post("/requests/new")
def ask_for_correction(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    try:
        asked = validated(NewRequest, {"type": "correction", "content": form.get("content", "")})
        filed = service.file(services, caller, asked)
    except forms.REFUSALS as problem:
        return rendering.refused(request, request.url.path, problem, "content")
    return pages.redirect(request, f"/console/requests/{filed.id}", "Your request is sent.")


@router.get("/requests/{request_id}")
def show_own_request(
    request_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    filed = reads.get(services, caller, parse_uuid(request_id))
    return rendering.render(
        request,
        "request.html",
        filed=filed,
        about=own_among(services, caller, [filed.memory_id] if filed.memory_id else []),
        erasures=_erasures_of(services, caller, filed),
    )


@router.get("/receipts")
def show_receipts(
    request: Request, services: TheServices, caller: TheCaller, cursor: str | None = None
) -> Response:
    wanted = PageRequest(_PAGE_SIZE, cursor)
    page = erasures.list_erasures(services, caller, wanted, erasures.ErasureFilter())
    return rendering.render(request, "receipts.html", page=page, cursor=cursor)


@router.get("/receipts/{erasure_id}")
def show_receipt(
    erasure_id: str,
    request: Request,
    services: TheServices,
    caller: TheCaller,
    download: Literal["page", "signature"] | None = None,
) -> Response:
    """One route for all three, since a sign-in that erased everything may use no other."""
    erasure = erasures.get(services, caller, parse_uuid(erasure_id))
    if download is None or erasure.receipt is None:
        return rendering.render(request, "receipt.html", erasure=erasure)
    if download == "signature":
        return PlainTextResponse(f"{erasure.receipt}\n", headers=pages.attachment("receipt.txt"))
    page = formats.receipt(services, caller, erasure.id, rendering.timezone(request))
    return HTMLResponse(page, headers=pages.attachment("receipt.html"))


def _erasures_of(services: Services, caller: Caller, filed: RequestView) -> list[ErasureView]:
    own = []
    for erasure_id in filed.erasure_ids if filed.type == "erasure" else ():
        with suppress(NotFound):  # An admin's part of the work is not the user's to read.
            own.append(erasures.get(services, caller, erasure_id))
    return own
