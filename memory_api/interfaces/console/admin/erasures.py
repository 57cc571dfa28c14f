"""The erasures that have been made, each with its progress and receipt."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import NotFound
from memory_api.core.ids import parse_uuid
from memory_api.erasure import service as erasures
from memory_api.erasure.schemas import ErasureView
from memory_api.erasure.service import ErasureFilter
from memory_api.governance.owners import of_erasures
from memory_api.interfaces.console.admin.people import known
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, show
from memory_api.interfaces.console.pages import attachment
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.erasure import ErasureStatus

router = admin_router("/erasures")

_OWNERS_IN_A_ROW, _OWNERS_ON_A_PAGE = 3, 100


@router.get("")
def show_erasures(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    unfinished: bool = False,
    status: ErasureStatus | None = None,
    owner: UUID | None = None,
) -> Response:
    found = erasures.list_erasures(services, caller, page, ErasureFilter(status, owner, unfinished))
    return show(
        request,
        "erasures",
        next_cursor=found.next_cursor,
        wanted={"unfinished": "true" if unfinished else None, "status": status, "owner": owner},
        person=known(services, caller, owner),
        **rows(services, caller, found.items),
    )


@router.get("/{erasure_id}")
def show_erasure(
    erasure_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    erasure = erasures.get(services, caller, parse_uuid(erasure_id))
    whose = of_erasures(services, caller, [erasure.id], _OWNERS_ON_A_PAGE)[erasure.id]
    return show(request, "erasure", erasure=erasure, whose=whose)


@router.get("/{erasure_id}/receipt")
def download_erasure_receipt(erasure_id: str, services: TheServices, caller: TheCaller) -> Response:
    receipt = erasures.get(services, caller, parse_uuid(erasure_id)).receipt
    if receipt is None:
        raise NotFound
    return Response(receipt, media_type="application/jwt", headers=attachment("receipt.jwt"))


def rows(services: Services, caller: Caller, found: Sequence[ErasureView]) -> dict[str, Any]:
    """What a template needs to list them."""
    whose = of_erasures(services, caller, [erasure.id for erasure in found], _OWNERS_IN_A_ROW)
    return {"erasures": found, "whose": whose}
