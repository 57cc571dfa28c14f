"""Write and read lineage edges. A summary is a `memory` at either end."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.store.conditions import listed, live
from memory_api.store.sql import Query, Select, among, id_array, param
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.registry import RECORD_TABLES
from memory_api.store.transaction import Transaction
from retention.cascade import Node, NodeType

MOST_NEIGHBOURS = 200

FROM_SOURCES = (Edge.c.source_space == param("space")) & among(Edge.c.source_id, "ids")
_INTO = Select(Edge, listed(Edge.c, "record_id"))
_OUT_OF = Select(Edge, FROM_SOURCES)

# Contexts sort last, since a busy memory has them by the thousand.
_ONWARD = Query(f"""
    SELECT DISTINCT source_id, record_type, space, record_id, record_type = 'context' AS last
    FROM edges WHERE source_space = %(space)s AND source_id = ANY(%(ids)s)
      AND record_type = ANY(%(types)s)
    ORDER BY last, record_id DESC LIMIT {MOST_NEIGHBOURS}
""")
_BACK = Query(f"""
    SELECT DISTINCT e.record_id, source_type, source_space, source_id, source_type <> 'run' AS last
    FROM edges e LEFT JOIN memories m ON (m.space, m.id) = (e.space, e.record_id)
    WHERE e.space = %(space)s AND e.record_id = ANY(%(ids)s) AND source_type = ANY(%(types)s)
      AND e.revision IN (0, m.revision, m.pending_revision)
    ORDER BY last, source_id DESC LIMIT {MOST_NEIGHBOURS}
""")
_LINK = Query("""
    INSERT INTO edges (space, tenant_id, record_id, revision, record_type, source_space, source_id,
                       source_revision, source_type, is_bridge)
    SELECT %(space)s, %(tenant)s, %(id)s, 0, %(type)s, source.*, false
    FROM unnest(%(spaces)s::uuid[], %(ids)s::bigint[], %(numbers)s::integer[], %(types)s::text[])
         source
    ON CONFLICT DO NOTHING
""")
_LIVE: dict[NodeType, Select[Any]] = {
    node_type: Select(t, listed(t.c), live(t.c)) for node_type, t in RECORD_TABLES.items()
}


class Neighbour(NamedTuple):
    near: Ref
    far_type: NodeType
    far: Ref


def node_params(space: UUID, nodes: Collection[Node]) -> dict[str, Any]:
    """For a statement that pairs `ids` with `numbers`, in which 0 stands for a whole record."""
    return {"space": space, "ids": [n.id for n in nodes], "numbers": [n.revision for n in nodes]}


def edge(tx: Transaction, source: Node, record: Node) -> Edge:
    """The caller holds at least a shared lock on the source's space, against its erasure."""
    return Edge.new(
        space=record.space,
        tenant_id=tx.tenant.id,
        record_id=record.id,
        revision=record.revision,
        record_type=record.type,
        source_space=source.space,
        source_id=source.id,
        source_revision=source.revision,
        source_type=source.type,
    )


def link_all(tx: Transaction, sources: Iterable[Node], record: Node) -> None:
    """Add the missing edges into a context or a run, in one statement. Lock as for `edge`."""
    # In one order, or two requests that add the same edges could wait for each other.
    if nodes := sorted(sources):
        columns = {
            "spaces": [node.space for node in nodes],
            "ids": id_array(node.id for node in nodes),
            "numbers": id_array(node.revision for node in nodes),
            "types": [node.type for node in nodes],
        }
        _LINK.soon(tx, space=record.space, id=record.id, type=record.type, **columns)


def source_of(link: Edge) -> Node:
    return Node(link.source_type, link.source_space, link.source_id, link.source_revision)


def record_of(link: Edge) -> Node:
    return Node(link.record_type, link.space, link.record_id, link.revision)


def into(tx: Transaction, records: Iterable[Ref]) -> list[Edge]:
    return _INTO.at(tx, records)


def quoted_by(tx: Transaction, copies: Iterable[Ref]) -> list[Edge]:
    """From the memories that cache entries or contexts quote, and not from those behind them."""
    return [
        link for link in into(tx, copies) if link.source_type == "memory" and not link.is_bridge
    ]


def out_of(tx: Transaction, sources: Iterable[Ref]) -> list[Edge]:
    return _OUT_OF.at(tx, sources)


def neighbours(
    tx: Transaction, refs: Iterable[Ref], types: list[NodeType], *, onward: bool
) -> list[Neighbour]:
    """The sources of these records or, `onward`, what was made from them or read them."""
    return [
        Neighbour(Ref(space, near), far_type, Ref(far_space, far))
        for space, group in by_space(refs).items()
        for near, far_type, far_space, far, _ in (_ONWARD if onward else _BACK).run(
            tx, space=space, ids=[ref.id for ref in group], types=types
        )
    ]


def live_records(tx: Transaction, node_type: NodeType, refs: Iterable[Ref]) -> list[Sealed]:
    """For any type but memories, whose words are in their revisions."""
    return _LIVE[node_type].at(tx, refs)


def bridge(tx: Transaction, doomed: Collection[Node]) -> None:
    """Link what outlives these records to their sources, so a later erasure still finds it.

    A dropped summary may have passed its source's words on to a memory that stays, and an expired
    run its parent's to a child.
    """
    records = {(Ref(node.space, node.id), node.revision) for node in doomed}

    def is_doomed(ref: Ref, revision: int) -> bool:
        return (ref, 0) in records or (ref, revision) in records

    survivors = [
        link
        for link in out_of(tx, {ref for ref, _ in records})
        if is_doomed(link.source, link.source_revision) and not is_doomed(link.ref, link.revision)
    ]
    if not survivors:
        return
    sources = defaultdict(list)
    for link in into(tx, {ref for ref, _ in records}):
        # What a run hands on was not made from the memories that it read.
        if not _is_reading(link):
            sources[link.ref, link.revision].append(link)
    bridges = []
    for survivor in survivors:
        seen, pending = set(), [(survivor.source, survivor.source_revision)]
        while pending:
            seen.add(step := pending.pop())
            for link in sources[step]:
                earlier = (link.source, link.source_revision)
                if is_doomed(*earlier):
                    pending += [earlier] if earlier not in seen else []
                elif _carries_over(link, survivor):
                    across = edge(tx, source_of(link), record_of(survivor))
                    bridges.append(across.changed(is_bridge=True))
    tx.add_missing(bridges)


def _is_reading(link: Edge) -> bool:
    return (link.source_type, link.record_type) == ("memory", "run")


def _carries_over(earlier: Edge, survivor: Edge) -> bool:
    """A run that read a memory is no child of the run that promoted it."""
    is_handoff = survivor.source_type == survivor.record_type == "run"
    return is_handoff or "memory" in (earlier.source_type, survivor.record_type)
