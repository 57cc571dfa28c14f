"""Take a request for /v1 straight to its `ApiRoute`, past layers of FastAPI that it has no use for.

All else goes the long way: other routes, unknown paths, HEAD, and a method that is not allowed.
"""

from collections import defaultdict
from collections.abc import Iterable

from fastapi import APIRouter
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from memory_api.interfaces.http import problems
from memory_api.interfaces.http.routing import ApiRoute


class Shortcut:
    """`routers` are in the application's order, since the first route that matches is taken."""

    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        self._routes: dict[tuple[str, str], list[Route]] = defaultdict(list)
        for route in (route for router in routers for route in router.routes):
            if isinstance(route, Route) and (section := _section(route.path)):
                assert "{" not in section
                for method in route.methods or ():
                    self._routes[method, section].append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._route_for(scope) if scope["type"] == "http" else None
        if route is None:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await route.handler(request)
        except problems.TRANSLATED as error:
            response = await problems.translate(request, error)
        await response(scope, receive, send)

    def _route_for(self, scope: Scope) -> ApiRoute | None:
        path = scope["path"]
        for route in self._routes.get((scope["method"], _section(path)), ()):
            if found := route.path_regex.match(path):
                if not isinstance(route, ApiRoute):
                    return None
                scope["route"] = route
                scope["path_params"] = {
                    name: route.param_convertors[name].convert(text)
                    for name, text in found.groupdict().items()
                }
                return route
        return None


def _section(path: str) -> str:
    """Such as `memories`."""
    return path.split("/", 3)[2] if path.startswith("/v1/") else ""
