"""Authenticate a request whose bearer token is a provider's JWT."""

import re
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool

from memory_api.core.errors import Unauthenticated
from memory_api.governance.sso import entra, identities, providers
from memory_api.governance.sso.discovery import Discovery
from memory_api.governance.sso.jwts import Unverified
from memory_api.store.caller import Caller
from memory_api.store.services import Services

TENANT_HEADER = "Memsteward-Tenant"

_NAMES_TENANT = re.compile(r"(?:^|[:/])memsteward[:/]([^/]{1,128})$")
_NAME_ONE = (
    "This JWT was not accepted. Check its issuer and audience. Unless it is for the default "
    f"tenant, name one, by the audience `urn:memsteward:NAME` or the header {TENANT_HEADER}."
)


def is_jwt(secret: str) -> bool:
    return "." in secret  # No key has one.


async def authenticate(
    services: Services, discovery: Discovery, secret: str, tenant_header: str | None
) -> Caller:
    token = Unverified.parse(secret)
    name = unquote(tenant_header) if tenant_header else _tenant_named_by(token)
    # One refusal for both, so that it does not tell whether the tenant has a provider.
    refusal = Unauthenticated() if name else Unauthenticated(_NAME_ONE)
    try:
        provider = await run_in_threadpool(providers.of_tenant, services, name)
    except Unauthenticated:
        raise refusal from None
    settings = provider.settings
    listed = [settings.audience, *settings.other_audiences] if settings.audience else []
    accepted = [*listed, *entra.audience_spellings(settings)]
    audience = next((name for name in accepted if name in token.audiences), None)
    is_v1 = entra.is_v1_issuer(token.issuer, settings.issuer)
    if audience is None or not (is_v1 or token.issuer == settings.issuer):
        raise refusal  # Before the provider is troubled.
    published = await discovery.published(provider, token.key_id, is_v1=is_v1)

    def identify() -> Caller:
        verified = token.verified(
            published.keys, issuer=published.issuer, audience=audience, now=services.clock()
        )
        if (is_v1 or audience not in listed) and not entra.is_access_token(verified.claims):
            raise refusal
        return identities.caller_for(services, provider, verified)

    return await run_in_threadpool(identify)


def _tenant_named_by(token: Unverified) -> str:
    """Only the sender and the provider choose the tenant. No tenant's settings have a say."""
    names = {found[1] for found in map(_NAMES_TENANT.search, token.audiences) if found}
    if len(names) > 1:
        raise Unauthenticated(_NAME_ONE)
    return next(iter(names), "")
