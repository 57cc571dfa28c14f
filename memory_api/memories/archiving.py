"""Take archived memories out of the search index, and put one back on request."""

from collections.abc import Sequence

from memory_api.database import batches
from memory_api.database.statements import among_revisions
from memory_api.database.transaction import Transaction
from memory_api.errors import NotFound, StaleRevision
from memory_api.idempotency import replays
from memory_api.identity.caller import Caller, Space
from memory_api.ids import Ref
from memory_api.memories import access, deadlines, usage, views, writing
from memory_api.memories.access import Version
from memory_api.memories.payload import Payload
from memory_api.memories.schemas import MemoryView
from memory_api.memories.tables import Memory
from memory_api.recall import index
from memory_api.recall.tables import Chunk
from memory_api.sealing.records import unseal
from memory_api.steward import Steward


def unindex(tx: Transaction, memories: Sequence[Memory]) -> None:
    """They are of one space, which the caller has locked and found to be under no hold."""
    space = memories[0].space
    ids, numbers = [m.id for m in memories], [m.revision for m in memories]
    params = {"space": space, "ids": ids, "numbers": numbers}
    # A change that waits for review keeps its chunks, since approving it does not embed it again.
    tx.delete(Chunk, f"space = %(space)s AND {among_revisions('record_id', 'revision')}", **params)
    index.drop_blocks(tx, space, ids)
    current = f"space = %(space)s AND {among_revisions('record_id', 'number')}"
    tx.execute(f"UPDATE revisions SET archived_at = %(now)s WHERE {current}", **params)
    batches.update_all(tx, space, ((memory, {"archived_at": tx.now}) for memory in memories))
    tx.audit("retention.archive", (m.ref.public("mem") for m in memories), archived=len(memories))


def unarchive(steward: Steward, caller: Caller, memory_id: str) -> MemoryView:
    ref = Ref.parse(memory_id, "mem")

    def perform() -> MemoryView:
        with steward.transaction(caller) as tx:
            _, embedded = _load(tx, ref)
            payload: Payload = unseal(tx, embedded.revision)
        fields = payload["fields"]
        indexed = [(ref.space, fields)] if payload["index"] else []
        chunks = index.entries_for(steward.embedder, caller.tenant.keys, indexed)
        with steward.transaction(caller) as tx:
            space, (memory, revision) = _load(tx, ref, to_change=True)
            if revision.number != embedded.revision.number:
                raise StaleRevision
            if chunks and revision.archived_at:
                index.add(tx, revision, fields, chunks[0])
                index.drop_blocks(tx, ref.space, [ref.id])
            tx.update(revision, archived_at=None)
            back = memory.changed(archive_at=None, archived_at=None, unarchived_at=tx.now)
            due = deadlines.of_memory(tx, space, back)
            memory = tx.update(memory, archived_at=None, unarchived_at=tx.now, **due)
            usage.note_use(tx, {space.id: space}, [memory])
            tx.audit("memory.unarchive", [memory_id])
            replays.save(tx, revision.number)
            return views.view(tx, *_load(tx, ref))

    return replays.once(
        steward, caller, perform, lambda tx, saved: writing.reread(tx, memory_id, saved)
    )


def _load(tx: Transaction, ref: Ref, *, to_change: bool = False) -> tuple[Space, Version]:
    space, memory = access.load(tx, ref, to_change=to_change)
    tx.caller.space_to_write(space.owner)
    if version := access.version(tx, memory, memory.revision):
        return space, version
    raise NotFound
