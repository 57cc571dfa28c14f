"""Start, check and end console sign-ins, and the single-use links that lead to one."""

import json
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from memory_api.core.crypto import primitives
from memory_api.core.errors import Conflict, Forbidden, Unauthenticated
from memory_api.erasure.retry import use_case
from memory_api.governance.identity import authentication, keys
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.identity import SignIn
from memory_api.store.transaction import Transaction
from policies.access import Grant, Role


@dataclass(frozen=True)
class Ticket:
    """The secret of a sign-in or a link. It is shown once, and kept nowhere."""

    id: UUID
    secret: str
    expires_at: datetime
    role: Role


def start(
    services: Services,
    tenant: Tenant,
    grant: Grant,
    *,
    key_id: UUID | None = None,
    until: datetime | None = None,
) -> Ticket:
    """Sign in someone whose grant has been established, by a key or in any other way."""
    if grant.role == "agent" or grant.is_token:
        raise Forbidden("The console is for people. Use an admin's or a user's key.")
    sign_in_id = uuid4()
    with services.transaction(_caller(tenant, grant, key_id, sign_in_id, until)) as tx:
        return _begin(services, tx, key_id, sign_in_id)


def start_with_key(services: Services, secret: str) -> Ticket:
    caller = authentication.authenticate(services, secret)
    key_id = caller.key_chain[0]
    return start(services, caller.tenant, caller.grant, key_id=key_id, until=caller.expires_at)


@use_case
def make_link(services: Services, caller: Caller, owner: str) -> Ticket:
    grant = caller.grant
    if grant.in_model_hands or not (grant.governs(owner) or grant.console_links):
        raise Forbidden("This needs an admin, that user, or an agent key with console_links.")
    space = caller.space_to_write(owner)
    lifetime = timedelta(seconds=services.settings.console_link_seconds)

    def perform() -> Ticket:
        with services.transaction(caller) as tx:
            theirs = Grant(role="user", principal=owner)
            link = _add(tx, uuid4(), theirs, caller.key_chain[0], lifetime, is_link=True)
            tx.audit("console.link", [str(link.id), str(space.id)])
            idempotency.save(tx, str(link.id))
        return link

    def refuse(_tx: Transaction, _link_id: str) -> Ticket:
        raise Conflict(
            "This request already made a link, which is shown only once.",
            code="secret_already_shown",
        )

    return idempotency.once(services, caller, perform, refuse)


def check_link(services: Services, secret: str) -> None:
    _find(services, secret, is_link=True)


def spend_link(services: Services, secret: str) -> Ticket:
    caller, link = _find(services, secret, is_link=True)
    with services.transaction(caller) as tx:
        # Of any number who race for the link, the deletion lets one through.
        if not queries.identity.delete_sign_in(tx, link.id):
            raise Unauthenticated
        tx.audit("console.link_spent", [str(link.id)])
        return _begin(services, tx, link.key_id, uuid4())


def resume(services: Services, secret: str, *, for_receipt: bool = False) -> Caller:
    """Asks the database every time, so that a revocation holds at once in every process."""
    caller, row = _find(services, secret, is_link=False)
    if row.is_spent and not for_receipt:
        raise Unauthenticated
    return caller


@use_case
def end(services: Services, caller: Caller) -> None:
    sign_in_id = caller.key_chain[-1]
    with services.transaction(caller) as tx:
        queries.identity.delete_sign_in(tx, sign_in_id)
        tx.audit("console.sign_out", [str(sign_in_id)])


def _begin(services: Services, tx: Transaction, key_id: UUID | None, sign_in_id: UUID) -> Ticket:
    lifetime = timedelta(seconds=services.settings.console_sign_in_seconds)
    grant = tx.caller.grant
    # Entries name the key, which for a link is another's. This one says whose sign-in it is.
    owners = [tx.keys.space_id(grant.principal)] if grant.role == "user" else []
    tx.audit("console.sign_in", map(str, [sign_in_id, *owners]))
    return _add(tx, sign_in_id, grant, key_id, lifetime, is_link=False)


def _add(
    tx: Transaction,
    row_id: UUID,
    grant: Grant,
    key_id: UUID | None,
    lifetime: timedelta,
    *,
    is_link: bool,
) -> Ticket:
    secret = secrets.token_urlsafe(32)
    expires_at = min(filter(None, [tx.now + lifetime, tx.caller.expires_at]))
    document = json.dumps(asdict(grant)).encode()
    tx.add(
        SignIn.new(
            id=row_id,
            tenant_id=tx.tenant.id,
            secret_hash=keys.hash_secret(secret),
            is_link=is_link,
            sealed_grant=primitives.seal(_sealing_key(tx.tenant, secret), document, row_id.bytes),
            key_id=key_id,
            expires_at=expires_at,
            of_space=tx.keys.space_id(grant.principal) if grant.role == "user" else tx.tenant.id,
        )
    )
    return Ticket(row_id, secret, expires_at, grant.role)


def _find(services: Services, secret: str, *, is_link: bool) -> tuple[Caller, SignIn]:
    hashed = keys.hash_secret(secret)
    tenant, found = authentication.look_up(
        services,
        lambda db: queries.identity.find_sign_in(db, hashed, services.clock(), is_link=is_link),
    )
    row = found.row
    document = primitives.unseal(_sealing_key(tenant, secret), row.sealed_grant, row.id.bytes)
    grant = keys.parse_grant(json.loads(document))
    return _caller(tenant, grant, row.key_id, row.id, found.key_expires_at), row


def _caller(
    tenant: Tenant, grant: Grant, key_id: UUID | None, sign_in_id: UUID, until: datetime | None
) -> Caller:
    return Caller(tenant, grant, (key_id, sign_in_id) if key_id else (sign_in_id,), until)


def _sealing_key(tenant: Tenant, secret: str) -> bytes:
    return tenant.keys.digest("sign-in", secret)
