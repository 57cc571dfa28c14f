"""Link a memory to those that it replaces, and make one current again when it is said again.

All of it runs under the lock of the memories' space.
"""

from collections.abc import Iterable
from datetime import datetime

from memory_api.core.ids import Ref
from memory_api.erasure import withdrawal
from memory_api.erasure.destroy import discard
from memory_api.memory.schemas import OUT_OF_DATE
from memory_api.store import queries
from memory_api.store.tables.memories import Memory
from memory_api.store.tags import StoredTags
from memory_api.store.transaction import Transaction
from policies.access import TRUSTS, Trust
from retention.cascade import Event, Node


def link(
    tx: Transaction, successor: Memory, replaced: Iterable[Memory], *, inferred: bool = False
) -> list[Memory]:
    """Returns those that are now superseded by it. One that would close a cycle is passed over.

    An `inferred` link is one that nobody asked for. It is not made to what is more trusted or was
    said later, and it lapses when either memory's words change.
    """
    ahead = later_ids(tx, successor)
    linked = [
        tx.update(memory, superseded_by=successor.id, link_is_inferred=inferred)
        for memory in replaced
        if memory.space == successor.space and memory.id not in (successor.id, *ahead)
        if not inferred or may_replace(tx, successor, memory)
    ]
    if linked:
        tx.audit("memory.supersede", (m.ref.public("mem") for m in (successor, *linked)))
    return linked


def unlink(tx: Transaction, memory: Memory) -> Memory:
    tx.audit("memory.unlink", [memory.ref.public("mem")])
    _drop_note(tx, memory)
    return tx.update(memory, superseded_by=None, link_is_inferred=False)


def _drop_note(tx: Transaction, memory: Memory) -> None:
    """The note that marked it as out of date would now say what is false."""
    if memory.link_is_inferred or not memory.superseded_by:
        return
    ref = Ref(memory.space, memory.superseded_by)
    note = queries.memories.live_memories(tx, [ref]).get(ref)
    is_note = note and note.source == "user" and OUT_OF_DATE in StoredTags(tx, note)
    if is_note and any(link.source == memory.ref for link in queries.lineage.into(tx, [ref])):
        going = queries.cascade.plan_cascade(tx, Event.LAPSED, [Node("memory", *ref)])
        discard(tx, going.destroy)


def later_ids(tx: Transaction, memory: Memory) -> set[int]:
    """Its successor, that one's, and so on, whoever may read them."""
    after = memory.superseded_by
    return set(queries.successors.onward(tx, memory.space, [after])) if after else set()


def may_replace(tx: Transaction, successor: Memory, memory: Memory) -> bool:
    """Unasked. A model's words replace only a model's own notes."""
    if not outranks(successor, memory):
        return False
    by_model = tx.caller.grant.in_model_hands
    return not (by_model and (memory.pinned or withdrawal.stakes_a_person(tx, memory)))


def outranks(later: Memory, memory: Memory) -> bool:
    """It was said no earlier, and is trusted no less."""
    return later.said_at >= memory.said_at and not _is_below(later.trust, memory.trust)


def restate(tx: Transaction, memory: Memory, at: datetime, trust: Trust) -> Memory | None:
    """Note that its words were said again. None if that is too early, or too little trusted."""
    by_user = trust != "unconfirmed"
    if at < memory.said_at or not (by_user or memory.trust == "unconfirmed"):
        return None
    if memory.superseded_by:
        ref = Ref(memory.space, memory.superseded_by)
        successor = queries.memories.live_memories(tx, [ref]).get(ref)
        if tx.caller.grant.in_model_hands and not memory.link_is_inferred:
            return None
        if successor and not by_user and successor.trust != "unconfirmed":
            return None
        if successor is None or successor.said_at <= at:
            memory = tx.update(unlink(tx, memory), observed_at=at)
    return tx.update(memory, restated_at=at)


def reworded(tx: Transaction, memory: Memory) -> Memory:
    """Drop the links that rested on its old words. A key's new value is current."""
    if memory.key_hash is None:
        queries.successors.bridge(tx, memory.space, [memory.id], only_inferred=True)
    if memory.superseded_by and (memory.link_is_inferred or memory.key_hash is not None):
        memory = unlink(tx, memory)
    return tx.update(memory, restated_at=None)


def _is_below(trust: Trust, other: Trust) -> bool:
    return TRUSTS.index(trust) < TRUSTS.index(other)
