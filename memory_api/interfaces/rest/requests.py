"""Routes for users' requests, and the export of an owner's data."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from memory_api.core.ids import parse_uuid
from memory_api.core.paging import Page
from memory_api.core.validation import Name, Timezone
from memory_api.governance.erasure_preview import Preview
from memory_api.governance.export import formats as exports
from memory_api.governance.export.formats import MEDIA_TYPES, Format
from memory_api.governance.requests import reads, service
from memory_api.governance.requests.schemas import (
    NewRequest,
    RequestCompletion,
    RequestDecline,
    RequestView,
)
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router
from memory_api.store.tables.governance import RequestStatus

router = api_router("Requests and export")


@router.post("/requests", status_code=201)
def file_request(body: NewRequest, services: TheServices, caller: TheCaller) -> RequestView:
    """A user asks for a correction, an erasure or an export, or an admin does for `owner`."""
    return service.file(services, caller, body)


@router.get("/requests")
def list_requests(
    page: Paging,
    services: TheServices,
    caller: TheCaller,
    status: RequestStatus | None = None,
    overdue: bool | None = None,
    owner: Name | None = None,
) -> Page[RequestView]:
    """Newest first: the tenant's for an admin, and their own for a user."""
    space = caller.space_to_read(owner).id if owner else None
    return reads.list_requests(services, caller, status, overdue, page, space)


@router.get("/requests/{request_id}")
def get_request(request_id: str, services: TheServices, caller: TheCaller) -> RequestView:
    return reads.get(services, caller, parse_uuid(request_id))


@router.get("/requests/{request_id}/preview")
def preview_request(request_id: str, services: TheServices, caller: TheCaller) -> Preview:
    """The words that completing an open erasure request would destroy or redact. Admins only."""
    return service.preview(services, caller, parse_uuid(request_id))


@router.post("/requests/{request_id}/complete")
def complete_request(
    request_id: str, services: TheServices, caller: TheCaller, body: RequestCompletion | None = None
) -> RequestView:
    """Make the correction or the erasure that was asked for, and close the request. Admins only."""
    body, id_ = body or RequestCompletion(), parse_uuid(request_id)
    return service.complete(services, caller, id_, body.content, body.expected_revision, body.seen)


@router.post("/requests/{request_id}/decline")
def decline_request(
    request_id: str, services: TheServices, caller: TheCaller, body: RequestDecline | None = None
) -> RequestView:
    """Close the request and change nothing else. Admins only."""
    return service.decline(services, caller, parse_uuid(request_id), body.reason if body else None)


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


def export_file(chunks: Iterator[bytes], name: str, format: Format) -> StreamingResponse:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.{format}"',
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


@router.get(
    "/export",
    response_class=JsonLines,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def export_owner(
    owner: Name,
    services: TheServices,
    caller: TheCaller,
    held: bool = False,
    format: Format = "jsonl",
    timezone: Annotated[Timezone | None, Query()] = None,
) -> StreamingResponse:
    """All that is kept for one owner, a record a line. The last line has the type `end`.

    `html` is one page that a person can read, and `csv` has the memories.
    """
    chunks = exports.export(services, caller, owner, format, held=held, timezone=timezone)
    return export_file(chunks, "export", format)
