"""Read stored contexts, to see what a model was shown."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from memory_api.core.errors import NotFound
from memory_api.core.ids import Ref
from memory_api.core.paging import Page, PageRequest
from memory_api.erasure.retry import use_case
from memory_api.runs import masking
from memory_api.runs.contexts.schemas import ContextView
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.sealing import unseal, unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.runs import Context
from memory_api.store.transaction import Transaction

# With no run and no memory there is nothing to keep. A row for it would only bring back the name
# of an owner who has been erased.
EMPTY = ContextView(id=Ref(UUID(int=0), 0).public("ctx"), text="", tokens=0, memory_ids=[])


@use_case
def get(services: Services, caller: Caller, context_id: str) -> ContextView:
    with services.transaction(caller) as tx:
        return load(tx, context_id)


def load(tx: Transaction, context_id: str) -> ContextView:
    if context_id == EMPTY.id:
        return EMPTY
    ref = Ref.parse(context_id, "ctx")
    # The lock keeps an erasure from taking its edges between the check and the reading.
    tx.lock(shared=[queries.owners.authorize(tx, ref.space).id])
    context = queries.contexts.readable_contexts(tx, [ref]).get(ref)
    if context is None:
        raise NotFound
    queries.redactions.require_redacted(tx, [context.run] if context.run else [])
    (shown,) = _masked(tx, [(context, unseal(tx, context))])
    tx.audit("context.read", [context_id, *shown.memory_ids])
    return shown


@use_case
def of_run(services: Services, caller: Caller, run_id: str, page: PageRequest) -> Page[ContextView]:
    """Newest first. Pages are cut from what the caller may see, so none hints at the rest."""
    with services.transaction(caller) as tx:
        _, run = queries.runs.load(tx, run_id)
        return _page(tx, page, lambda batch: queries.contexts.of_run(tx, run, batch))


@use_case
def of_owner(
    services: Services, caller: Caller, owner: str, page: PageRequest
) -> Page[ContextView]:
    """Newest first, with or without a run. For an admin who traces a wrong answer."""
    caller.require_role("admin")
    space = caller.space_to_read(owner)
    with services.transaction(caller, space) as tx:
        tx.lock(shared=[space.id])
        return _page(tx, page, lambda batch: queries.contexts.of_space(tx, space.id, batch))


def _page(
    tx: Transaction,
    page: PageRequest,
    fetch: Callable[[PageRequest], tuple[Sequence[Context], str | None]],
) -> Page[ContextView]:
    found: list[Context] = []
    batch = page
    while len(found) <= page.limit:
        rows, cursor = fetch(batch)
        visible = queries.contexts.readable_contexts(tx, [row.ref for row in rows])
        found += [row for row in rows if row.ref in visible]
        if cursor is None:
            break
        batch = PageRequest(page.limit, cursor)
    shown, cursor = page.cut(found, lambda context: [context.id])
    queries.redactions.require_redacted(tx, list({each.run for each in shown if each.run}))
    items = _masked(tx, unseal_intact(tx, shown))
    ids = (id_ for item in items for id_ in (item.id, *item.memory_ids))
    tx.audit("context.read", dict.fromkeys(ids))
    return Page(items=items, next_cursor=cursor)


def _masked(tx: Transaction, opened: Sequence[tuple[Context, Any]]) -> list[ContextView]:
    """A context shows its run's messages too, which may quote what has been withdrawn since."""
    refs = {context.run for context, _ in opened if context.run}
    runs = queries.runs.live_runs(tx, refs) if refs else {}
    masks = {ref: masking.for_caller(tx, run) for ref, run in runs.items()}
    views = [view(context, payload) for context, payload in opened]
    for (context, _), shown in zip(opened, views, strict=True):
        if context.run and context.run in masks:
            shown.text = masks[context.run].text(shown.text, revision=context.run_revision or 0)
    return views


def view(context: Context, payload: dict[str, Any]) -> ContextView:
    return ContextView(
        **payload,
        id=context.ref.public("ctx"),
        run_id=context.run.public("run") if context.run else None,
        run_revision=context.run_revision,
        created_at=context.created_at,
        expires_at=context.expires_at,
    )
