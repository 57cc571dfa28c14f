"""Turn a verified JWT into a caller, whose identity has an API key row with no secret.

The audit log and rate limits know it by that row's id, and its tokens and sign-ins end when the row
is revoked. The row gives no rights: those come from the claims, each time.
"""

from uuid import UUID

from memory_api.core.errors import Unauthenticated
from memory_api.governance.identity import keys
from memory_api.governance.sso import providers
from memory_api.governance.sso.claims import grant_for, subject_of
from memory_api.governance.sso.jwts import Verified
from memory_api.governance.sso.providers import Provider
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from policies.access import Grant


def caller_for(services: Services, provider: Provider, token: Verified) -> Caller:
    tenant, grant = provider.tenant, grant_for(provider.settings, token.claims)
    subject = subject_of(provider.settings, token.claims)
    digest = tenant.keys.digest("identity", provider.id, subject, grant.principal)
    identity_id = UUID(bytes=digest[:16])
    caller = Caller(tenant, grant, (identity_id,), token.expires_at)
    with services.database.connection() as connection:
        is_revoked = queries.identity.is_revoked(connection, identity_id)
    if is_revoked is not False:
        _enrol(services, provider, caller, token.claims.get("iat"))
    return caller


def _enrol(services: Services, provider: Provider, caller: Caller, issued_at: object) -> None:
    """Someone who was erased may start afresh, with a JWT that was issued since."""
    with services.transaction(caller) as tx:
        tx.lock()  # A change of settings waits for this, and so finds the row to revoke.
        in_force = providers.current(tx)
        if in_force is None or in_force.id != provider.id:
            raise Unauthenticated
        name_only = Grant("user", caller.grant.principal)
        fresh = keys.without_secret(tx, caller.key_chain[0], name_only, provider.id)
        tx.add_missing([fresh])
        (row,) = queries.identity.keys_by_id(tx, [fresh.id])
        if not row.revoked_at:
            return
        if not row.erased_at:
            raise Unauthenticated("An admin has revoked this identity.")
        if not isinstance(issued_at, int | float) or issued_at <= row.erased_at.timestamp():
            raise Unauthenticated("This JWT is from before an erasure. Sign in again.")
        renewed = {"secret_hash": fresh.secret_hash, "sealed_grant": fresh.sealed_grant}
        tx.update(row, **renewed, revoked_at=None, erased_at=None)
