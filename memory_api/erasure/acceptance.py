"""Accept an erasure: in one transaction, hide its targets and all that was made from them."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID, uuid4

from memory_api.database.transaction import Transaction
from memory_api.erasure import counting, origins
from memory_api.erasure.disposal import hide
from memory_api.erasure.tables import Cutoff, Erasure, ErasureTarget
from memory_api.erasure.targets import Target
from memory_api.events import emitting
from memory_api.ids import Ref
from memory_api.lineage.graph import plan_cascade
from memory_api.memories.tables import Revision
from memory_api.owners import spaces
from retention.cascade import Event, Node

_SOURCES_FOR_OTHER_SPACES = """
    SELECT DISTINCT source_type, source_id FROM edges
    WHERE source_space = %(space)s AND space <> %(space)s AND source_type <> 'owner'
      AND coalesce(source_id <= %(through)s, true)
"""


def planned(tx: Transaction, target: Target) -> tuple[Erasure, set[Node]]:
    """What the erasure would take. The records of a whole space are not listed one by one."""
    roots = set(target.roots)
    if space := target.whole_space:
        tx.lock([space])
        outward = tx.execute(_SOURCES_FOR_OTHER_SPACES, space=space, through=target.through)
        roots |= {Node(source_type, space, source_id) for source_type, source_id in outward}
    plan = plan_cascade(tx, Event.ERASED, roots)
    nodes = {node for node in plan.destroy if not target.cuts_off(node)}
    return _new_erasure(tx, target, nodes), nodes


def accept(tx: Transaction, target: Target) -> Erasure:
    erasure, nodes = planned(tx, target)
    cutoff = None
    if space := target.whole_space:
        cutoff = (space, spaces.last_id(tx, space))
    tx.write_to_ledger(
        "erasure",
        erasure=erasure.id,
        kind=target.kind,
        records=sorted(nodes),
        cutoff=cutoff,
        subjects=[root.space for root in target.roots if root.type == "owner"],
        ref=target.ref,
    )
    return begin(tx, erasure, nodes, cutoff)


def accept_again(tx: Transaction, target: Target, erasure_id: UUID, at: datetime) -> None:
    """For a ledger entry that this database lacks."""
    erasure, nodes = planned(tx, target)
    space, through = target.whole_space, target.through
    cutoff = (space, through) if space and through else None
    begin(tx, erasure.changed(id=erasure_id, created_at=at), nodes, cutoff)


def purge_history(tx: Transaction, current: Revision) -> None:
    """Erase the revisions before the current one. The correction itself sees to what is derived."""
    earlier = "space = %(space)s AND record_id = %(id)s AND number < %(number)s"
    revisions = tx.select(
        Revision, earlier, space=current.space, id=current.record_id, number=current.number
    )
    erasure_id = uuid4()
    # Even if the earlier revisions have gone already, a backup may have them.
    successor = {"before": current.number, "written": current.created_at}
    tx.write_to_ledger("purge", erasure=erasure_id, memory=current.ref, **successor)
    if nodes := {Node("revision", *current.ref, revision.number) for revision in revisions}:
        purge(tx, nodes, erasure_id, tx.now)


def purge(tx: Transaction, nodes: Collection[Node], erasure_id: UUID, at: datetime) -> None:
    erasure = _new_erasure(tx, Target("purge"), nodes)
    begin(tx, erasure.changed(id=erasure_id, created_at=at), nodes, None)


def begin(
    tx: Transaction, erasure: Erasure, nodes: Collection[Node], cutoff: tuple[UUID, int] | None
) -> Erasure:
    """Hide, and leave a list of the work that `completion` can take up after any crash."""
    erasure = erasure.changed(status="in_progress")
    emitting.purged(tx, hide(tx, nodes))
    origins.bury(tx, nodes)
    tenant = {"tenant_id": tx.tenant.id, "erasure_id": erasure.id}
    tx.add(erasure)
    for node in nodes:
        address = {"space": node.space, "record_id": node.id, "revision": node.revision}
        tx.add(ErasureTarget.new(**address, record_type=node.type, **tenant))
    if cutoff:
        tx.add(Cutoff.new(space=cutoff[0], through=cutoff[1], **tenant))
    memories = [node for node in nodes if node.type in ("memory", "summary")]
    tx.audit(
        "erasure.accept",
        [str(erasure.id), *(Ref(node.space, node.id).public("mem") for node in memories)],
        **erasure.counts,
    )
    tx.erasures_begun.append(erasure.id)
    return erasure


def requester_hash(tx: Transaction) -> bytes:
    return tx.keys.digest("requester", tx.caller.grant.role, tx.caller.grant.principal)


def _new_erasure(tx: Transaction, target: Target, nodes: Collection[Node]) -> Erasure:
    counts, requester_counts = counting.count(tx, nodes, target.whole_space)
    return Erasure.new(
        tenant_id=tx.tenant.id,
        id=uuid4(),
        kind=target.kind,
        status="planned",
        requester_hash=requester_hash(tx),
        counts=counts,
        requester_counts=requester_counts,
        created_at=tx.now,
    )
