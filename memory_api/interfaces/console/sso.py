"""Routes for single sign-on: a tenant's OpenID Connect settings, and the browser's sign-in."""

from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Forbidden, Unauthenticated
from memory_api.governance.sso import code_flow, providers
from memory_api.governance.sso.code_flow import CodeFlow
from memory_api.governance.sso.provider_calls import ProviderUnavailable
from memory_api.governance.sso.schemas import OidcSettings, OidcSettingsView
from memory_api.interfaces.console import cookies, pages
from memory_api.interfaces.console.routing import open_router
from memory_api.interfaces.http.routing import TheCaller, TheServices, api_router
from memory_api.store.services import Services

api = api_router("Sign-in")
public = open_router("/sso")

_ATTEMPT_COOKIE = "memsteward_sso"
_REFUSALS = (Unauthenticated, Forbidden, ProviderUnavailable)


@api.get("/oidc")
def get_oidc_settings(
    request: Request, services: TheServices, caller: TheCaller
) -> OidcSettingsView:
    return _view(request, caller.tenant.name, providers.read(services, caller))


@api.put("/oidc")
def set_oidc_settings(
    body: OidcSettings, request: Request, services: TheServices, caller: TheCaller
) -> OidcSettingsView:
    """Trust an OpenID Connect provider. Any change ends the sign-ins and tokens that it gave."""
    return _view(request, caller.tenant.name, providers.put(services, caller, body))


@api.delete("/oidc", status_code=204)
def remove_oidc_settings(services: TheServices, caller: TheCaller) -> None:
    providers.remove(services, caller)


@public.get("")
async def begin_sign_in(request: Request, services: TheServices, tenant: str = "") -> Response:
    try:
        flow = await _flow(request, services, tenant.strip())
        url, cookie = await flow.begin()
    except _REFUSALS as refusal:
        return _refused(request, tenant, refusal.status, refusal.detail)
    # A page and not a redirect: a form may lead only to this site, and a tenant chose the address.
    response = pages.render(request, "sso.html", tenant=flow.provider.tenant.name, url=url)
    lifetime = int(code_flow.LIFETIME.total_seconds())
    cookies.write(request, response, _ATTEMPT_COOKIE, cookie, lifetime)
    return response


@public.get("/{tenant}/callback")
async def finish_sign_in(tenant: str, request: Request, services: TheServices) -> Response:
    cookie = cookies.read(request, _ATTEMPT_COOKIE)
    try:
        flow = await _flow(request, services, tenant)
        response = pages.signed_in(request, await flow.finish(cookie, request.query_params))
    except _REFUSALS as refusal:
        response = _refused(request, tenant, refusal.status, refusal.detail)
    cookies.clear(request, response, _ATTEMPT_COOKIE)
    return response


async def _flow(request: Request, services: Services, tenant: str) -> CodeFlow:
    unknown = Unauthenticated(
        "No organisation of that name signs in this way."
        if tenant
        else "Give your organisation's name. If you have none, single sign-on is not set up."
    )
    try:
        provider = await run_in_threadpool(providers.of_tenant, services, tenant)
    except Unauthenticated:
        raise unknown from None
    client_id, discovery = provider.settings.client_id, request.app.state.discovery
    if client_id is None:
        raise unknown
    callback = redirect_uri(request, provider.tenant.name)
    return CodeFlow(services, discovery, provider, client_id, callback)


def redirect_uri(request: Request, tenant: str) -> str:
    # One for each tenant, so that a code from one's provider is never sent on to another's.
    return f"{cookies.public_url(request)}/console/sso/{quote(tenant, safe='')}/callback"


def sign_in_url(request: Request, tenant: str) -> str:
    return pages.address(f"{cookies.public_url(request)}/console/sso", tenant=tenant)


def _refused(request: Request, tenant: str, status: int, reason: str) -> Response:
    return pages.render(request, "sign_in.html", status=status, tenant=tenant, sso_error=reason)


def _view(request: Request, tenant: str, settings: OidcSettings) -> OidcSettingsView:
    return OidcSettingsView(
        **settings.model_dump(exclude={"client_secret"}),
        has_client_secret=settings.client_secret is not None,
        redirect_uri=redirect_uri(request, tenant),
        sign_in_url=sign_in_url(request, tenant),
    )
