"""Every router of the console."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.console import assets, entrance, pages
from memory_api.console.admin import routes as admin
from memory_api.console.routing import open_router
from memory_api.console.user import memories, own_data, pending, requests
from memory_api.errors import NotFound
from memory_api.oidc import routes as oidc

_last = open_router()


@_last.get("/static/{name}")
async def static_file(name: str) -> Response:
    return assets.response(name)


@_last.api_route("/{rest:path}", methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
async def no_such_page(rest: str, request: Request) -> Response:
    if rest:
        raise NotFound
    return pages.redirect(request, "/console")


ROUTERS = (
    entrance.api,
    entrance.strangers,
    entrance.members,
    oidc.api,
    oidc.strangers,
    memories.home,
    memories.router,
    pending.router,
    own_data.router,
    requests.router,
    *admin.ROUTERS,
    _last,  # Answers every address that is left, so it stays at the end.
)
