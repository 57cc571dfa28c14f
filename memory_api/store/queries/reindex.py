"""Find what a generation of the search index lacks, and keep track of a reindex."""

from collections.abc import Sequence
from uuid import UUID, uuid4

import sqlalchemy as sa

from memory_api.store.conditions import listed, of_tenant
from memory_api.store.sql import Delete, Query, Select, among, column_list, param
from memory_api.store.tables.identity import TenantRow
from memory_api.store.tables.index import ReindexTask
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction

# The current revisions, and those that a review could make current without embedding them.
_LACKING = Query(f"""
    SELECT {column_list(Revision, "t")} FROM revisions t
    WHERE t.space = %(space)s AND t.record_id = ANY(%(ids)s)
    AND t.hidden_at IS NULL AND t.archived_at IS NULL
    AND t.record_id > (SELECT coalesce(max(through), 0) FROM cutoffs WHERE space = %(space)s)
    AND EXISTS (
        SELECT 1 FROM memories m
        WHERE m.space = t.space AND m.id = t.record_id AND m.id = ANY(%(ids)s)
          AND m.hidden_at IS NULL
          AND (t.number >= m.revision OR num_nulls(m.waiting_since, t.waiting_since) = 0))
    AND NOT EXISTS (
        SELECT 1 FROM chunks c
        WHERE c.space = t.space AND c.record_id = t.record_id AND c.record_id = ANY(%(ids)s)
          AND c.revision = t.number AND c.generation = %(generation)s)
""")
_COUNT = Query(sa.select(sa.func.count()).where(of_tenant(Memory.c)))
_NEXT_MEMORIES = Query(
    "SELECT id FROM memories WHERE space = %(space)s AND id > %(after)s ORDER BY id LIMIT %(limit)s"
)

_task = ReindexTask.c
_TASKS = Select(ReindexTask, of_tenant(_task), order_by=[_task.space], limit=param("limit"))
_DELETE_TASKS = Delete(ReindexTask, listed(_task, "record_id"), among(_task.id, "tasks"))
_DELETE_ALL_TASKS = Delete(ReindexTask, of_tenant(_task))
_TENANT = Select(TenantRow, of_tenant(TenantRow.c))


def lacking(tx: Transaction, generation: int, space: UUID, ids: Sequence[int]) -> list[Revision]:
    """The revisions of these memories that need chunks in the generation and have none."""
    rows = _LACKING.run(tx, space=space, ids=list(ids), generation=generation)
    return [Revision.from_values(values) for values in rows]


def count_memories(tx: Transaction) -> int:
    return int(_COUNT.value(tx))


def memory_ids_after(tx: Transaction, space: UUID, after: int, limit: int) -> list[int]:
    return _NEXT_MEMORIES.column(tx, space=space, after=after, limit=limit)


def tasks(tx: Transaction, limit: int) -> list[ReindexTask]:
    return _TASKS.all(tx, limit=limit)


def delete_tasks(tx: Transaction, space: UUID, done: Sequence[ReindexTask]) -> None:
    _DELETE_TASKS.apply(
        tx, space=space, ids=[t.record_id for t in done], tasks=[t.id for t in done]
    )


def announce(tx: Transaction, generation: int) -> None:
    """Under the tenant's lock. Every write that commits after this leaves a task."""
    tx.update(_TENANT.one(tx), next_generation=generation, stamp=uuid4())


def switch(tx: Transaction, generation: int, model_revision: str) -> None:
    """Under the tenant's lock, once all of its tasks are done."""
    _DELETE_ALL_TASKS.apply(tx)
    serving = {"generation": generation, "model_revision": model_revision}
    tx.update(_TENANT.one(tx), **serving, next_generation=None, stamp=uuid4())
