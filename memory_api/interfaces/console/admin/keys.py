"""Making and revoking API keys."""

import secrets
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Conflict, Invalid
from memory_api.core.ids import parse_uuid
from memory_api.core.validation import validated
from memory_api.governance.identity import keys
from memory_api.governance.identity.schemas import KeyRequest
from memory_api.interfaces.console import forms
from memory_api.interfaces.console.admin.routing import (
    ThePage,
    admin_router,
    go_to,
    show,
)
from memory_api.interfaces.console.routing import Fields, TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store import idempotency

router = admin_router("/keys")

_LISTS = ("owners", "owner_prefixes", "read_owners", "groups", "purposes")


@router.get("")
def show_keys(
    request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    return show(request, "keys", keys=keys.list_keys(services, caller, page))


@router.get("/new")
def show_key_form(request: Request) -> Response:
    return show(request, "new_key", attempt=secrets.token_hex(16))


@router.post("/new")
def create_key(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    fields, attempt = _fields(form), form.get("attempt") or secrets.token_hex(16)
    # Reloading the page that shows the secret sends the form again, which must not make a second.
    once = idempotency.claiming(caller, f"{attempt}/{fields}", request.url.path, fields)
    try:
        wanted = validated(KeyRequest, fields)
        issued = keys.create_key(services, once, wanted.grant(), wanted.expires_at)
    except Invalid as refusal:
        return forms.refused(request, request.url.path, refusal)
    except Conflict:
        return go_to(request, "/keys", "That key was made already. Its secret is not shown again.")
    return show(request, "key_made", status=201, issued=issued, wanted=wanted)


@router.post("/{key_id}/revoke")
def revoke_key(key_id: str, request: Request, services: TheServices, caller: TheCaller) -> Response:
    keys.revoke_key(services, caller, parse_uuid(key_id))
    return go_to(request, "/keys", "The key is revoked.")


def _fields(form: Fields) -> dict[str, Any]:
    fields: dict[str, Any] = {name: form.get(name, "").strip() for name in ("role", "principal")}
    fields |= {name: form[name] for name in ("clearance", "expires_at") if form.get(name)}
    for name in _LISTS:
        if lines := [line.strip() for line in form.get(name, "").split("\n") if line.strip()]:
            fields[name] = lines
    return fields | {"console_links": "console_links" in form}
