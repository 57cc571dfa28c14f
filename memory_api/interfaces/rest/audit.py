"""Routes for the audit log and the events feed."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from memory_api.core.errors import Invalid
from memory_api.core.paging import Page
from memory_api.core.validation import Label, Name, Time
from memory_api.governance import events
from memory_api.governance.audit import service as audit_log
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router
from memory_api.memory.schemas import Outcome

router = api_router("Audit and events")


@router.get("/audit")
def list_audit_entries(
    page: Paging,
    services: TheServices,
    caller: TheCaller,
    action: Annotated[Label | None, Query(description="Such as `key.revoke`, or `key`.")] = None,
    record_id: Label | None = None,
    key_id: UUID | None = None,
    since: Time | None = None,
    until: Time | None = None,
    owner: Annotated[Name | None, Query(description="Entries about their records.")] = None,
    outcome: Annotated[Outcome | None, Query(description="Writes that had it.")] = None,
) -> Page[audit_log.AuditView]:
    """Who did what to which ids, newest first. Admins only."""
    space = caller.space_to_read(owner).id if owner else None
    wanted = audit_log.AuditFilter(action, record_id, key_id, since, until, space, outcome)
    return audit_log.list_entries(services, caller, wanted, page)


@router.get("/events")
def list_events(
    page: Paging,
    services: TheServices,
    caller: TheCaller,
    after: Annotated[str | None, Query(max_length=1024, description="A `position`.")] = None,
) -> events.EventPage:
    """The memories that were erased, expired or corrected, oldest first. Admins and agents."""
    try:
        return events.read(services, caller, page.cursor or after, page.limit)
    except Invalid:
        if page.cursor:
            raise Invalid.field("cursor", "must be a next_cursor of this list") from None
        raise


@router.get("/events/coverage")
def get_event_coverage(
    memory_id: Label, services: TheServices, caller: TheCaller
) -> events.Coverage:
    """Whether an id is this tenant's, even if its memory has gone. Admins and agents."""
    return events.covers(services, caller, memory_id)
