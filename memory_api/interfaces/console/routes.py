"""Every router of the console."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import NotFound
from memory_api.interfaces.console import assets, pages, sign_in, sso
from memory_api.interfaces.console.admin import (
    audit,
    erasing,
    erasures,
    holds,
    keys,
    mending,
    overview,
    owners,
    records,
    requests,
    reviews,
    sign_on,
)
from memory_api.interfaces.console.admin import memories as all_memories
from memory_api.interfaces.console.admin.policies import routes as policies
from memory_api.interfaces.console.routing import open_router
from memory_api.interfaces.console.user.routes import USER_ROUTERS

_last = open_router()


@_last.get("/static/{name}")
async def static_file(name: str) -> Response:
    return assets.response(name)


@_last.api_route("/{rest:path}", methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
async def no_such_page(rest: str, request: Request) -> Response:
    if rest:
        raise NotFound
    return pages.redirect(request, "/console")


ADMIN_ROUTERS = (
    overview.router,
    reviews.router,
    requests.router,
    owners.router,
    erasing.router,  # Before `/memories/{memory_id}`, which would take its `/memories/erase`.
    all_memories.router,
    mending.router,
    records.router,
    erasures.router,
    holds.router,
    policies.router,
    keys.router,
    sign_on.router,
    audit.router,
)
ROUTERS = (
    sign_in.api,
    sign_in.public,
    sign_in.private,
    sso.api,
    sso.public,
    *USER_ROUTERS,
    *ADMIN_ROUTERS,
    _last,  # Answers every address that is left, so it stays at the end.
)
