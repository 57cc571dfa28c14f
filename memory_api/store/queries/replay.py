"""Find what a ledger entry names in a database that may be older than the entry."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store.conditions import listed
from memory_api.store.queries.cascade import memory_node
from memory_api.store.queries.lineage import node_params
from memory_api.store.sql import Query, Select, param
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.registry import RECORD_TABLES, TABLES, table_of
from memory_api.store.tables.runs import Action
from memory_api.store.transaction import Transaction
from retention.cascade import Node

_IDS = {t: Query(sa.select(t.c.id).where(listed(t.c))) for t in RECORD_TABLES.values()}
_REVISIONS = Query("""
    SELECT m.id, m.kind, r.number, r.number = m.revision
    FROM unnest(%(ids)s::bigint[], %(numbers)s::int[]) AS named (id, number)
    JOIN memories m ON m.space = %(space)s AND m.id = named.id
    JOIN revisions r ON (r.space, r.record_id, r.number) = (m.space, m.id, named.number)
""")
_ABOUT = Query("""
    SELECT space, record_id, revision FROM edges
    WHERE source_space = %(subject)s AND source_type = 'owner' AND record_type = 'memory'
""")
_SKIP_IDS = Query("UPDATE owners SET last_id = %(id)s WHERE space = %(space)s AND last_id < %(id)s")
_SKIP_NUMBERS = Query("""
    UPDATE memories SET last_revision = %(number)s
    WHERE space = %(space)s AND id = %(id)s AND last_revision < %(number)s
""")
_UNDER_KEY: dict[str, Select[Any]] = {
    t.__table__.name: Select(t, listed(t.c, t.record_column), by=["key_id"])
    for t in TABLES
    if issubclass(t, Sealed) and t.record_column in t.c
}
_ACTION = Select(
    Action, listed(Action.c, "record_id"), Action.c.key_id != param("key_id"), by=["number"]
)


def present(tx: Transaction, space: UUID, nodes: Collection[Node]) -> set[Node]:
    """Those that this database has. A current revision stands for its memory."""
    found = set()
    for node_type in {node.type for node in nodes} - {"revision"}:
        # A memory's kind, and so its type of node, may have changed since.
        named = [node.id for node in nodes if node.type == node_type]
        ids = _IDS[table_of(node_type)].column(tx, space=space, ids=named)
        found |= {Node(node_type, space, id_) for id_ in ids}
    revisions = node_params(space, [node for node in nodes if node.type == "revision"])
    return found | {
        memory_node(space, id_, kind) if is_current else Node("revision", space, id_, number)
        for id_, kind, number, is_current in _REVISIONS.run(tx, **revisions)
    }


def revisions_about(tx: Transaction, subject: UUID) -> set[Node]:
    return {Node("revision", *row) for row in _ABOUT.run(tx, subject=subject)}


def skip_ids(tx: Transaction, space: UUID, through: int) -> None:
    """No new record of the space gets an id up to this one."""
    _SKIP_IDS.run(tx, space=space, id=through)


def skip_numbers(tx: Transaction, memory: Ref, through: int) -> None:
    """No new revision of the memory gets a number up to this one."""
    _SKIP_NUMBERS.run(tx, space=memory.space, id=memory.id, number=through)


def rows_under_key(tx: Transaction, table: str, run: Ref, key_id: int) -> list[Sealed]:
    return _UNDER_KEY[table].at(tx, [run], key_id=key_id)


def action_not_under_key(tx: Transaction, run: Ref, number: int, key_id: int) -> list[Action]:
    return _ACTION.at(tx, [run], number=number, key_id=key_id)
