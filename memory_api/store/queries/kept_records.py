"""List the records of a space that an erasure searches for its words, and those it rewrote."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store.conditions import CUTOFF, listed
from memory_api.store.payload import Fields
from memory_api.store.sealing import peek_at_revision, unseal_intact, wrapped_key_of
from memory_api.store.sql import Query, Select, equal, id_array
from memory_api.store.tables.base import SpaceRow
from memory_api.store.tables.erasure import RedactionTask
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.registry import RECORD_TABLES
from memory_api.store.transaction import Transaction
from retention.cascade import NodeType

_BATCH = 500

# Expired ones too: until they are swept, a change of policy can bring them back.
_IDS = {
    node_type: sa.select(t.c.id).where(*equal(t, "space"), t.c.hidden_at.is_(None), t.c.id > CUTOFF)
    for node_type, t in RECORD_TABLES.items()
}
_UNHIDDEN_IDS = {node_type: Query(ids) for node_type, ids in _IDS.items()}
_EPISODE_IDS = Query(_IDS["memory"].where(Memory.c.kind == "episode"))
_SEALED: dict[NodeType, type[SpaceRow]] = {**RECORD_TABLES, "memory": Revision}
_ROWS: dict[NodeType, Select[Any]] = {
    node_type: Select(t, listed(t.c, t.record_column), t.c.hidden_at.is_(None))
    for node_type, t in _SEALED.items()
}
_SEALED_PARTS = Query(
    f"""
    SELECT r.record_id, r.number, r.key_id, r.sealed, {wrapped_key_of("r")} FROM revisions r
    WHERE r.space = %(space)s AND r.record_id = ANY(%(ids)s::bigint[]) AND r.hidden_at IS NULL
    """
)
_MENDED = Select(RedactionTask, RedactionTask.c.is_done, by=["erasure_id"])


def records(tx: Transaction, node_type: NodeType, space: UUID) -> list[Ref]:
    """All that are not hidden. Tenant-wide."""
    with tx.tenant_wide():
        return [Ref(space, id_) for id_ in _UNHIDDEN_IDS[node_type].column(tx, space=space)]


def episodes(tx: Transaction, space: UUID) -> list[Ref]:
    """The owner's episodes, whoever may read them."""
    with tx.tenant_wide():
        return [Ref(space, id_) for id_ in _EPISODE_IDS.column(tx, space=space)]


def opened(tx: Transaction, node_type: NodeType, refs: Sequence[Ref]) -> Iterator[tuple[Any, Any]]:
    """Each unhidden row with its payload. A memory's rows are its revisions. Tenant-wide."""
    for start in range(0, len(refs), _BATCH):
        with tx.tenant_wide():
            batch = unseal_intact(tx, _ROWS[node_type].at(tx, refs[start : start + _BATCH]))
        yield from batch


def sifted(
    tx: Transaction, space: UUID, refs: Sequence[Ref], is_wanted: Callable[[Fields], bool]
) -> list[Ref]:
    """The memories with a revision that is wanted, or that only `opened` could open or report.

    It builds no rows, which cost more than decrypting them.
    """
    wanted = set()
    for start in range(0, len(refs), _BATCH):
        ids = id_array(ref.id for ref in refs[start : start + _BATCH])
        with tx.tenant_wide():
            rows = _SEALED_PARTS.run(tx, space=space, ids=ids)
        for id_, *parts in rows:
            payload = peek_at_revision(tx, Ref(space, id_), *parts)
            if payload is None or is_wanted(payload["fields"]):
                wanted.add(id_)
    return [ref for ref in refs if ref.id in wanted]


def rewritten(tx: Transaction, erasure_id: UUID) -> list[Ref]:
    """The records that the erasure has rewritten, until it has destroyed their originals."""
    return [task.ref for task in _MENDED.all(tx, erasure_id=erasure_id)]
