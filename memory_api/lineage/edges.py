"""Writing and reading lineage edges. A summary is a `memory` at either end."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from memory_api.database.transaction import Transaction
from memory_api.ids import Ref, by_space
from memory_api.lineage.tables import Edge
from retention.cascade import Node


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


def source_of(link: Edge) -> Node:
    return Node(link.source_type, link.source_space, link.source_id, link.source_revision)


def record_of(link: Edge) -> Node:
    return Node(link.record_type, link.space, link.record_id, link.revision)


def into(tx: Transaction, records: Iterable[Ref]) -> list[Edge]:
    return _matching(tx, "space = %(space)s AND record_id = ANY(%(ids)s)", records)


def out_of(tx: Transaction, sources: Iterable[Ref]) -> list[Edge]:
    return _matching(tx, "source_space = %(space)s AND source_id = ANY(%(ids)s)", sources)


def bridge(tx: Transaction, doomed: Collection[Node]) -> None:
    """Link what outlives these memories to their sources, so a later erasure still finds it.

    A dropped summary, say, may have passed its source's words on to a memory that stays.
    """
    memories = {(Ref(node.space, node.id), node.revision) for node in doomed}

    def is_doomed(ref: Ref, revision: int) -> bool:
        return (ref, 0) in memories or (ref, revision) in memories

    survivors = [
        link
        for link in out_of(tx, {ref for ref, _ in memories})
        if link.source_type == "memory"
        and is_doomed(link.source, link.source_revision)
        and not is_doomed(link.ref, link.revision)
    ]
    if not survivors:
        return
    sources = defaultdict(list)
    for link in into(tx, {ref for ref, _ in memories}):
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
                elif "memory" in (link.source_type, survivor.record_type):
                    bridges.append(edge(tx, source_of(link), record_of(survivor)))
    tx.add_missing(bridges)


def _matching(tx: Transaction, where: str, refs: Iterable[Ref]) -> list[Edge]:
    return [
        link
        for space, group in by_space(refs).items()
        for link in tx.select(Edge, where, space=space, ids=[ref.id for ref in group])
    ]
