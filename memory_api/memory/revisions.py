"""Make a revision the current one, and carry that through to what was made from the memory."""

from collections.abc import Collection

from memory_api.core.errors import SlotTaken
from memory_api.core.ids import Ref
from memory_api.erasure import acceptance, withdrawal
from memory_api.erasure.destroy import discard
from memory_api.erasure.kept_records import embedding
from memory_api.memory import deadlines, inheritance, parts, succession
from memory_api.store import labels, queries
from memory_api.store.caller import Space
from memory_api.store.payload import Payload
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import reseal, unseal_intact
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node

_SOURCE_CORRECTED = {
    "rule": "source_corrected",
    "action": "review",
    "detail": "A memory that this was derived from has been corrected.",
}
_LATER_REJECTED = {
    "rule": "later_revision_rejected",
    "action": "review",
    "detail": "The revision that replaced this one has been rejected.",
}


def make_current(tx: Transaction, space: Space, memory: Memory, revision: Revision) -> Version:
    """`revision` is stored already. It may be pending only if the memory is."""
    with queries.memories.including_unreadable(tx):
        if revision.changed_at != memory.changed_at:
            queries.events.corrected(tx, memory, revision.number)
            memory = parts.corrected(tx, succession.reworded(tx, memory), revision)
        elif revision.kind == "episode" != memory.kind:  # No longer a statement, it replaces none.
            queries.successors.bridge(tx, memory.space, [memory.id], only_inferred=True)
        if memory.revision != revision.number:
            _supersede(tx, space, memory)
        revision = tx.update(revision, expires_at=None)
        updated = describe(tx, space, memory, revision)
        if not revision.waiting_since:
            _overtake_drafts(tx, space, revision)
            queries.index.drop_revisions_before(tx, memory.ref, revision.number)
        before, after = labels.of_all(tx, [memory, revision])
        if before.loosen(after):
            labels.write_to_ledger(tx, revision, before=revision.number)
        if updated.changed_at != memory.changed_at:
            _cascade_correction(tx, updated)
        if inheritance.passes_on_differently(memory, updated):
            inheritance.pass_on(tx, [memory.ref])
        if revision.purges_history and not revision.waiting_since:
            if purge := acceptance.purge_history(tx, revision):
                keep_waiting(tx, purge)
            # The old words may have been redacted from the fields that it carried over.
            revision = queries.memories.revision(tx, memory.ref, revision.number)
            updated = queries.memories.unhidden_memories(tx, [memory.ref])[memory.ref]
    return Version(updated, revision)


def describe(tx: Transaction, space: Space, memory: Memory, revision: Revision) -> Memory:
    """Bring the memory's row in line with the revision that is to be its current one."""
    waiting = memory.pending_revision
    columns = {
        **revision.description(),
        "status": "pending" if revision.withdrawn_at else revision.status,
        "revision": revision.number,
        "last_revision": max(memory.last_revision, revision.number),
        "updated_at": tx.now,
        # A change that waits stays in the queue only if it was made after this revision.
        "pending_revision": revision.number
        if revision.waiting_since or revision.withdrawn_at
        else (waiting if waiting and waiting > revision.number else None),
    }
    if revision.number == memory.revision:
        del columns["observed_at"]  # Which has moved on, if the memory was said again.
    elif revision.observed_at != memory.observed_at:
        columns["restated_at"] = None
        columns["unarchived_at"] = tx.now  # Said again, it is searchable again.
    described = memory.changed(**columns)
    if revision.number != memory.revision:
        described = described.changed(archive_at=None)  # This revision has chunks of its own.
    return tx.update(memory, **columns, **deadlines.of_memory(tx, space, described))


def fall_back(tx: Transaction, space: Space, memory: Memory) -> list[Node]:
    """Put a person's last other words up for review, in place of a current revision that goes.

    Returns the revisions after those, for the caller to discard. Empty if there are no such words.
    """
    history = queries.memories.unexpired_revisions(tx, [memory.ref])
    # The memory's labels govern its history, and must go on doing so.
    governing = labels.of(tx, memory)
    carried = {**labels.columns(tx, governing), "archived_at": None}
    for earlier in sorted(history, key=lambda revision: -revision.number):
        if earlier.is_a_persons and earlier.active_from and earlier.changed_at != memory.changed_at:
            ruled = memory.changed(**earlier.description() | carried)
            # Had it stayed current it would be gone, and its heirs must not inherit that.
            if (ends := deadlines.own_expiry(tx, space, ruled)) and ends <= tx.now:
                continue
            _require_its_slot(tx, memory, earlier)
            waiting = _with_reason(tx, earlier, _LATER_REJECTED)
            waiting = labels.relabel(tx, waiting, governing, waiting_since=tx.now, archived_at=None)
            make_current(tx, space, memory, waiting)
            embedding.schedule(tx, memory.ref)
            return [
                Node("revision", *memory.ref, revision.number)
                for revision in queries.erasure_scope.revisions_of(tx, [memory.ref])
                if revision.number > earlier.number
            ]
    return []


def _require_its_slot(tx: Transaction, memory: Memory, earlier: Revision) -> None:
    """A replay cannot be refused."""
    slot = earlier.key_hash, earlier.namespace_hashes
    moves = slot != (memory.key_hash, memory.namespace_hashes)
    if moves and not tx.caller.is_service and queries.memories.in_slot(tx, memory.space, *slot):
        raise SlotTaken("Another memory holds its earlier key. Change or delete one of the two.")


def keep_waiting(tx: Transaction, erasure: Erasure) -> Collection[Node]:
    """What is withdrawn no longer expires for being pending, or with a source that was erased.

    Returns the erasure's targets.
    """
    refs = [Ref.parse(memory_id, "mem") for memory_id in erasure.withdrawn]
    erased = queries.erasures.targets(tx, erasure.id)
    # A model's erasure may also leave a single revision, which `withdrawn` does not list.
    sources = set(map(withdrawal.ref_of, erased)) if erasure.by_model else ()
    inheritance.outlive(tx, {*refs, *inheritance.made_from(tx, sources)})
    # And a draft no longer has the life of an erased revision before it.
    in_part = (node for node in erased if node.type == "revision")
    _renew_deadlines(tx, {*refs, *map(withdrawal.ref_of, in_part)})
    return erased


def drop(tx: Transaction, roots: Collection[Node], event: Event, *, final: bool = True) -> None:
    """Discard these with what the event takes along, and settle the life of what stays."""
    going = {*roots, *queries.cascade.plan_cascade(tx, event, roots).destroy}
    refs = {withdrawal.ref_of(n) for n in roots if n.type in ("memory", "summary", "revision")}
    with inheritance.outliving(tx, refs):
        discard(tx, going, final=final)
    _renew_deadlines(tx, refs)


def _renew_deadlines(tx: Transaction, refs: Collection[Ref]) -> None:
    """Of those that wait for a person, once what set their life may have gone."""
    memories = queries.memories.live_memories(tx, refs).values()
    pending = [m for m in memories if m.waiting_since or withdrawal.is_by_user(m)]
    if not pending:
        return
    owners = queries.owners.named_or_blank(tx, {memory.space for memory in pending})
    with queries.memories.including_unreadable(tx):
        for memory in pending:
            tx.update(memory, **deadlines.of_memory(tx, owners[memory.space], memory))
        inheritance.pass_on(tx, [memory.ref for memory in pending])


def _supersede(tx: Transaction, space: Space, memory: Memory) -> None:
    old = queries.memories.revision(tx, memory.ref, memory.revision)
    ended = old.changed(active_until=old.active_until if old.waiting_since else tx.now)
    expires_at = deadlines.of_revision(tx, space, ended)
    tx.update(old, active_until=ended.active_until, expires_at=expires_at)


def _overtake_drafts(tx: Transaction, space: Space, active: Revision) -> None:
    """No earlier revision can be approved any more. One that once served becomes history."""
    for draft in queries.memories.pending_before(tx, active):
        if draft.active_from:
            expires_at = deadlines.of_revision(tx, space, draft.changed(waiting_since=None))
            tx.update(draft, waiting_since=None, expires_at=expires_at)
        elif not draft.active_until:
            tx.update(draft, active_until=tx.now)


def _cascade_correction(tx: Transaction, memory: Memory) -> None:
    root = queries.cascade.memory_node(memory.space, memory.id, memory.kind)
    plan = queries.cascade.plan_cascade(tx, Event.CORRECTED, [root])
    doubted = {node for node in plan.review if node[1:3] != root[1:3]}
    dropped = {node for node in plan.destroy if node[1:3] != root[1:3]}
    _send_to_review(tx, doubted)
    # Now, and not when they are destroyed: labels and expiry must pass over them meanwhile.
    queries.lineage.bridge(tx, dropped | _from_former_sources(tx, memory))
    discard(tx, dropped)
    if doubted:
        # What waits for review expires, and what was made from it must show that.
        changed = {memory.ref, *(Ref(node.space, node.id) for node in doubted)}
        inheritance.pass_on(tx, changed, sparing=memory.ref)


def _from_former_sources(tx: Transaction, memory: Memory) -> set[Node]:
    """The revisions with a source that the memory, as it is now, no longer answers to."""
    links = [
        link for link in queries.lineage.into(tx, [memory.ref]) if link.source_type == "memory"
    ]
    present = {link.source for link in links if link.revision == memory.revision}
    return {
        Node("revision", *memory.ref, link.revision) for link in links if link.source not in present
    }


def _send_to_review(tx: Transaction, nodes: set[Node]) -> None:
    derived = queries.memories.live_memories(tx, [Ref(node.space, node.id) for node in nodes])
    owners = queries.owners.named_or_blank(tx, {ref.space for ref in derived}) if derived else {}
    for memory in derived.values():
        if memory.waiting_since:
            continue
        revision = queries.memories.revision(tx, memory.ref, memory.revision)
        revision = _with_reason(tx, revision, _SOURCE_CORRECTED)
        revision = tx.update(revision, waiting_since=tx.now, active_until=tx.now)
        describe(tx, owners[memory.space], memory, revision)


def _with_reason(tx: Transaction, revision: Revision, reason: dict[str, str]) -> Revision:
    payload: Payload
    for _, payload in unseal_intact(tx, [revision]):
        noted = {**payload, "reasons": [*payload["reasons"], reason]}
        revision = tx.update(revision, sealed=reseal(tx, revision, noted))
    return revision
