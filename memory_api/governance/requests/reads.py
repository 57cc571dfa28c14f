"""Find and show requests. An admin sees the tenant's, and a user their own."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from memory_api.core.errors import NotFound
from memory_api.core.ids import Ref
from memory_api.core.paging import Page, PageRequest
from memory_api.erasure.retry import use_case
from memory_api.governance.requests.schemas import RequestView
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.governance import RequestStatus, UserRequest
from memory_api.store.transaction import Transaction


@use_case
def get(services: Services, caller: Caller, request_id: UUID) -> RequestView:
    caller.require_role("admin", "user")
    with services.transaction(caller) as tx:
        return reread(tx, str(request_id))


def reread(tx: Transaction, request_id: str) -> RequestView:
    tx.audit("request.read", [request_id])
    return views(tx, [load(tx, UUID(request_id))])[0]


@use_case
def list_requests(
    services: Services,
    caller: Caller,
    status: RequestStatus | None,
    overdue: bool | None,
    page: PageRequest,
    space: UUID | None = None,
) -> Page[RequestView]:
    """Newest first."""
    caller.require_role("admin", "user")
    with services.transaction(caller) as tx:
        shown, cursor = queries.requests.newest_first(tx, page, status, overdue, space)
        tx.audit("request.list", (str(request.id) for request in shown))
        return Page(items=views(tx, shown), next_cursor=cursor)


@use_case
def list_open(services: Services, caller: Caller, page: PageRequest) -> Page[RequestView]:
    """The open requests, earliest due date first."""
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        shown, cursor = queries.requests.open_by_due_date(tx, page)
        tx.audit("request.list", (str(request.id) for request in shown))
        return Page(items=views(tx, shown), next_cursor=cursor)


def load(tx: Transaction, request_id: UUID) -> UserRequest:
    if request := queries.requests.get(tx, request_id):
        return request
    raise NotFound


def views(tx: Transaction, requests: Sequence[UserRequest]) -> list[RequestView]:
    names = {
        id_: s.owner for id_, s in queries.owners.named(tx, (r.space for r in requests)).items()
    }
    notes = notes_of(tx, requests)
    return [
        RequestView(
            **request.model_dump(exclude={"memory_id"}),
            owner=names.get(request.space),
            memory_id=request.memory.public("mem") if request.memory else None,
            content=notes.get(request.id, {}).get("content"),
            reason=notes.get(request.id, {}).get("reason"),
            overdue=request.status == "open" and request.due_at < tx.now,
        )
        for request in requests
    ]


def notes_of(tx: Transaction, requests: Sequence[UserRequest]) -> dict[UUID, dict[str, Any]]:
    refs = [Ref(request.space, request.note_id) for request in requests if request.note_id]
    tx.admit(ref.space for ref in refs)
    notes = queries.requests.notes(tx, refs)
    return {note.request_id: payload for note, payload in unseal_intact(tx, notes)}
