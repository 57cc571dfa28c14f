"""Find the names of all whom a tenant knows: its owners, and its memories' subjects.

Names are sealed, so each is opened. One statement brings the rows together with their keys.
"""

from collections.abc import Collection
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from memory_api.store.conditions import live, of_tenant
from memory_api.store.sealing import unseal_intact
from memory_api.store.sql import Query, among, param
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.owners import OWNER_ID, Owner
from memory_api.store.transaction import Transaction

e, k, m, r = Edge.c, RecordKey.c, Memory.c, Revision.c

NAMES_A_SUBJECT = (e.source_type == sa.literal_column("'owner'")) & ~e.is_bridge

_OWNERS = Query(
    sa.select(Owner.__table__, k.wrapped).where(
        of_tenant(Owner.c),
        k.space == Owner.c.space,
        k.record_id == OWNER_ID,
        k.id == Owner.c.key_id,
    )
)
_ABOUT = (
    of_tenant(e),
    NAMES_A_SUBJECT,
    e.source_space != e.space,
    (m.space == e.space) & (m.id == e.record_id),
    e.revision == m.revision,
    live(m),
)
_ONE_ABOUT_EACH = (
    sa.select(Revision.__table__, k.wrapped)
    .where(*_ABOUT, r.space == m.space, r.record_id == m.id, r.number == e.revision)
    .where(k.space == r.space, k.record_id == r.record_id, k.id == r.key_id)
    .prefix_with("DISTINCT ON (edges.source_space)")
)
_ABOUT_ANYONE = Query(_ONE_ABOUT_EACH)
_ABOUT_ONE = Query(_ONE_ABOUT_EACH.where(e.source_space == param("space")))
_MENTIONS = Query(
    sa.select(e.source_space, sa.func.count())
    .where(*_ABOUT, among(e.source_space, "spaces"))
    .group_by(e.source_space)
)


def names(tx: Transaction) -> set[str]:
    """Those of owners whose records are all hidden too."""
    owners = set(_payloads(tx, Owner, _OWNERS))
    return owners.union(*(p["fields"]["subjects"] for p in _payloads(tx, Revision, _ABOUT_ANYONE)))


def subject_named(tx: Transaction, space: UUID) -> str | None:
    """As a memory of another owner spells it."""
    about = _payloads(tx, Revision, _ABOUT_ONE, space=space)
    named = (name for payload in about for name in payload["fields"]["subjects"])
    return next((name for name in named if tx.keys.space_id(name) == space), None)


def mention_counts(tx: Transaction, spaces: Collection[UUID]) -> dict[UUID, int]:
    """How many memories of other owners name each as a subject."""
    return dict(_MENTIONS.run(tx, spaces=list(spaces)).fetchall())


def _payloads(tx: Transaction, table: type[Sealed], query: Query, **params: Any) -> list[Any]:
    rows = [table.from_values(row[:-1]).with_key(row[-1]) for row in query.run(tx, **params)]
    return [payload for _, payload in unseal_intact(tx, rows)]
