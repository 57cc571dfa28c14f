"""The review queue. A decision names the revision that was shown, and holds for no other."""

import re
from typing import Annotated

from fastapi import Query
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Conflict, Invalid, NotFound, SlotTaken
from memory_api.core.validation import check_count
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.admin.routing import (
    PAGE_SIZE,
    ThePage,
    admin_router,
    go_to,
    show,
)
from memory_api.interfaces.console.formats import counted
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import proposals, reads, review

router = admin_router("/reviews")

_DECISIONS = {
    "approve": (review.approve, "Approved"),
    "reject": (review.reject, "Rejected"),
    "confirm": (review.confirm, "Confirmed"),
}
_ITEM = re.compile(r"(\w+):([0-9]{1,9})")


@router.get("")
def show_reviews(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    due: bool = False,
    skipped: Annotated[int, Query(ge=0, le=PAGE_SIZE)] = 0,
    unselected: bool = False,
) -> Response:
    queue = reads.list_reviews(services, caller, None, page, due=due)
    proposed = {} if due else proposals.of(services, caller, queue.items)
    outcome = {"skipped": skipped, "unselected": unselected}
    return show(request, "reviews", queue=queue, proposals=proposed, due=due, **outcome)


@router.get("/reject")
def show_rejection(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    """Only those that are as they were when they were ticked."""
    items = dict(map(_parsed, form.getlist("item")))
    waiting = reads.waiting(services, caller, items).values()
    shown = [m for m in waiting if m.revision == items[m.id] and not m.is_withdrawn]
    return show(request, "reject", memories=shown, skipped=len(items) - len(shown))


@router.post("/{decision}")
def decide_reviews(
    decision: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    """An item's own button sends `only`, which overrides the ticked boxes."""
    if decision not in _DECISIONS:
        raise NotFound
    decide, verb = _DECISIONS[decision]
    items = [_parsed(item) for item in dict.fromkeys(form.getlist("only") or form.getlist("item"))]
    check_count("item", len(items), PAGE_SIZE)
    if decision == "reject" and items and "only" not in form and "confirmed" not in form:
        return forms.carried(request, request.url.path)
    skipped = 0
    for memory_id, revision in items:
        try:
            decide(services, caller, memory_id, revision, in_bulk="only" not in form)
        except (Conflict, NotFound) as refusal:
            if isinstance(refusal, SlotTaken) and "only" in form:
                raise
            skipped += 1
    done = len(items) - skipped
    if done and decision == "approve" and "stay" in form:
        return go_to(request, f"/memories/{items[0][0]}", "It is approved.")
    queue = pages.address(
        "/reviews",
        due=decision == "confirm" or None,
        skipped=skipped or None,
        unselected=not items or None,
    )
    return go_to(request, queue, f"{verb} {counted(done, 'memory', 'memories')}." if done else None)


def _parsed(item: str) -> tuple[str, int]:
    if match := _ITEM.fullmatch(item):
        return match[1], int(match[2])
    raise Invalid.field("item", "must name a memory and its revision")
