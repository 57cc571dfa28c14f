"""Find statements by the slots that their words fill."""

from collections.abc import Sequence
from uuid import UUID

import sqlalchemy as sa

from memory_api.store.conditions import among_revisions
from memory_api.store.queries.memories import VERSIONS, Version, m, r
from memory_api.store.sql import Query, equal, param
from memory_api.store.tables.memories import MAY_FILL_A_SLOT, Revision
from memory_api.store.transaction import Transaction

_FILLING = Query(
    VERSIONS.where(m.space == param("space"), m.status == "active", r.number == m.revision)
    .where(sa.text(MAY_FILL_A_SLOT.format("revisions.")))
    .where(r.slots.is_(None) | r.slots.bool_op("&&")(sa.cast(param("slots"), r.slots.type)))
    .order_by(r.slots.is_(None), m.superseded_by.is_not(None), m.id.desc())
    .limit(param("limit"))
)
_FILL_NONE = Query(
    sa.update(Revision.__table__)
    .where(*equal(Revision, "space"), among_revisions(r.record_id, r.number))
    .values(slots=sa.literal_column("'{}'"))
)


def filling(tx: Transaction, space: UUID, slots: list[int], limit: int) -> list[Version]:
    """Active memories that fill one of these, then any whose slots have not been read yet."""
    rows = _FILLING.run(tx, space=space, slots=slots, limit=limit)
    return [Version.from_values(row) for row in rows]


def note(tx: Transaction, read: Sequence[tuple[Revision, list[int]]]) -> None:
    """The slots of revisions of one space."""
    if empty := [revision for revision, slots in read if not slots]:
        ids, numbers = [row.record_id for row in empty], [row.number for row in empty]
        _FILL_NONE.run(tx, space=empty[0].space, ids=ids, numbers=numbers)
    for revision, slots in read:
        if slots:
            tx.update(revision, slots=slots)
