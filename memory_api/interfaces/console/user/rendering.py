"""Render a user's page in their time zone, and bring them back to where they were."""

import re
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Problem
from memory_api.core.paging import Page, PageRequest
from memory_api.core.validation import zone_names
from memory_api.governance import owners, plain_words
from memory_api.interfaces.console import cookies, forms, pages
from memory_api.interfaces.console.mistakes import WHOLE_FORM, Mistake
from memory_api.interfaces.console.user import explanations

HOME = "/console"

_A_LIST = re.compile(r"/console(/pending|/chats(/\w+)?)?(\?[\w%&=+.~-]{1,2000})?", re.ASCII)

_Item = TypeVar("_Item")


def render(request: Request, template: str, /, **values: Any) -> Response:
    shared: dict[str, Any] = {
        "zone": ZoneInfo(timezone(request)),
        "say": plain_words,
        "explain": explanations,
        "back": way_back(request),
        "receipt_id": re.sub(r"[^0-9a-f-]", "", request.query_params.get("receipt", "")),
    }
    return pages.render(request, f"user/{template}", **shared | values)


def timezone(request: Request) -> str:
    """The one that they chose, or else their browser's, or else their latest conversation's."""
    for cookie in (cookies.CHOSEN_ZONE, cookies.BROWSER_ZONE):
        if (name := unquote(cookies.read(request, cookie))) in zone_names():
            return name
    caller = request.state.caller
    return owners.timezone_of(request.app.state.services, caller, caller.grant.principal)


def way_back(request: Request) -> str:
    """The list on which this task began, with its search and its page."""
    given: str = request.state.form.get("back") or request.query_params.get("back", "")
    return given if _A_LIST.fullmatch(given) else HOME


def refused(request: Request, page: str, problem: Problem, field: str = WHOLE_FORM) -> Response:
    """Back to the form, with the reason in a user's words."""
    if not isinstance(mistake := problem, Mistake):
        is_the_fields = problem.status != 409
        mistake = Mistake(field if is_the_fields else WHOLE_FORM, explanations.refusal(problem))
    return forms.refused(request, page, mistake, problem.status)


def filled(
    read: Callable[[PageRequest], Page[_Item]],
    page: PageRequest,
    is_shown: Callable[[_Item], bool] = lambda _: True,
) -> Page[_Item]:
    """Reads on until the page is half full, in a list that leaves some of its rows out."""
    items: list[_Item] = []
    cursor = page.cursor
    while True:
        part = read(PageRequest(page.limit, cursor))
        items += filter(is_shown, part.items)
        if not (cursor := part.next_cursor) or len(items) > page.limit // 2:
            return Page(items=items, next_cursor=cursor)
