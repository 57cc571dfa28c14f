"""Find erasures, and the work that each has left: its targets and its cutoff."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.paging import PageRequest
from memory_api.store.conditions import listed, of_tenant
from memory_api.store.sql import Delete, Query, Select, among, equal, param
from memory_api.store.tables.erasure import (
    Cutoff,
    Erasure,
    ErasureStatus,
    ErasureTarget,
    RedactionTask,
)
from memory_api.store.tables.registry import RECORD_TABLES
from memory_api.store.transaction import Transaction
from retention.cascade import Node

_BATCH = 1000

_ALL = Select(Erasure, of_tenant(Erasure.c))
_UNFINISHED = _ALL.where(Erasure.c.completed_at.is_(None))
OF_OWNER = param("space") == sa.any_(Erasure.c.spaces)
_FILTERS = {
    "status": Erasure.c.status == param("status"),
    "space": OF_OWNER,
    "unfinished": Erasure.c.completed_at.is_(None),
    "requester": Erasure.c.requester_hash == param("requester"),
}
_LISTED = _ALL.where(among(Erasure.c.id, "ids"))
_BY_ID = Select(Erasure, of_tenant(Erasure.c), by=["id"])
_LOCKED = Select(Erasure, of_tenant(Erasure.c), by=["id"], for_update=True)

_TARGETS = Select(ErasureTarget, by=["erasure_id"])
_NEXT_TARGETS = Select(ErasureTarget, by=["erasure_id", "space"], limit=_BATCH)
_TARGETED = Query(sa.select(ErasureTarget.c.record_id).where(listed(ErasureTarget.c, "record_id")))
_CUTOFFS = Select(Cutoff, by=["erasure_id"])
_CUTOFF = Select(Cutoff, by=["erasure_id", "space"])
_DELETE_CUTOFF = Delete(Cutoff, by=["erasure_id", "space"])
_UNDER_CUTOFF = {
    node_type: Query(
        sa.select(table.c.id)
        .where(*equal(table, "space"), table.c.id <= param("through"))
        .order_by(table.c.id.desc())
        .limit(_BATCH)
    )
    for node_type, table in RECORD_TABLES.items()
}
_WORK = (ErasureTarget, RedactionTask, Cutoff)
_SPACES = Query(sa.union(*(sa.select(t.c.space).where(*equal(t, "erasure_id")) for t in _WORK)))


def get(tx: Transaction, erasure_id: UUID) -> Erasure | None:
    return _BY_ID.first(tx, id=erasure_id)


def load(tx: Transaction, erasure_id: UUID, *, for_update: bool = False) -> Erasure:
    return (_LOCKED if for_update else _BY_ID).one(tx, id=erasure_id)


@dataclass(frozen=True)
class ErasureFilter:
    status: ErasureStatus | None = None
    space: UUID | None = None
    unfinished: bool = False
    requester: bytes | None = None


def page(
    tx: Transaction, request: PageRequest, wanted: ErasureFilter
) -> tuple[Sequence[Erasure], str | None]:
    """Newest first."""
    given = {name: value for name, value in vars(wanted).items() if value}
    rows = _ALL.where(*(_FILTERS[name] for name in given))
    return rows.page(tx, request, "created_at", "id", **given)


def by_id(tx: Transaction, ids: list[UUID]) -> list[Erasure]:
    return _LISTED.all(tx, ids=ids)


def unfinished(tx: Transaction) -> list[Erasure]:
    """Oldest first."""
    return sorted(_UNFINISHED.all(tx), key=lambda erasure: erasure.created_at)


def spaces_with_work(tx: Transaction, erasure_id: UUID) -> list[UUID]:
    return _SPACES.column(tx, erasure_id=erasure_id)


def targets(tx: Transaction, erasure_id: UUID) -> list[Node]:
    return [target.node for target in _TARGETS.all(tx, erasure_id=erasure_id)]


def next_targets(tx: Transaction, erasure_id: UUID, space: UUID) -> list[Node]:
    return [target.node for target in _NEXT_TARGETS.all(tx, erasure_id=erasure_id, space=space)]


def targeted_ids(tx: Transaction, space: UUID, ids: list[int]) -> set[int]:
    """Those of the records that some erasure has yet to destroy, wholly or in part."""
    return set(_TARGETED.column(tx, space=space, ids=ids))


def cutoffs(tx: Transaction, erasure_id: UUID) -> list[Cutoff]:
    return _CUTOFFS.all(tx, erasure_id=erasure_id)


def cutoff(tx: Transaction, erasure_id: UUID, space: UUID) -> Cutoff | None:
    return _CUTOFF.first(tx, erasure_id=erasure_id, space=space)


def next_under_cutoff(tx: Transaction, erasure_id: UUID, space: UUID) -> list[Node]:
    """Some of the records that the erasure's cutoff hides in this space, if it has one there."""
    if found := cutoff(tx, erasure_id, space):
        for node_type, statement in _UNDER_CUTOFF.items():
            if ids := statement.column(tx, space=space, through=found.through):
                return [Node(node_type, space, id_) for id_ in ids]
    return []


def delete_cutoff(tx: Transaction, erasure_id: UUID, space: UUID) -> None:
    """Once nothing is left under it."""
    _DELETE_CUTOFF.apply(tx, erasure_id=erasure_id, space=space, changing=())
