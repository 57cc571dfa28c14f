"""Find stored contexts. A caller may see one only if it could have it built again now."""

from collections.abc import Collection, Sequence
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.core.paging import PageRequest
from memory_api.store.conditions import listed, live
from memory_api.store.queries.lineage import quoted_by
from memory_api.store.queries.memories import live_memories, with_readable_sources
from memory_api.store.queries.runs import readable_runs
from memory_api.store.sql import Select, param
from memory_api.store.tables.runs import Context, Run
from memory_api.store.transaction import Transaction

_LIVE = Select(Context, listed(Context.c), live(Context.c))
_OF_RUN = Select(Context, live(Context.c), by=["space", "run_id"])
_OF_SPACE = Select(Context, live(Context.c), by=["space"])
_PLACE = sa.func.row_number().over(
    partition_by=Context.c.run_revision, order_by=Context.c.id.desc()
)
_RANKED = (
    _OF_RUN.statement.with_only_columns(Context.c.id, _PLACE.label("place"))
    .where(Context.c.run_revision.between(param("first"), param("last")))
    .subquery("ranked")
)
_LATEST_OF_STEPS = Select(
    Context,
    Context.c.id.in_(sa.select(_RANKED.c.id).where(_RANKED.c.place <= param("count"))),
    by=["space"],
    order_by=[Context.c.id.desc()],
)


def readable_contexts(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Context]:
    """The contexts in reach whose memories the caller can all read, and whose run it can open."""
    found = _LIVE.at(tx, with_readable_sources(tx, refs))
    runs = readable_runs(tx, {context.run for context in found if context.run})
    return {context.ref: context for context in found if not context.run or context.run in runs}


def is_live(tx: Transaction, ref: Ref) -> bool:
    """Looks past row security, to tell an erased context from one that the caller may not see."""
    with tx.tenant_wide():
        sources = live_memories(tx, {link.source for link in quoted_by(tx, [ref])})
        return bool(_LIVE.at(tx, [ref])) and not any(m.withdrawn_at for m in sources.values())


def of_run(tx: Transaction, run: Run, page: PageRequest) -> tuple[Sequence[Context], str | None]:
    """Newest first, whether or not the caller may see them."""
    return _OF_RUN.page(tx, page, "id", space=run.space, run_id=run.id)


def of_space(
    tx: Transaction, space: UUID, page: PageRequest
) -> tuple[Sequence[Context], str | None]:
    return _OF_SPACE.page(tx, page, "id", space=space)


def latest_of_steps(tx: Transaction, run: Run, first: int, last: int, count: int) -> list[Context]:
    """Up to `count` contexts for each of these revisions, newest first."""
    span = {"first": first, "last": last, "count": count}
    return _LATEST_OF_STEPS.all(tx, space=run.space, run_id=run.id, **span)
