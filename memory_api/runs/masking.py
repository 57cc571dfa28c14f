"""Choose the withdrawn memories that a run's mask hides, for each kind of reader and writer."""

from collections.abc import Callable
from typing import Any

from memory_api.core.ids import Ref, by_space
from memory_api.erasure import withdrawal
from memory_api.erasure.redaction.erased_words import as_recalled
from memory_api.runs.mask import Mask, Withdrawn
from memory_api.store import labels, queries
from memory_api.store.tables.memories import Memory
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.quotes import Quotes
from retention.unmasking import has_marker


def for_caller(tx: Transaction, run: Run) -> Mask:
    """What was withdrawn since the run began. The memory's owner and admins see it."""
    return _mask(tx, run, _noted(run), spares_owner=True)


def for_chat(tx: Transaction, run: Run, *, spares_owner: bool = False) -> Mask:
    """With what was withdrawn before the run began, which a reply may yet repeat."""
    named = _noted(run) | queries.withdrawals.named_in(tx, run.space)()
    return _mask(tx, run, named, spares_owner=spares_owner)


def for_writer(tx: Transaction, run: Run, sent: Any) -> Mask:
    """What the caller was shown. It may have read the run before the memories came back."""
    return for_caller(tx, run) or _lifted(tx, run, sent)


def for_writer_and_anyone(tx: Transaction, run: Run, sent: Any) -> tuple[Mask, Mask]:
    """Both, from one reading of the memories."""
    every = _opened(tx, run, _waiting(tx, _noted(run)), lambda *_: True)
    kept = [each for each in every if _is_kept_from_caller(tx, each.owner, each.memory)]
    return Mask(tx, run, kept) or _lifted(tx, run, sent), Mask(tx, run, every)


def for_anyone(tx: Transaction, run: Run) -> Mask:
    """Whoever the caller is. Never for a reply."""
    return Mask(tx, run, _opened(tx, run, _waiting(tx, _noted(run)), lambda *_: True))


def _lifted(tx: Transaction, run: Run, sent: Any) -> Mask:
    if not (run.withdrawals and has_marker(sent)):
        return Mask(tx, run)
    back = queries.memories.live_memories(tx, _noted(run))
    return Mask(tx, run, _opened(tx, run, back, _is_kept_from_caller), is_lifted=True)


def _noted(run: Run) -> set[Ref]:
    return {Ref.parse(memory_id, "mem") for memory_id in run.withdrawals or ()}


def _waiting(tx: Transaction, memories: set[Ref]) -> dict[Ref, Memory]:
    """What its user withdrew counts past its expiry too, until the sweep erases it."""
    found = queries.memories.unhidden_memories(tx, memories) if memories else {}
    return {
        ref: memory
        for ref, memory in found.items()
        if memory.withdrawn_at
        if withdrawal.is_by_user(memory) or not memory.expires_at or memory.expires_at > tx.now
    }


def _mask(tx: Transaction, run: Run, memories: set[Ref], *, spares_owner: bool) -> Mask:
    applies = _is_kept_from_caller if spares_owner else _could_read
    return Mask(tx, run, _opened(tx, run, _waiting(tx, memories), applies))


def _opened(
    tx: Transaction,
    run: Run,
    memories: dict[Ref, Memory],
    applies: Callable[[Transaction, str, Memory], bool],
) -> list[Withdrawn]:
    if not memories:
        return []
    owners = queries.owners.named_or_blank(tx, by_space(memories))
    return [
        Withdrawn(
            fields["content"],
            Quotes(as_recalled([fields["content"]])),
            memory.withdrawn_at or tx.now,
            queries.withdrawals.reached(run, memory.ref),
            owners[memory.space].owner,
            memory,
        )
        for memory, fields in withdrawal.with_fields(tx, memories)
        if memory.kind != "summary" and fields["content"]
        if applies(tx, owners[memory.space].owner, memory)
    ]


def _could_read(tx: Transaction, owner: str, memory: Memory) -> bool:
    """Or a caller could test guesses at what its labels keep from it."""
    return tx.caller.grant.can_read(owner, labels.of(tx, memory))


def _is_kept_from_caller(tx: Transaction, owner: str, memory: Memory) -> bool:
    return _could_read(tx, owner, memory) and not tx.caller.grant.speaks_for(owner)
