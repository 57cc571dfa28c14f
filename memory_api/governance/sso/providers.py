"""Set, find and remove a tenant's identity provider."""

from dataclasses import dataclass
from uuid import UUID, uuid4

from memory_api.core.errors import Invalid, NotFound, Unauthenticated
from memory_api.core.ids import DEFAULT_TENANT
from memory_api.erasure.retry import use_case
from memory_api.governance.identity import authentication
from memory_api.governance.sso import entra
from memory_api.governance.sso.schemas import OidcSettings
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.ledger.lines import Entry
from memory_api.store.services import Services
from memory_api.store.tables.identity import ProviderRow
from memory_api.store.transaction import Transaction

_NONE_SET = "This tenant has no settings for OpenID Connect."


@dataclass(frozen=True)
class Provider:
    id: UUID
    tenant: Tenant
    settings: OidcSettings


def of_tenant(services: Services, name: str) -> Provider:
    """By name alone: an issuer or an audience, which any tenant can claim, selects nothing.

    An empty name means the default tenant.
    """
    name = name or DEFAULT_TENANT
    if not name.isprintable():
        raise Unauthenticated
    tenant, found = authentication.look_up(
        services, lambda db: queries.identity.find_provider(db, name)
    )
    provider = _opened(tenant, found.row)
    if not _is_allowed(services, provider.settings.issuer):
        raise Unauthenticated
    return provider


@use_case
def read(services: Services, caller: Caller) -> OidcSettings:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        provider = current(tx)
        if provider is None:
            raise NotFound(_NONE_SET)
        tx.audit("oidc.read", [str(provider.id)])
    return provider.settings


@use_case
def put(services: Services, caller: Caller, settings: OidcSettings) -> OidcSettings:
    caller.require_role("admin")
    if not _is_allowed(services, settings.issuer):
        raise Invalid.field("issuer", "is not among those that MEMSTEWARD_OIDC_ISSUERS allows")
    if not settings.audience and not settings.client_id:
        raise Invalid.field("audience", "give it, client_id or both")
    if settings.other_audiences and not settings.audience:
        raise Invalid.field("other_audiences", "needs an audience beside it")
    with services.transaction(caller) as tx:
        tx.lock_tenant()
        before = current(tx)
        settings = entra.with_defaults(settings, before.settings if before else None)
        if before:
            settings = _with_kept_secret(settings, before.settings)
            if settings.model_dump() == before.settings.model_dump():
                return settings
            _retire(tx, before.id)
        row = ProviderRow.new(tenant_id=tx.tenant.id, id=uuid4())
        tx.add(row.changed(sealed_settings=tx.keys.seal_setting(settings.model_dump(), row.place)))
        if settings.agent_roles:
            queries.events.note_granted(tx, (settings.owner_prefix,))
        tx.audit("oidc.set", [str(row.id)])
    return settings


@use_case
def remove(services: Services, caller: Caller) -> None:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        tx.lock_tenant()
        provider = current(tx)
        if provider is None:
            raise NotFound(_NONE_SET)
        _retire(tx, provider.id)
        tx.audit("oidc.remove", [str(provider.id)])


def current(tx: Transaction) -> Provider | None:
    row = queries.identity.provider(tx)
    return _opened(tx.tenant, row) if row else None


def replay_retirement(tx: Transaction, entry: Entry) -> None:
    queries.identity.delete_provider(tx, UUID(entry["provider"]))


def _retire(tx: Transaction, provider_id: UUID) -> None:
    queries.identity.delete_provider(tx, provider_id)
    tx.write_to_ledger("provider_retirement", provider=provider_id)


def _with_kept_secret(new: OidcSettings, old: OidcSettings) -> OidcSettings:
    # Carried to another issuer, the secret could be read there.
    is_same_client = (new.issuer, new.client_id) == (old.issuer, old.client_id)
    if is_same_client and "client_secret" not in new.model_fields_set:
        return new.model_copy(update={"client_secret": old.client_secret})
    return new


def _opened(tenant: Tenant, row: ProviderRow) -> Provider:
    fields = tenant.keys.unseal_setting(row.sealed_settings, row.place)
    return Provider(row.id, tenant, OidcSettings.model_construct(**fields))


def _is_allowed(services: Services, issuer: str) -> bool:
    allowed = services.settings.oidc_issuers
    return allowed is None or issuer in allowed.split()
