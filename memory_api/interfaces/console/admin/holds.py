"""Placing and releasing holds."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.ids import parse_uuid
from memory_api.core.validation import validated
from memory_api.governance import holds as service
from memory_api.governance.holds import HoldRequest
from memory_api.governance.owners import describe
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.admin.people import unknown_name
from memory_api.interfaces.console.admin.routing import (
    ThePage,
    admin_router,
    go_to,
    show,
)
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller
from memory_api.store.services import Services

router = admin_router("/holds")


@router.get("")
def show_holds(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    released: bool = False,
) -> Response:
    holds = service.list_holds(services, caller, page, None, released=released)
    return show(request, "holds", holds=holds, released=released)


@router.get("/new")
def show_hold_form(
    request: Request, services: TheServices, caller: TheCaller, owner: str = ""
) -> Response:
    name = _name(services, caller, owner)
    return show(request, "new_hold", owner_id=owner, name=name)


@router.post("/new")
def place_hold(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    """By `owner_id` where the owner was picked: not every name survives a text box."""
    owner_id = form.get("owner_id", "")
    name = _name(services, caller, owner_id) or form.get("owner", "")
    back = pages.address(request.url.path, owner=owner_id)
    try:
        wanted = validated(HoldRequest, {"owner": name, "reason": form.get("reason", "").strip()})
        service.place(services, caller, wanted, confirm="anyway" in form)
    except service.UnknownOwner as refusal:
        mistake = unknown_name(refusal.extra["near_matches"])
        return forms.refused(request, back, mistake, refusal.status)
    except forms.REFUSALS as refusal:
        return forms.refused(request, back, refusal, reason="Say why, in at most a few sentences.")
    return go_to(request, "/holds", "The hold is in force.")


@router.post("/{hold_id}/release")
def release_hold(
    hold_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    service.release(services, caller, parse_uuid(hold_id))
    return go_to(request, "/holds", "The hold is released.")


def _name(services: Services, caller: Caller, owner_id: str) -> str:
    return describe(services, caller, parse_uuid(owner_id)).owner if owner_id else ""
