"""Making and revoking API keys."""

import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.crypto import primitives
from memory_api.core.errors import Conflict, Invalid
from memory_api.core.ids import parse_uuid
from memory_api.core.validation import validated
from memory_api.governance.identity import keys
from memory_api.governance.identity.doubtful_names import is_list, is_pattern
from memory_api.governance.identity.schemas import KeyRequest
from memory_api.interfaces.console import cookies, forms
from memory_api.interfaces.console.admin import typed_names
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, go_to, show
from memory_api.interfaces.console.mistakes import Mistake
from memory_api.interfaces.console.routing import Fields, TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store import idempotency

router = admin_router("/keys")

# Brings a new key's secret to the next page, sealed. An address would stay in the history.
_NEW_KEY = "memsteward_new_key"
_NEW_KEY_SECONDS = 60
# Each list, with what to do in place of a pattern.
_LISTS = {
    "owners": "To reach every name with some beginning, put the beginning under “Owner prefixes”.",
    "owner_prefixes": "Leave it out: whatever follows the prefix is covered.",
    **dict.fromkeys(("read_owners", "groups", "purposes"), "Write each name in full."),
}


@router.get("")
def show_keys(
    request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    sealed = cookies.read(request, _NEW_KEY)
    found = keys.list_keys(services, caller, page)
    response = show(request, "keys", keys=found, secret=_opened(request, sealed))
    if sealed:
        cookies.clear(request, response, _NEW_KEY)
    return response


@router.get("/new")
def show_key_form(request: Request) -> Response:
    return show(request, "new_key", attempt=secrets.token_hex(16))


@router.post("/new")
def create_key(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    attempt = form.get("attempt") or secrets.token_hex(16)
    try:
        fields = _fields(form)
        wanted = validated(KeyRequest, fields)
        # A form that is sent twice must not make a second key.
        once = idempotency.claiming(caller, f"{attempt}/{fields}", request.url.path, fields)
        issued = keys.create_key(services, once, wanted.grant(), wanted.expires_at)
    except Invalid as refusal:
        return forms.refused(request, request.url.path, refusal)
    except Conflict:
        return go_to(request, "/keys", "That key was made already. Its secret is not shown again.")
    response = go_to(request, "/keys")
    box = primitives.seal(request.state.form_key, issued.secret.encode(), _NEW_KEY.encode())
    sealed = urlsafe_b64encode(box).decode().rstrip("=")
    cookies.write(request, response, _NEW_KEY, sealed, _NEW_KEY_SECONDS)
    return response


@router.post("/{key_id}/revoke")
def revoke_key(key_id: str, request: Request, services: TheServices, caller: TheCaller) -> Response:
    keys.revoke_key(services, caller, parse_uuid(key_id))
    return go_to(request, "/keys", "The key is revoked.")


def _opened(request: Request, sealed: str) -> str | None:
    try:
        box = urlsafe_b64decode(f"{sealed}==")
        return primitives.unseal(request.state.form_key, box, _NEW_KEY.encode()).decode()
    except (ValueError, primitives.BrokenSeal):
        return None


def _fields(form: Fields) -> dict[str, Any]:
    fields: dict[str, Any] = {name: form.get(name, "").strip() for name in ("role", "principal")}
    if fields["role"] == "user" and (
        is_list(fields["principal"]) or is_pattern(fields["principal"])
    ):
        raise Mistake("principal", "A user’s key is for one person. Write that one name in full.")
    fields |= {name: form[name] for name in ("clearance", "expires_at") if form.get(name)}
    for name, for_pattern in _LISTS.items():
        if names := typed_names.names(form, name, for_pattern):
            fields[name] = names
    return fields | {"console_links": "console_links" in form}
