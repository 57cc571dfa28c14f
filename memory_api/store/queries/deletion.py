"""The statements that hide records, and that delete them with their keys.

Only `erasure.destroy` may import this. It takes the locks and checks for holds.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import cast
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import by_space
from memory_api.store.conditions import CUTOFF, NOW, among_revisions, listed
from memory_api.store.queries import lineage, origins, successors
from memory_api.store.sql import Delete, Expression, Query, Select, among, equal
from memory_api.store.tables.base import OnErasure, Sealed, SpaceRow
from memory_api.store.tables.erasure import Guard
from memory_api.store.tables.governance import HeldCopy
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.owners import OWNER_ID
from memory_api.store.tables.registry import RECORD_TABLES, TABLES, table_of
from memory_api.store.transaction import Transaction
from retention.cascade import Node


def _tables(*rules: OnErasure) -> list[type[SpaceRow]]:
    """Each comes before those that it refers to."""
    tables = [table for table in reversed(TABLES) if table.rules.erasure in rules]
    assert all(issubclass(table, SpaceRow) for table in tables)
    return cast(list[type[SpaceRow]], tables)


def _of_records(table: type[SpaceRow]) -> Expression:
    return listed(table.c, table.record_column)


def _of_revisions(table: type[SpaceRow], number: str | None = None) -> Expression:
    pairs = among_revisions(table.c[table.record_column], table.c[number or table.revision_column])
    return sa.and_(*equal(table, "space"), pairs)


def _hiding(table: type[SpaceRow], which: Expression, number: Expression) -> Query:
    record_id = table.c[table.record_column]
    # What lies under a cutoff is hidden already, and is left to the erasure that set it.
    rows = sa.update(table.__table__).where(which, table.c.hidden_at.is_(None), record_id > CUTOFF)
    return Query(rows.values(hidden_at=NOW).returning(record_id, number))


_HIDE: dict[type[SpaceRow], Query] = {
    Revision: _hiding(Revision, _of_revisions(Revision), Revision.c.number),
    **{t: _hiding(t, _of_records(t), sa.literal_column("0")) for t in RECORD_TABLES.values()},
}
_LEAVE_REVIEW = Query(
    sa.update(Memory.__table__)
    .where(_of_revisions(Memory, "pending_revision"), Memory.c.status == "active")
    .values(pending_revision=sa.null())
)

_REVISIONS = Select(Revision, _of_revisions(Revision))
_HAS_RECORDS = Query(
    sa.select(sa.or_(*(sa.exists().where(*equal(t, "space")) for t in RECORD_TABLES.values())))
)

# Each table's `rules` say what it is deleted with. `RecordKey` is among those of a record.
_WITH_REVISIONS = [Delete(t, _of_revisions(t)) for t in _tables(OnErasure.WITH_REVISION)]
_WITH_RECORDS = [
    *(Delete(t, _of_records(t)) for t in _tables(OnErasure.WITH_RECORD, OnErasure.WITH_REVISION)),
    Delete(Edge, lineage.FROM_SOURCES),
]
_WITH_LAST_RECORD = [Delete(t, by=["space"]) for t in _tables(OnErasure.WITH_LAST_RECORD)]
_OWNER_KEY = Delete(RecordKey, RecordKey.c.record_id == OWNER_ID, by=["space"])
_KEYS = Delete(RecordKey, _of_records(RecordKey), among(RecordKey.c.id, "keys"))
_HELD_COPIES = Delete(HeldCopy, _of_records(HeldCopy), among(HeldCopy.c.key_id, "keys"))
_GUARDS = Delete(Guard, _of_records(Guard), among(Guard.c.key_id, "keys"))


def hide(tx: Transaction, nodes: Collection[Node]) -> list[Node]:
    """Tenant-wide. Returns those that were not hidden before."""
    hidden: list[Node] = []
    with tx.tenant_wide():
        for space, group in by_space(nodes).items():
            per_table: dict[type[SpaceRow], list[Node]] = defaultdict(list)
            for node in group:
                per_table[Revision if node.type == "revision" else table_of(node.type)].append(node)
            for table, members in per_table.items():
                params = lineage.node_params(space, members) | {"changing": _memory_ids(members)}
                changed = set(_HIDE[table].run(tx, **params))
                hidden += [node for node in members if (node.id, node.revision) in changed]
                if table is Revision:
                    _LEAVE_REVIEW.run(tx, **params)
    return hidden


def delete_with_keys(tx: Transaction, space: UUID, nodes: Collection[Node]) -> None:
    """Delete records and revisions, with their keys and their rows in every table. Tenant-wide."""
    revisions = [node for node in nodes if node.type == "revision"]
    records = [node.id for node in nodes if node.type != "revision"]
    with tx.tenant_wide():
        lineage.bridge(tx, nodes)
        if memories := [n.id for n in nodes if n.type != "revision" and table_of(n.type) is Memory]:
            successors.bridge(tx, space, memories)
        if revisions:
            params = lineage.node_params(space, revisions)
            delete_keys(tx, _REVISIONS.all(tx, **params))
            for statement in _WITH_REVISIONS:
                statement.apply(tx, **params, changing=_memory_ids(revisions))
        if records:
            for statement in _WITH_RECORDS:
                statement.apply(tx, space=space, ids=records, changing=memories)
            # The owner's name goes with their last record. Edges to what is about them stay.
            if not _HAS_RECORDS.value(tx, space=space):
                for statement in (*_WITH_LAST_RECORD, _OWNER_KEY):
                    statement.apply(tx, space=space)
                origins.note_emptied(tx, space)


def delete_keys(tx: Transaction, rows: Sequence[Sealed]) -> None:
    """Afterwards no copy of these rows opens, in a backup either."""
    _by_key(tx, _KEYS, rows)


def delete_held_copies(tx: Transaction, copies: Sequence[HeldCopy]) -> None:
    delete_keys(tx, copies)
    _by_key(tx, _HELD_COPIES, copies)


def delete_guards(tx: Transaction, guards: Sequence[Guard]) -> None:
    delete_keys(tx, guards)
    _by_key(tx, _GUARDS, guards)


def _memory_ids(nodes: Collection[Node]) -> list[int]:
    return [node.id for node in nodes if table_of(node.type) is Memory]


def _by_key(tx: Transaction, statement: Delete, rows: Sequence[Sealed]) -> None:
    for space, group in by_space(rows).items():
        ids, keys = list({row.ref.id for row in group}), [row.key_id for row in group]
        statement.apply(tx, space=space, ids=ids, keys=keys)
