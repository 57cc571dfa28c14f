"""Render the console's pages, redirects and errors."""

import re
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memory_api.governance.sign_ins import Ticket
from memory_api.interfaces.console import assets, cookies, formats, forms
from memory_api.interfaces.http.problems import STATUS_HEADERS

_NOTICE_SECONDS = 60
_WANTED_SECONDS = 30 * 60
_OWN_PAGE = re.compile(r"/console(/[\w-]+)+(\?[\w%&=+.~-]{0,1500})?", re.ASCII)

_ERRORS = {
    401: ("You are signed out", "Nothing was changed. Sign in again to go on."),
    403: ("That is not allowed", None),
    404: ("There is nothing here", "It may have been deleted, or the address may be wrong."),
    408: ("That took too long to arrive", "Nothing was changed. Go back and try again."),
    409: ("This has changed in the meantime", "Go back, reload the page and try again."),
    410: ("This has been erased", "It is no longer kept."),
    413: ("That is too long", None),
    422: ("That did not work", None),
    429: ("Too much at once", "Wait a moment, then try again."),
    503: ("We cannot answer right now", "Wait a moment, then try again."),
}
_FAILURE = ("Something went wrong", "The fault is on our side. Try again in a moment.")


def address(path: str, **query: Any) -> str:
    """With the query encoded, less its empty values."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(asset=assets.address, address=address)
templates.filters.update(
    day=formats.in_page_zone(formats.day),
    minute=formats.in_page_zone(formats.minute),
    relative=formats.relative,
    number=formats.number,
    counted=formats.counted,
    readable_json=formats.readable_json,
)


def render(request: Request, template: str, /, *, status: int = 0, **values: Any) -> Response:
    """Every template also gets the values of `shared`. `viewer` is a `Caller`, or None."""
    status = status or getattr(request.state, "status", 200)
    notice = unquote(cookies.read(request, cookies.NOTICE))
    shared = {
        "viewer": getattr(request.state, "caller", None),
        "csrf_token": getattr(request.state, "csrf_token", ""),
        "path": request.url.path,
        "now": request.app.state.services.clock(),
        "notice": notice,
        "form": getattr(request.state, "form", forms.Fields()),
        "errors": getattr(request.state, "errors", {}),
        "link": partial(forms.link, request),
    }
    response = HTMLResponse(templates.get_template(template).render(shared | values), status)
    if notice:
        cookies.clear(request, response, cookies.NOTICE)
    return response


def redirect(request: Request, path: str, notice: str | None = None) -> Response:
    """The next page shows the notice once. It travels in a cookie, so keep content out of it."""
    response = RedirectResponse(path, 303)
    if notice:
        cookies.write(request, response, cookies.NOTICE, quote(notice, safe=""), _NOTICE_SECONDS)
    return response


def to_sign_in(request: Request) -> Response:
    """Remembers the page that was asked for."""
    response = redirect(request, "/console/sign-in")
    whole = f"{request.url.path}?{request.url.query}".rstrip("?")
    if wanted := _OWN_PAGE.fullmatch(whole) or _OWN_PAGE.fullmatch(request.url.path):
        cookies.write(request, response, cookies.WANTED, quote(wanted[0], safe=""), _WANTED_SECONDS)
    return response


def signed_in(request: Request, ticket: Ticket) -> Response:
    """Hand the browser its sign-in, and send it to the page that it asked for, or the first."""
    wanted = unquote(cookies.read(request, cookies.WANTED))
    suits = wanted.startswith("/console/admin") == (ticket.role == "admin")
    response = redirect(request, wanted if suits and _OWN_PAGE.fullmatch(wanted) else "/console")
    if wanted:
        cookies.clear(request, response, cookies.WANTED)
    cookies.write(request, response, cookies.SIGN_IN, ticket.secret)
    return response


def error_page(request: Request, status: int, detail: str = "") -> Response:
    heading, advice = _ERRORS.get(status, _FAILURE)
    response = render(
        request, "error.html", status=status, heading=heading, advice=advice or detail
    )
    response.headers.update(STATUS_HEADERS.get(status, {}))
    return response


def attachment(file_name: str) -> dict[str, str]:
    """The header of a download. The name must be ours, never a user's."""
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}
