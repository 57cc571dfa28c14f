"""The list of a user's memories."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.console import pages
from memory_api.console.routing import console_router
from memory_api.web.routing import TheCaller

home = console_router("user", "admin")


@home.get("")
def first_page(request: Request, caller: TheCaller) -> Response:
    if caller.is_admin:
        return pages.redirect(request, "/console/admin")
    return pages.render(request, "user/layout.html")
