"""Walk the stored lineage, to find what an erasure, an expiry or a correction reaches."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from uuid import UUID

from memory_api.core.ids import by_space
from memory_api.store.sql import Query
from memory_api.store.tables.memories import A_PERSONS
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node, NodeType, Plan, plan

_ONE_STEP = Query(f"""
    SELECT e.source_id, e.source_revision, e.record_type, e.space, e.record_id, e.revision,
           m.kind, m.revision, r.changed_at = m.changed_at,
           EXISTS (
               SELECT 1 FROM revisions p
               WHERE (p.space, p.record_id) = (e.space, e.record_id) AND p.hidden_at IS NULL
                 AND e.revision IN (p.number, m.revision) AND {A_PERSONS.format("p")}
           )
    FROM edges e
    LEFT JOIN memories m ON (m.space, m.id) = (e.space, e.record_id)
    LEFT JOIN revisions r ON (r.space, r.record_id, r.number) = (e.space, e.record_id, e.revision)
    WHERE e.source_space = %(space)s AND e.source_id = ANY(%(ids)s)
""")


def plan_cascade(tx: Transaction, event: Event, roots: Collection[Node]) -> Plan:
    """Tenant-wide. Locks each space on its way, so the plan holds until the transaction ends."""
    with tx.tenant_wide():
        result = plan(_Graph(tx, event), event, roots)
    whole = {(node.space, node.id) for node in result.destroy if node.type != "revision"}
    result.destroy = {
        node for node in result.destroy if node.type != "revision" or node[1:3] not in whole
    }
    return result


def memory_node(space: UUID, memory_id: int, kind: str) -> Node:
    node_type: NodeType = "summary" if kind == "summary" else "memory"
    return Node(node_type, space, memory_id)


class _Graph:
    def __init__(self, tx: Transaction, event: Event) -> None:
        self._tx = tx
        self._event = event

    def made_from(self, sources: Collection[Node]) -> list[tuple[Node, Node]]:
        self._tx.lock({source.space for source in sources})
        while True:
            pairs = list(self._step(sources))
            # What was read of a space before its lock was held may have changed.
            if not self._tx.lock({target.space for _, target in pairs}):
                return pairs

    def _step(self, sources: Collection[Node]) -> Iterator[tuple[Node, Node]]:
        for source_space, group in by_space(sources).items():
            by_id = defaultdict(list)
            for source in group:
                by_id[source.id].append(source)
            for row in _ONE_STEP.run(self._tx, space=source_space, ids=list(by_id)):
                source_id, source_revision, record_type, space, id_, revision = row[:6]
                kind, current, same_words, is_a_persons = row[6:]
                if is_a_persons and self._event is Event.LAPSED:
                    continue
                if is_a_persons and self._event is Event.CORRECTED:
                    kind = "fact"  # Such a summary is no mere copy, so it goes to review.
                if record_type != "memory":
                    target = Node(record_type, space, id_)
                elif revision == current or (same_words and self._event is Event.ERASED):
                    target = memory_node(space, id_, kind)
                else:
                    target = Node("revision", space, id_, revision)
                for source in by_id[source_id]:
                    if source.revision in (0, source_revision):
                        yield source, target
