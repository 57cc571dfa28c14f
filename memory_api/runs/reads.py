"""Read a run, its messages, its children's results, or a list of runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel

from memory_api.core.errors import Damaged, Invalid, NotFound
from memory_api.core.paging import Page, PageRequest
from memory_api.core.settings import MIB
from memory_api.erasure.retry import use_case
from memory_api.runs import masking, views
from memory_api.runs.schemas import ChildView, MessageView, RunView
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run, RunStatus
from memory_api.store.transaction import Transaction

_View = TypeVar("_View", bound=BaseModel)

# States can be large, so a page of runs ends early once it holds this much.
_PAGE_BYTES = 16 * MIB


@dataclass(frozen=True)
class Listing:
    owner: str | None = None
    external_id: str | None = None
    status: RunStatus | None = None
    expires_before: datetime | None = None


@use_case
def get(services: Services, caller: Caller, run_id: str, revision: int | None) -> RunView:
    with services.transaction(caller) as tx:
        space, run = queries.runs.load(tx, run_id)
        tx.audit("run.read", [run_id])
        if revision is None or revision == run.revision:
            return views.view(tx, space, run)
        if revision > run.revision:
            raise NotFound("revision: the run has not come that far.")
        return views.view_at(tx, space, run, revision)


@use_case
def messages(
    services: Services,
    caller: Caller,
    run_id: str,
    page: PageRequest,
    *,
    newest_first: bool = False,
) -> Page[MessageView]:
    (after,) = page.position(int) if page.cursor else (0,)
    if after < 0:
        raise Invalid.field("cursor", "must be a next_cursor of this list")
    with services.transaction(caller) as tx:
        _, run = queries.runs.load(tx, run_id)
        if newest_first:
            last = after - 1 if page.cursor else run.message_count
            found = queries.run_log.messages_between(tx, run, last - page.limit, last)[::-1]
        else:
            after = max(after, run.first_message - 1)
            found = queries.run_log.messages_between(tx, run, after + 1, after + page.limit + 1)
        shown, cursor = page.cut(found, lambda logged: [logged.number])
        if run.conversation:
            numbered = masking.for_chat(tx, run, spares_owner=True).messages(shown)
        else:
            numbered = masking.for_caller(tx, run).messages(shown)
        tx.audit("run.messages", [run_id])
    items = [MessageView(number=number, message=message) for number, message in numbered]
    return Page(items=items, next_cursor=cursor)


@use_case
def list_runs(
    services: Services, caller: Caller, listing: Listing, page: PageRequest
) -> Page[RunView]:
    """Newest first. With no owner, from all in the caller's reach."""
    with services.transaction(caller) as tx:
        if listing.owner is None:
            reach = queries.owners.admit_whole_reach(tx)
        else:
            tx.admit(reach := [caller.space_to_read(listing.owner).id])
        found = queries.runs.listing(
            tx, page, reach, listing.status, listing.external_id, listing.expires_before
        )
        owners = queries.owners.named(tx, (run.space for run in found))

        def intact(run: Run) -> RunView | None:
            try:
                if run.space not in owners:
                    raise Damaged
                return views.view(tx, owners[run.space], run)
            except Damaged:
                # A worker that looks its run up must not be told that there is none.
                if listing.external_id is not None:
                    raise
                return None

        return _page(tx, page, found, intact)


@use_case
def children(services: Services, caller: Caller, run_id: str, page: PageRequest) -> Page[ChildView]:
    """Newest first. Whoever opens the parent sees its children's results, and no more of them."""

    def result(child: Run) -> ChildView:
        state = None if child.status == "running" else queries.run_log.state_now(tx, child)
        state = masking.for_caller(tx, child).state(state)
        return ChildView(id=child.public_id, status=child.status, score=child.score, result=state)

    with services.transaction(caller) as tx:
        _, parent = queries.runs.load(tx, run_id)
        return _page(tx, page, queries.runs.children(tx, page, parent), result)


def _page(
    tx: Transaction, page: PageRequest, found: Sequence[Run], show: Callable[[Run], _View | None]
) -> Page[_View]:
    items, size = [], 0
    for count, run in enumerate(found[: page.limit], 1):
        if item := show(run):
            items.append(item)
            size += len(item.model_dump_json())
        if size > _PAGE_BYTES:
            page = replace(page, limit=count)
            break
    shown, cursor = page.cut(found, lambda run: [run.id, run.space])
    tx.audit("run.list", (run.public_id for run in shown))
    return Page(items=items, next_cursor=cursor)
