"""/mcp: streamable HTTP with no sessions, so that every request is authenticated afresh."""

from importlib import import_module
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from memory_api.core.errors import Forbidden, Problem, TooLarge, Unauthenticated
from memory_api.core.json_text import refuse_repeated_keys
from memory_api.governance.sso.bearer import TENANT_HEADER
from memory_api.interfaces.http import bodies, problems
from memory_api.interfaces.http.routing import authenticated
from memory_api.interfaces.mcp import discovery

_MOST_VALUES = 10_000
_LOOPBACK = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?"


class _Endpoint:
    """Any Host will do: a page that rebinds its name to this server still has no key."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        cors = CORSMiddleware(
            _answer,
            allow_origins=[*filter(None, [scope["app"].state.services.settings.public_url])],
            allow_origin_regex=_LOOPBACK,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=["WWW-Authenticate", "Retry-After"],
        )
        if not all(map(cors.is_allowed_origin, Headers(scope=scope).getlist("origin"))):
            raise Forbidden("Origin: must be on loopback, or equal MEMSTEWARD_PUBLIC_URL.")
        await cors(scope, receive, send)


ROUTES = [Route("/mcp", _Endpoint()), Route("/mcp/{tenant}", _Endpoint()), *discovery.ROUTES]


async def _answer(scope: Scope, receive: Receive, send: Send) -> None:
    """Errors are answered here, so that a browser is allowed to read them."""
    request = Request(scope, receive)
    try:
        if request.method != "POST":
            # On a GET the SDK would hold open a stream on which nothing is ever sent.
            raise HTTPException(405, headers={"Allow": "POST"})
        await _serve(request, send)
    except (Problem, HTTPException) as error:
        response = await problems.translate(request, error)
        if isinstance(error, Unauthenticated):
            response.headers["WWW-Authenticate"] = await discovery.challenge(request)
        await response(scope, receive, send)


async def _serve(request: Request, send: Send) -> None:
    tenant = request.path_params.get("tenant")
    if tenant:
        MutableHeaders(scope=request.scope)[TENANT_HEADER] = quote(tenant)
    caller = await authenticated(request)
    if tenant not in (None, caller.tenant.name):
        raise Unauthenticated
    request.state.caller = caller.used_by_model()
    # The SDK takes half a second to import, which a server that has no MCP client is spared.
    server = await run_in_threadpool(import_module, "memory_api.interfaces.mcp.server")
    settings = request.app.state.services.settings
    body = await bodies.read_body(request, settings.max_body_bytes)
    async with request.app.state.tenant_limits.taken(caller.tenant.id, body):
        await bodies.parsed(_check_values, body)
        await bodies.parsed(refuse_repeated_keys, body)
        await server.handle(settings, request.scope, _replaying(body, request.receive), send)


def _check_values(body: bytes) -> None:
    """The SDK copies each value several times over, on the event loop."""
    if len(body) > _MOST_VALUES:
        # Without their escapes, strings are every other stretch between quotation marks.
        stretches = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * _MOST_VALUES)
        syntax = b"".join(stretches[::2])
        if len(stretches) // 4 + sum(map(syntax.count, b",[{")) >= _MOST_VALUES:
            raise TooLarge("body: holds too many JSON values for a message")


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [body]

    async def replay() -> Message:
        return {"type": "http.request", "body": unread.pop()} if unread else await receive()

    return replay
