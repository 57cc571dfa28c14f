"""What granting a request does, whether at once or at an admin's word."""

from uuid import UUID

from memory_api.database.transaction import Transaction
from memory_api.erasure import acceptance, targets
from memory_api.identity.caller import Caller
from memory_api.ids import Ref
from memory_api.lineage.graph import memory_node
from memory_api.memories import access, drafts, review, storing, writing
from memory_api.memories.drafts import Screened
from memory_api.memories.schemas import MemoryChange, ProvenanceIn
from memory_api.steward import Steward


def screened_correction(steward: Steward, caller: Caller, ref: Ref, content: str) -> list[Screened]:
    """Runs the write policy and the model, so call it outside a transaction."""
    with steward.transaction(caller) as tx:
        _, memory = access.load(tx, ref)
    change = MemoryChange(
        expected_revision=memory.revision,
        content=content,
        value=None,  # Or what it said would stay, and pass for the user's words.
        provenance=ProvenanceIn(source="user"),
        purge_history=True,
    )
    draft = writing.amended(steward, caller, ref.public("mem"), change)
    return list(drafts.screen(steward, caller, [draft]))


def correct(tx: Transaction, correction: list[Screened]) -> None:
    (result,) = storing.store(tx, correction)
    corrected = writing.kept(result)
    if corrected.status == "pending":
        # The caller is the one who would review it, and until then the old text would stay.
        review.approve_within(tx, corrected.id, corrected.revision)


def erase_memory(tx: Transaction, ref: Ref) -> None:
    """One that has gone since it was named needs nothing more."""
    tx.lock([ref.space])
    if memory := access.live_memories(tx, [ref]).get(ref):
        acceptance.accept(tx, targets.Target("memory_ids", [memory_node(*ref, memory.kind)]))


def erase_person(tx: Transaction, space: UUID) -> None:
    """Only an admin's word reaches what others keep about them."""
    tx.admit([space])
    acceptance.accept(tx, targets.whole_owner(space, with_mentions=tx.caller.is_admin))
