"""Routes for erasures, and the public key of their receipts."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from memory_api.core.ids import Ref, parse_uuid
from memory_api.core.paging import Page
from memory_api.core.validation import Name, Timezone
from memory_api.erasure import service as erasures
from memory_api.erasure.schemas import ErasureRequest, ErasureView
from memory_api.governance import erasure_preview
from memory_api.governance.erasure_preview import Preview
from memory_api.governance.export import formats
from memory_api.interfaces.http.etags import IfMatch, allowed_revisions
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router
from memory_api.memory.withdrawn import erase_or_withdraw
from memory_api.store.tables.erasure import ErasureStatus

router = api_router("Erasure")

_UNFINISHED: dict[int | str, dict[str, object]] = {
    202: {
        "model": ErasureView,
        "description": "Hidden, but not yet destroyed. Or `withdrawn`, for a person to decide.",
    }
}


@router.post("/erasures", responses=_UNFINISHED)
def erase(
    body: ErasureRequest,
    response: Response,
    services: TheServices,
    caller: TheCaller,
    seen: Annotated[str | None, Query(max_length=100)] = None,
) -> ErasureView:
    """Erase the target, and all that was made from it. With a preview's `seen`, only that."""
    if seen is not None:
        return _answer(erasure_preview.erase_as_seen(services, caller, body, seen), response)
    return _answer(erase_or_withdraw(services, caller, body), response)


@router.get("/erasures")
def list_erasures(
    page: Paging,
    services: TheServices,
    caller: TheCaller,
    status: ErasureStatus | None = None,
    owner: Name | None = None,
) -> Page[ErasureView]:
    """Newest first: the tenant's for an admin, and for a user those that they asked for."""
    space = caller.space_to_read(owner).id if owner else None
    return erasures.list_erasures(services, caller, page, erasures.ErasureFilter(status, space))


@router.post("/erasures/preview")
def preview_erasure(body: ErasureRequest, services: TheServices, caller: TheCaller) -> Preview:
    """The words that an erasure would destroy or redact. For an admin or a user."""
    return erasure_preview.preview(services, caller, body)


@router.get("/erasures/{erasure_id}")
def get_erasure(erasure_id: str, services: TheServices, caller: TheCaller) -> ErasureView:
    return erasures.get(services, caller, parse_uuid(erasure_id))


@router.get("/erasures/{erasure_id}/receipt", response_class=HTMLResponse)
def get_readable_receipt(
    erasure_id: str,
    services: TheServices,
    caller: TheCaller,
    timezone: Annotated[Timezone, Query()] = "UTC",
) -> HTMLResponse:
    """One page that a person can read and print, with the signed receipt at its end."""
    return HTMLResponse(formats.receipt(services, caller, parse_uuid(erasure_id), timezone))


@router.delete("/memories/{memory_id}", responses=_UNFINISHED)
def erase_memory(
    memory_id: str,
    response: Response,
    services: TheServices,
    caller: TheCaller,
    if_match: IfMatch = None,
) -> ErasureView:
    """Erase one memory, and all that was made from it."""
    Ref.parse(memory_id, "mem")  # A malformed id in a path is a 404, with no word of a field.
    request = ErasureRequest(memory_ids=[memory_id])
    return _answer(
        erase_or_withdraw(services, caller, request, allowed_revisions(if_match)), response
    )


def _answer(erasure: ErasureView, response: Response) -> ErasureView:
    if erasure.status in ("in_progress", "held", "withdrawn"):
        response.status_code = 202
    return erasure


public = APIRouter(tags=["Erasure"])


@public.get("/.well-known/jwks.json")
def get_receipt_keys(services: TheServices) -> dict[str, list[dict[str, str]]]:
    """The public key that receipts are checked against, as a JWK Set. Needs no API key."""
    return {"keys": [services.signing_keys.receipts.public.jwk]}
