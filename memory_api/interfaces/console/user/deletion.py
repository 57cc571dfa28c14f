"""Delete memories, a chat, a message or all mentions of something, after seeing what would go."""

from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid, NotFound
from memory_api.core.validation import validated
from memory_api.erasure.schemas import ErasureRequest
from memory_api.governance import erasure_preview
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.mistakes import Mistake
from memory_api.interfaces.console.routing import TheForm, console_router
from memory_api.interfaces.console.user import rendering
from memory_api.interfaces.console.user.lists import LONGEST_SEARCH
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller

_PAGE = "/console/delete"
_IDS = ("memories", "chat", "message")  # These may stand in an address. A mention's words may not.

router = console_router("user")


@router.get("/mentions")
def show_mention_form(request: Request) -> Response:
    return rendering.render(request, "mentions.html", longest=LONGEST_SEARCH)


@router.post("/mentions")
def find_mentions(request: Request, form: TheForm, caller: TheCaller) -> Response:
    fields = {"mention": form.get("mention", "").strip(), "back": rendering.way_back(request)}
    try:
        _target(caller, fields)
    except Invalid:
        mistake = Mistake("mention", "Write a name, or a few words.")
        return rendering.refused(request, "/console/mentions", mistake)
    return forms.carried(request, _PAGE, fields)


@router.get("/delete")
def show_deletion(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    given = {name: value for name, value in request.query_params.items() if name in _IDS}
    given |= {name: form[name] for name in (*_IDS, "mention") if name in form}
    if not given:
        return pages.redirect(request, rendering.HOME)
    target = _target(caller, given)
    try:
        preview = erasure_preview.preview(services, caller, target)
    except NotFound:  # As when Back is pressed afterwards.
        return rendering.render(request, "deleted.html", status=404)
    return rendering.render(request, "delete.html", given=given, target=target, preview=preview)


@router.post("/delete")
def delete_as_seen(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    target, seen = _target(caller, form), form.get("seen", "")
    try:
        erasure = erasure_preview.erase_as_seen(services, caller, target, seen)
    except erasure_preview.Changed as problem:
        return rendering.refused(request, _PAGE, problem)
    except NotFound:
        return forms.carried(request, _PAGE)
    back = rendering.way_back(request)
    done = "Deleted for good." if erasure.completed_at else "Hidden, and waiting to be deleted."
    return pages.redirect(request, f"{back}{'&' if '?' in back else '?'}receipt={erasure.id}", done)


def _target(caller: Caller, given: Mapping[str, str]) -> ErasureRequest:
    target: dict[str, Any]
    if "mention" in given:
        target = {"mentions": {"owner": caller.grant.principal, "text": given["mention"]}}
    elif "message" in given:
        number = int(given["message"][:12]) if given["message"].isdecimal() else 0
        target = {"message": {"run_id": given.get("chat"), "number": number}}
    elif "chat" in given:
        target = {"run_id": given["chat"]}
    else:
        target = {"memory_ids": given.get("memories", "").split()}
    return validated(ErasureRequest, target)
