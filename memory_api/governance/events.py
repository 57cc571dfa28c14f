"""Read and prune the events feed. A caller sees the events of memories that it could read.

Events are numbered once they have committed, so that none appears behind a reader's position.
Positions follow the clock, so they keep rising after the database is restored to an earlier day.
"""

from datetime import datetime, timedelta

from pydantic import BaseModel, Field

from memory_api.core.clock import microseconds
from memory_api.core.crypto.primitives import BrokenSeal
from memory_api.core.errors import Gone, Invalid, NotFound
from memory_api.core.ids import Ref
from memory_api.core.paging import Page
from memory_api.erasure.retry import use_case
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.audit import EventType, FeedEvent
from memory_api.store.transaction import Transaction

_FROM_THE_START = (None, "", "0")
_POSITION = "event position "


class EventView(BaseModel):
    type: EventType = Field(
        description="`purged`: earlier revisions were erased. `redacted`: a quote in it was."
    )
    id: str
    revision: int = Field(description="The new revision of a correction, or else the last one.")
    at: datetime
    position: str


class EventPage(Page[EventView]):
    position: str = Field(description="What to send as `after` next, even from the last page.")


class Coverage(BaseModel):
    covered: bool = Field(description="False for the id of another tenant's memory.")


@use_case
def covers(services: Services, caller: Caller, memory_id: str) -> Coverage:
    """Judged by the id's space alone, so it does not tell whether the memory exists."""
    caller.require_role("admin", "agent")
    try:
        space = Ref.parse(memory_id, "mem").space
    except NotFound:
        return Coverage(covered=False)
    with services.transaction(caller) as tx:
        return Coverage(covered=queries.events.has_had(tx, space))


@use_case
def read(services: Services, caller: Caller, after: str | None, limit: int) -> EventPage:
    caller.require_role("admin", "agent")
    with services.transaction(caller) as tx:
        start = 0 if after in _FROM_THE_START else _revealed(tx, str(after))
        number_new(tx)
        found = queries.events.visible_after(tx, start, limit + 1)
        # Asked afterwards, so that a pruning in between is noticed too.
        head = queries.events.head(tx)
    if head and 0 < start < head.pruned_through:
        raise Gone(
            "after: events since then have been pruned. Check every copy, and start again.",
            code="events_pruned",
        )
    items = [_view(tx, event) for event in found[:limit]]
    if len(found) > limit:
        return EventPage(items=items, next_cursor=items[-1].position, position=items[-1].position)
    # Not the head, whose movement would tell of events that the caller may not see.
    reached = max(start, start_of_hour(tx), *(event.position or 0 for event in found))
    return EventPage(items=items, next_cursor=None, position=_concealed(tx, reached))


def _view(tx: Transaction, event: FeedEvent) -> EventView:
    return EventView(
        type=event.type,
        id=Ref(event.space, event.record_id).public("mem"),
        revision=event.revision,
        at=event.at,
        position=_concealed(tx, event.position),
    )


def _concealed(tx: Transaction, position: int | None) -> str:
    """The distance between two positions would count the events that lie between them."""
    return tx.keys.names.conceal(f"{_POSITION}{position}").rstrip("=")


def _revealed(tx: Transaction, concealed: str) -> int:
    try:
        return int(tx.keys.names.reveal(f"{concealed}==").removeprefix(_POSITION))
    except (BrokenSeal, ValueError):
        raise Invalid.field("after", "must be a position from this feed") from None


def start_of_hour(tx: Transaction) -> int:
    return microseconds(tx.now.replace(minute=0, second=0, microsecond=0))


def number_new(tx: Transaction) -> None:
    """Afterwards no event is ever given a position up to `start_of_hour`."""
    head = queries.events.head(tx)
    if head and head.position >= start_of_hour(tx) and not queries.events.any_unnumbered(tx):
        return
    head = queries.events.locked_head(tx)
    last = queries.events.number_after(tx, max(head.position, microseconds(tx.now)))
    tx.update(head, position=last)


def prune_events(services: Services, tenant: Tenant) -> None:
    kept_for = timedelta(days=services.settings.event_retention_days)
    while True:
        with services.transaction(Caller.service(tenant)) as tx:
            number_new(tx)
            if not queries.events.prune_some(tx, before=microseconds(tx.now - kept_for)):
                return
