"""Read one's chats with assistants."""

from functools import partial
from typing import Annotated

from fastapi import Query
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import NotFound
from memory_api.core.paging import PageRequest
from memory_api.interfaces.console import pages
from memory_api.interfaces.console.routing import console_router
from memory_api.interfaces.console.user import rendering
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import reads
from memory_api.runs import chats

_CHATS, _MESSAGES = 20, 50
_SHOWN_BEFORE = 4  # Of the message that a memory's link leads to.

router = console_router("user", prefix="/chats")


@router.get("")
def show_chats(
    request: Request, services: TheServices, caller: TheCaller, cursor: str | None = None
) -> Response:
    read = partial(chats.list_chats, services, caller, caller.grant.principal)
    page = rendering.filled(read, PageRequest(_CHATS, cursor))
    return rendering.render(request, "chats.html", page=page, cursor=cursor)


@router.get("/{run_id}")
def show_chat(
    run_id: str,
    request: Request,
    services: TheServices,
    caller: TheCaller,
    cursor: str | None = None,
    at: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    first = at - _SHOWN_BEFORE if at and at > _MESSAGES else 1
    try:
        chat = chats.get(services, caller, run_id)
        page = chats.messages(services, caller, run_id, PageRequest(_MESSAGES, cursor), first)
    except NotFound:
        return rendering.render(request, "no_chat.html", status=404)
    made = reads.Listing(owner=caller.grant.principal, run_id=run_id, without_kind="episode")
    return rendering.render(
        request,
        "chat.html",
        chat=chat,
        page=page,
        at=at,
        remembered=reads.list_memories(services, caller, made, PageRequest(_MESSAGES)).items,
        is_later_page=bool(cursor) or first > 1,
        back=pages.address(request.url.path, cursor=cursor, at=at),
    )
