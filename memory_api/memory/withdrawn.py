"""Keep withdrawn memories waiting, and bring them back or erase them as a person decides.

`erasure.withdrawal` says what is withdrawn, and how it is marked.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from memory_api.core.clock import microseconds
from memory_api.core.errors import SlotTaken
from memory_api.core.ids import Ref
from memory_api.erasure import acceptance, withdrawal
from memory_api.erasure import service as erasures
from memory_api.erasure.large_runs import apart_if_large
from memory_api.erasure.redaction import erased_words
from memory_api.erasure.retry import use_case
from memory_api.erasure.schemas import ErasureRequest, ErasureView
from memory_api.erasure.targets import Target
from memory_api.memory import inheritance, revisions
from memory_api.store import payload, queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Event
from retention.quotes import Quotes


@use_case
@apart_if_large
def erase_or_withdraw(
    services: Services,
    caller: Caller,
    request: ErasureRequest,
    if_revision_in: Collection[int] | None = None,
    check: acceptance.Check | None = None,
) -> ErasureView:
    """An erasure, with what follows for the memories that are or become withdrawn."""
    return erasures.erase(services, caller, request, if_revision_in, then=_settle, check=check)


def erase_readable(tx: Transaction, memories: Iterable[Memory], spared: Collection[Ref]) -> Erasure:
    """As by their ids, for a caller that may write for their owner and holds the lock."""
    roots = {node for memory in memories for node in withdrawal.with_copies(tx, memory)}
    erasure = acceptance.accept(tx, Target("memory_ids", roots, spared=spared))
    _settle(tx, erasure)
    return erasure


def for_user(tx: Transaction, memories: Collection[Memory]) -> list[str]:
    """Withdraw what a user asked to forget. Returns the ids that the caller could read."""
    target = Target("memory_ids", [*map(withdrawal.node_of, memories)], by_user=True)
    erasure = acceptance.accept(tx, target)
    revisions.keep_waiting(tx, erasure)
    return sorted(memory_id for memory_id, was_read in erasure.withdrawn.items() if was_read)


def erase_overdue(tx: Transaction, due: Sequence[Memory]) -> Counter[str]:
    """Those that their user withdrew, and that nobody brought back.

    Those that were named go first, since the episodes that only quote them then return.
    """
    counts = Counter[str]()
    for ref in (memory.ref for memory in due):
        while (memory := queries.memories.live_memories(tx, [ref]).get(ref)) and memory.erase_at:
            causes = (c for c in memory.withdrawn_with or () if c.startswith(withdrawal.BY_USER))
            named = {Ref.parse(c.removeprefix(withdrawal.BY_USER), "mem") for c in causes} - {ref}
            others = queries.memories.live_memories(tx, named).values()
            if memory.erase_at > tx.now:
                break
            erase(tx, next((m for m in others if m.erase_at and m.erase_at <= tx.now), memory))
            counts["withdrawn_memories"] += 1
    return counts


def erase_expired(tx: Transaction, expired: Sequence[Memory]) -> Counter[str]:
    """Those that their user named. If they only expired, runs would show their words again.

    The others are left to expire, since their user did not ask to forget all that they say.
    """
    counts = Counter[str]()
    for ref in (memory.ref for memory in expired):
        memory = queries.memories.unhidden_memories(tx, [ref]).get(ref)
        if memory and withdrawal.BY_USER + ref.public("mem") in (memory.withdrawn_with or ()):
            erase(tx, memory)
            counts["withdrawn_memories"] += 1
    return counts


def bring_back(tx: Transaction, memory: Memory) -> Memory:
    """With what went with it, but for what is withdrawn for another memory's sake too."""
    if _has_lost_its_slot(tx, memory):
        raise SlotTaken("A newer memory holds its key. Delete that one, or reject this one.")
    lifted = {cause: {memory.ref} for cause in memory.withdrawn_with or ()}
    held_back = queries.withdrawals.held_back_by(tx, memory.ref)
    lifted |= dict.fromkeys(withdrawal.causes_for(memory.ref), held_back)
    _reinstate(tx, lifted)
    return queries.memories.load(tx, memory.ref)[1]


def erase(tx: Transaction, memory: Memory, check: acceptance.Check | None = None) -> Erasure:
    """As one step of the transaction of its owner or an admin."""
    erasure = acceptance.accept(tx, target_of(tx, memory), check=check)
    _settle(tx, erasure)
    return erasure


def target_of(tx: Transaction, memory: Memory) -> Target:
    roots, by_user = withdrawal.with_copies(tx, memory), withdrawal.is_by_user(memory)
    return Target("memory_ids", roots, keeps_statements=by_user)


def _settle(tx: Transaction, erasure: Erasure) -> None:
    """To erase a withdrawn memory by its id is to reject it."""
    erased = revisions.keep_waiting(tx, erasure)
    if erasure.kind != "memory_ids" or erasure.by_model or tx.caller.grant.role == "agent":
        return
    causes = queries.withdrawals.causes(tx)
    for node in erased if causes else ():
        if node.type != "revision" and (ref := withdrawal.ref_of(node)).public("mem") in causes:
            with queries.memories.including_unreadable(tx):
                said = [old.payload["fields"]["content"] for old in erased_words.read(tx, [node])]
            _return_redacted(tx, ref, Quotes(said))


def _return_redacted(tx: Transaction, erased: Ref, quotes: Quotes) -> None:
    """Bring back the episodes that the erasure took the words out of, with their heirs."""
    left = queries.withdrawals.held_back_by(tx, erased)
    quoting = [
        withdrawal.node_of(memory)
        for memory, fields in withdrawal.opened(tx, left)
        if quotes.find(payload.words(fields))
    ]
    staying = queries.cascade.plan_cascade(tx, Event.ERASED, quoting).destroy
    if clean := queries.memories.live_memories(tx, left - set(map(withdrawal.ref_of, staying))):
        _reinstate(tx, dict.fromkeys(withdrawal.causes_for(erased), clean))
        tx.audit("memory.reinstate", (ref.public("mem") for ref in clean))


def lift(tx: Transaction, lifted: Mapping[str, Collection[Ref]]) -> None:
    """Take each cause off its memories. A revision with none left is no longer withdrawn."""
    causes = defaultdict(set)
    for cause, refs in lifted.items():
        for ref in refs:
            causes[ref].add(cause)
    tx.lock({ref.space for ref in causes})
    memories = queries.memories.live_memories(tx, causes)
    owners = queries.owners.named_or_blank(tx, {ref.space for ref in memories})
    with queries.memories.including_unreadable(tx):
        for ref, memory in memories.items():
            rows = queries.memories.unexpired_revisions(tx, [ref])
            rows = [_without(tx, row, causes[ref], memory) for row in rows]
            if memory.withdrawn_at:
                current = next(row for row in rows if row.number == memory.revision)
                drafts = [row.number for row in rows if _can_be_approved(row)]
                back = revisions.describe(tx, owners[ref.space], memory, current)
                if back.status == "active":
                    tx.update(back, pending_revision=max(drafts, default=None))
        inheritance.pass_on(tx, memories)


def _without(tx: Transaction, revision: Revision, causes: set[str], memory: Memory) -> Revision:
    left = sorted({*(revision.withdrawn_with or ())} - causes)
    if left or not revision.withdrawn_at:
        return tx.update(revision, withdrawn_with=left or None)
    if revision.active_from and not revision.active_until:
        revision = tx.update(revision, pauses=revision.paused(revision.withdrawn_at, tx.now))
    # Its time for review starts again, or it might expire the moment that it returns.
    restarts = revision.waiting_since and revision.number == memory.revision
    waiting_since = tx.now if restarts else revision.waiting_since
    return tx.update(revision, withdrawn_at=None, withdrawn_with=None, waiting_since=waiting_since)


def _can_be_approved(revision: Revision) -> bool:
    return bool(revision.waiting_since and (revision.active_from or not revision.active_until))


def _reinstate(tx: Transaction, lifted: Mapping[str, Collection[Ref]]) -> None:
    """One whose slot has been filled meanwhile stays withdrawn, for a decision of its own."""
    memories = queries.memories.live_memories(tx, set[Ref]().union(*lifted.values()))
    free = {ref for ref, memory in memories.items() if not _has_lost_its_slot(tx, memory)}
    lifted = {cause: sorted(free.intersection(refs)) for cause, refs in lifted.items()}
    through = max([tx.now, *(m.withdrawn_at for m in memories.values() if m.withdrawn_at)])
    tx.write_to_ledger("reinstatement", lifted=lifted, withdrawn_through=through)
    lift(tx, lifted)


def _has_lost_its_slot(tx: Transaction, memory: Memory) -> bool:
    if memory.key_hash is None or memory.withdrawn_at is None:
        return False
    with queries.memories.including_unreadable(tx):
        holder = queries.memories.in_slot(
            tx, memory.space, memory.key_hash, memory.namespace_hashes
        )
    return holder is not None and (
        holder.memory.id > microseconds(memory.withdrawn_at)
        or holder.memory.updated_at >= memory.withdrawn_at
    )
