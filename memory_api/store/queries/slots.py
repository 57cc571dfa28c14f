"""Find statements by the slots that their words fill."""

from uuid import UUID

import sqlalchemy as sa

from memory_api.store.queries.memories import VERSIONS, Version, m, r
from memory_api.store.sql import Query, param
from memory_api.store.transaction import Transaction

_FILLING = Query(
    VERSIONS.where(m.space == param("space"), m.status == "active", r.number == m.revision)
    .where(r.slots != sa.literal_column("'{}'"))  # Which lets the partial index serve.
    .where(r.slots.bool_op("&&")(sa.cast(param("slots"), r.slots.type)))
    .order_by(m.superseded_by.is_not(None), m.id.desc())
    .limit(param("limit"))
)


def filling(tx: Transaction, space: UUID, slots: list[int], limit: int) -> list[Version]:
    """Active memories that fill one of these, the current ones first."""
    rows = _FILLING.run(tx, space=space, slots=slots, limit=limit)
    return [Version.from_values(row) for row in rows]
