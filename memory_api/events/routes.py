from typing import Annotated

from fastapi import Query

from memory_api.errors import Invalid
from memory_api.events import feed
from memory_api.web.paging import Paging
from memory_api.web.routing import TheCaller, TheSteward, api_router

router = api_router("Audit and events")


@router.get("/events")
def list_events(
    page: Paging,
    steward: TheSteward,
    caller: TheCaller,
    after: Annotated[str | None, Query(max_length=1024, description="A `position`.")] = None,
) -> feed.EventPage:
    """The memories that were erased, expired or corrected, oldest first. Admins and agents."""
    try:
        return feed.read(steward, caller, page.cursor or after, page.limit)
    except Invalid:
        if page.cursor:
            raise Invalid.field("cursor", "must be a next_cursor of this list") from None
        raise
