"""What the admin's pages share: their router and their paging."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.paging import PageRequest
from memory_api.interfaces.console import pages
from memory_api.interfaces.console.admin import formats
from memory_api.interfaces.console.admin.context_lines import context_lines
from memory_api.interfaces.console.routing import console_router

ADMIN = "/console/admin"
PAGE_SIZE = 25

pages.templates.filters.update(
    context_lines=context_lines,
    timestamp=formats.timestamp,
    clipped=formats.clipped,
)


def admin_router(prefix: str = "") -> APIRouter:
    return console_router("admin", prefix=f"/admin{prefix}")


def show(request: Request, name: str, /, **values: Any) -> Response:
    """Every template also gets `cursor`, and in `carried` the sealed form that it came with."""
    values["carried"] = request.query_params.get("form")
    values.setdefault("cursor", request.query_params.get("cursor"))
    return pages.render(request, f"admin/{name}.html", **values)


def go_to(request: Request, path: str, notice: str | None = None) -> Response:
    return pages.redirect(request, f"{ADMIN}{path}", notice)


async def _page(cursor: Annotated[str | None, Query(max_length=1024)] = None) -> PageRequest:
    return PageRequest(PAGE_SIZE, cursor)


ThePage = Annotated[PageRequest, Depends(_page)]


def end_of(day: date | None) -> datetime | None:
    """In UTC. None for the last day that there is."""
    if day is None or day == date.max:
        return None
    return datetime.combine(day + timedelta(days=1), time(), UTC)
