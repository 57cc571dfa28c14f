"""Find statements by the slots that their words fill."""

from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from memory_api.core.ids import Ref
from memory_api.store.queries.memories import VERSIONS, Version, m, r
from memory_api.store.sql import Query, id_array, param
from memory_api.store.transaction import Transaction

_FILLING = Query(
    VERSIONS.where(m.space == param("space"), m.status == "active", r.number == m.revision)
    .where(r.slots != sa.literal_column("'{}'"))  # Which lets the partial index serve.
    .where(r.slots.bool_op("&&")(sa.cast(param("slots"), r.slots.type)))
    .order_by(m.superseded_by.is_not(None), m.id.desc())
    .limit(param("limit"))
)
_CURRENT = (
    VERSIONS.with_only_columns(m.id, m.part_of, r.slots, m.superseded_by.is_not(None).label("old"))
    .where(m.space == param("space"), m.status == "active", r.number == m.revision)
    .where(r.slots != sa.literal_column("'{}'"))
    .cte("filled")
)
_OWN, _OTHER = _CURRENT.alias("own"), _CURRENT.alias("other")
_IDS = sa.cast(param("ids"), ARRAY(sa.BigInteger))
_CONTESTED = Query(
    sa.select(_OWN.c.id, _OWN.c.slots, _OTHER.c.id, _OTHER.c.slots)
    .where((_OWN.c.id == sa.any_(_IDS)) | (_OWN.c.part_of == sa.any_(_IDS)))
    .where(_OTHER.c.id != _OWN.c.id, _OTHER.c.slots.bool_op("&&")(_OWN.c.slots))
    .order_by(_OWN.c.old | _OTHER.c.old, _OTHER.c.id.desc())
    .limit(param("limit"))
)


def contested(tx: Transaction, space: UUID, ids: list[int], limit: int) -> dict[Ref, set[int]]:
    """Those of these memories, or of their statements, that share a slot, and with whom they do."""
    rows = _CONTESTED.run(tx, space=space, ids=id_array(ids), limit=limit)
    return {Ref(space, row[n]): set(row[n + 1]) for row in rows for n in (0, 2)}


def filling(tx: Transaction, space: UUID, slots: list[int], limit: int) -> list[Version]:
    """Active memories that fill one of these, the current ones first."""
    rows = _FILLING.run(tx, space=space, slots=slots, limit=limit)
    return [Version.from_values(row) for row in rows]
