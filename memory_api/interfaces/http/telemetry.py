"""Time and trace each request. Of all that a caller sends, only its trace's ids are passed on."""

from http import HTTPMethod
from time import perf_counter

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_api.core import metrics

_METHODS = frozenset(HTTPMethod)


class TelemetryMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status = 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        started = perf_counter()
        try:
            await self._app(scope, receive, noting_status)
        finally:
            seconds = perf_counter() - started
            method = scope["method"] if scope["method"] in _METHODS else "OTHER"
            route = _template(scope)
            metrics.count_request(method, route, status, seconds)
            if traces := scope["app"].state.traces:
                parent = Headers(scope=scope).get("traceparent")
                traces.record(method, route, status, seconds, parent)


def _template(scope: Scope) -> str:
    """Such as `/v1/cache/{key}`: the path itself can name an owner or a key."""
    if route := scope.get("route"):
        return str(route.path_format)
    return "/mcp" if scope["path"].split("/")[1:2] == ["mcp"] else "other"
