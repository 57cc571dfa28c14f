"""Routes for API keys and tokens."""

from datetime import UTC, timedelta

from memory_api.core.ids import parse_uuid
from memory_api.core.paging import Page
from memory_api.governance.identity import doubtful_names, keys
from memory_api.governance.identity.schemas import KeyDescription, KeyRequest, NewKey, TokenRequest
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router

router = api_router("Keys")


@router.post("/keys", status_code=201)
def create_key(body: KeyRequest, services: TheServices, caller: TheCaller) -> NewKey:
    """Make a key. Admins only."""
    issued = keys.create_key(services, caller, body.grant(), body.expires_at)
    warnings = doubtful_names.warnings(body)
    return NewKey(id=issued.id, key=issued.secret, expires_at=issued.expires_at, warnings=warnings)


@router.get("/keys")
def list_keys(page: Paging, services: TheServices, caller: TheCaller) -> Page[KeyDescription]:
    return keys.list_keys(services, caller, page)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(key_id: str, services: TheServices, caller: TheCaller) -> None:
    """Revoke a key or a token, and every token made from it."""
    caller.require_role("admin")
    keys.revoke_key(services, caller, parse_uuid(key_id))


@router.post("/tokens", status_code=201)
def create_token(body: TokenRequest, services: TheServices, caller: TheCaller) -> NewKey:
    """Make a short-lived, narrower key to hand to a model's tool or a subagent."""
    ttl = timedelta(seconds=body.ttl_seconds)
    issued = keys.create_token(services, caller, body.owners, ttl, body.read_only, body.read_owners)
    expires_at = issued.expires_at and issued.expires_at.astimezone(UTC)
    warnings = doubtful_names.warnings(body)
    return NewKey(id=issued.id, key=issued.secret, expires_at=expires_at, warnings=warnings)


@router.get("/whoami")
def whoami(caller: TheCaller) -> KeyDescription:
    expires_at = caller.expires_at and caller.expires_at.astimezone(UTC)
    return KeyDescription.of(caller.key_chain[-1], caller.tenant.name, caller.grant, expires_at)
