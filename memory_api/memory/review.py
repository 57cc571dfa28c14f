"""Approve, reject or confirm a memory, as its owner or an admin."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from memory_api.core.errors import Conflict, Forbidden, SlotTaken, StaleRevision
from memory_api.core.ids import Ref
from memory_api.erasure import service as erasures
from memory_api.erasure.kept_records import embedding
from memory_api.erasure.retry import use_case
from memory_api.memory import inheritance, marks, revisions, same_slot, views, withdrawn, writes
from memory_api.memory.schemas import Marks, MemoryView, Rejection
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import reseal, unseal
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node


@use_case
def approve(
    services: Services, caller: Caller, memory_id: str, number: int | None, *, in_bulk: bool = False
) -> MemoryView:
    return _decide(services, caller, memory_id, number, "memory.approve", _approve, in_bulk)


def approve_within(tx: Transaction, memory_id: str, number: int) -> None:
    """As one step of the caller's transaction."""
    _approve(tx, *_load_for_decision(tx, memory_id), number)
    tx.audit("memory.approve", [memory_id], revision=number)


@use_case
def confirm(
    services: Services, caller: Caller, memory_id: str, number: int | None, *, in_bulk: bool = False
) -> MemoryView:
    """Vouch for the current revision. If that one is pending, this approves it."""
    return _decide(services, caller, memory_id, number, "memory.confirm", _confirm, in_bulk)


def confirm_within(tx: Transaction, memory_id: str, number: int) -> None:
    """As one step of the caller's transaction."""
    _confirm(tx, *_load_for_decision(tx, memory_id), number)
    tx.audit("memory.confirm", [memory_id], revision=number)


@use_case
def reject(
    services: Services, caller: Caller, memory_id: str, number: int | None, *, in_bulk: bool = False
) -> Rejection:
    """Destroy the pending revision. To reject a withdrawn memory is to erase it."""
    erasure_id: UUID | None = None

    def perform() -> Rejection:
        nonlocal erasure_id
        with services.transaction(caller) as tx:
            space, memory = _load_for_decision(tx, memory_id, in_bulk)
            rejected = _waiting(tx, memory, number).number
            erasure_id = withdrawn.erase(tx, memory).id if memory.withdrawn_at else None
            remains = None if erasure_id else reject_revision(tx, space, memory, rejected)
            tx.audit("memory.reject", [memory_id], revision=rejected)
            idempotency.save(
                tx, [rejected, remains and remains.revision.number, erasure_id and str(erasure_id)]
            )
            shown = remains and views.view(tx, space, remains)
        return Rejection(id=memory_id, revision=rejected, memory=shown or None)

    def replay(tx: Transaction, saved: list[Any]) -> Rejection:
        nonlocal erasure_id
        rejected, remains, erased, *_ = *saved, None
        erasure_id = UUID(erased) if erased else None
        shown = remains and writes.reread(tx, memory_id, remains)
        return Rejection(id=memory_id, revision=rejected, memory=shown)

    rejection = idempotency.once(services, caller, perform, replay)
    if erasure_id:
        rejection.erasure = erasures.get(services, caller, erasure_id)
    return rejection


def _decide(
    services: Services,
    caller: Caller,
    memory_id: str,
    number: int | None,
    action: str,
    decision: Callable[[Transaction, Space, Memory, int | None], Version],
    in_bulk: bool,
) -> MemoryView:
    def perform() -> MemoryView:
        with services.transaction(caller) as tx:
            space, memory = _load_for_decision(tx, memory_id, in_bulk)
            shown = views.view(tx, space, decision(tx, space, memory, number))
            tx.audit(action, [memory_id], revision=shown.revision)
            idempotency.save(tx, shown.revision)
        return shown

    return idempotency.once(
        services, caller, perform, lambda tx, saved: writes.reread(tx, memory_id, saved)
    )


def _load_for_decision(
    tx: Transaction, memory_id: str, in_bulk: bool = False
) -> tuple[Space, Memory]:
    space, memory = queries.memories.load(tx, Ref.parse(memory_id, "mem"), to_change=True)
    if not tx.caller.grant.speaks_for(space.owner):
        raise Forbidden("Only the memory's owner or an admin may approve, reject or confirm it.")
    if in_bulk and memory.withdrawn_at:
        raise Conflict("A withdrawn memory needs a decision of its own.", code="withdrawn")
    return space, memory


def _waiting(tx: Transaction, memory: Memory, number: int | None) -> Revision:
    if number not in (None, memory.pending_revision):
        raise StaleRevision
    version = queries.memories.version(tx, memory, memory.pending_revision)
    if version is None:
        raise Conflict("No revision of this memory waits for review.", code="nothing_pending")
    return version.revision


def _approve(tx: Transaction, space: Space, memory: Memory, number: int | None) -> Version:
    waiting = _waiting(tx, memory, number)
    if memory.withdrawn_at:
        return _confirm(tx, space, withdrawn.bring_back(tx, memory), waiting.number)
    slot = waiting.key_hash, waiting.namespace_hashes
    # A change that waits does not reserve the slot to which it moves.
    moves = slot != (memory.key_hash, memory.namespace_hashes)
    if moves and queries.memories.in_slot(tx, space.id, *slot):
        raise SlotTaken
    if waiting.active_from:
        embedding.schedule(tx, memory.ref)  # It may have been history, which has no chunks.
    proposed = Marks.model_validate(unseal(tx, waiting).get("proposes") or {})
    paused_at = waiting.active_from and waiting.active_until
    approved = tx.update(
        _vouched_for(tx, waiting),
        waiting_since=None,
        withdrawn_at=None,
        withdrawn_with=None,
        active_from=waiting.active_from or tx.now,
        active_until=None,
        pauses=waiting.paused(paused_at, tx.now) if paused_at else None,
    )
    current = revisions.make_current(tx, space, tx.update(memory, confirmed_at=tx.now), approved)
    current = current._replace(memory=marks.apply(tx, current.memory, proposed))
    if memory.status == "pending" or waiting.changed_at != memory.changed_at:
        current = same_slot.approved(tx, current)
    # A change that was waiting when the memory itself returned to review waits again.
    if later := queries.memories.next_in_line(tx, memory, approved.number):
        return current._replace(memory=tx.update(current.memory, pending_revision=later.number))
    return current


def _confirm(tx: Transaction, space: Space, memory: Memory, number: int | None) -> Version:
    if memory.status == "pending":
        return _approve(tx, space, memory, number)
    if number not in (None, memory.revision):
        raise StaleRevision
    revision = _vouched_for(tx, queries.memories.revision(tx, memory.ref, memory.revision))
    confirmed = revisions.describe(tx, space, tx.update(memory, confirmed_at=tx.now), revision)
    if inheritance.passes_on_differently(memory, confirmed):
        inheritance.pass_on(tx, [memory.ref])
    return Version(confirmed, revision)


def _vouched_for(tx: Transaction, revision: Revision) -> Revision:
    payload = {**unseal(tx, revision), "confirmed_by": tx.caller.grant.principal, "proposes": None}
    return tx.update(
        revision,
        trust="confirmed",
        sealed=reseal(tx, revision, payload),
        inherited_expiry=inheritance.expiry_once_confirmed(tx, revision),
    )


def reject_revision(tx: Transaction, space: Space, memory: Memory, rejected: int) -> Version | None:
    """What remains of the memory. Another that was waiting, or a person's, takes its place."""
    other = queries.memories.next_in_line(tx, memory, rejected)
    doomed = [Node("revision", *memory.ref, rejected)]
    if memory.status == "active":
        tx.update(memory, pending_revision=other and other.number)
    elif other:
        revisions.make_current(tx, space, memory, other)
    else:
        whole = queries.cascade.memory_node(memory.space, memory.id, memory.kind)
        doomed = revisions.fall_back(tx, space, memory) or [whole]
    # This is no erasure: runs are left as they are, and so is what a person made from it.
    revisions.drop(tx, doomed, Event.LAPSED)
    return queries.memories.current_versions(tx, [memory.ref]).get(memory.ref)
