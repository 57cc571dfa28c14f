"""Tell an MCP client which provider to sign in with: OAuth protected-resource metadata, RFC 9728.

`/mcp` is the resource of the default tenant, and `/mcp/NAME` that of any other.
"""

from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from memory_api.core.errors import Unauthenticated
from memory_api.governance.sso import providers
from memory_api.governance.sso.bearer import TENANT_HEADER
from memory_api.governance.sso.schemas import OidcSettings
from memory_api.interfaces.console.cookies import public_url
from memory_api.interfaces.http.problems import problem_response

_WELL_KNOWN = "/.well-known/oauth-protected-resource"


async def challenge(request: Request) -> str:
    """The `WWW-Authenticate` of a 401."""
    if TENANT_HEADER in request.headers or not await _settings(request):
        return "Bearer"
    return f'Bearer resource_metadata="{public_url(request)}{_WELL_KNOWN}{_path(request)}"'


async def _metadata(request: Request) -> Response:
    if not (settings := await _settings(request)):
        return problem_response(404, "not_found", "No single sign-on is set here. Use a key.")
    return JSONResponse(
        {
            "resource": public_url(request) + _path(request),
            "resource_name": "memsteward",
            "authorization_servers": [settings.issuer],
            "scopes_supported": list(dict.fromkeys(["openid", *settings.scopes])),
            "bearer_methods_supported": ["header"],
        }
    )


async def _settings(request: Request) -> OidcSettings | None:
    """None unless the tenant takes its provider's JWTs as keys."""
    services, name = request.app.state.services, request.path_params.get("tenant", "")
    try:
        provider = await run_in_threadpool(providers.of_tenant, services, name)
    except Unauthenticated:
        return None
    return provider.settings if provider.settings.audience else None


def _path(request: Request) -> str:
    name = request.path_params.get("tenant")
    return f"/mcp/{quote(name, safe='')}" if name else "/mcp"


_PUBLIC = [Middleware(CORSMiddleware, allow_origins=["*"], allow_headers=["*"])]
ROUTES = [
    Route(_WELL_KNOWN + path, _metadata, methods=["GET", "OPTIONS"], middleware=_PUBLIC)
    for path in ("", "/mcp", "/mcp/{tenant}")
]
