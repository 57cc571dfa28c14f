"""Put an archived memory back in the search index. The sweeper does the archiving."""

from memory_api.core.errors import NotFound, StaleRevision
from memory_api.core.ids import Ref
from memory_api.erasure.retry import use_case
from memory_api.memory import deadlines, usage, views, writes
from memory_api.memory.schemas import MemoryView
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.payload import Payload
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import unseal
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction


@use_case
def unarchive(services: Services, caller: Caller, memory_id: str) -> MemoryView:
    ref = Ref.parse(memory_id, "mem")

    def perform() -> MemoryView:
        with services.transaction(caller) as tx:
            _, embedded = _load(tx, ref)
            payload: Payload = unseal(tx, embedded.revision)
        fields = payload["fields"]
        indexed = [(ref.space, fields)] if payload["index"] else []
        chunks = queries.index.entries_for(services.embedder, caller.tenant.keys, indexed)
        with services.transaction(caller) as tx:
            space, (memory, revision) = _load(tx, ref, to_change=True)
            if revision.key_id != embedded.revision.key_id:
                raise StaleRevision
            if chunks and revision.archived_at:
                queries.index.add(tx, revision, chunks[0])
            tx.update(revision, archived_at=None)
            back = memory.changed(archive_at=None, archived_at=None, unarchived_at=tx.now)
            due = deadlines.of_memory(tx, space, back)
            memory = tx.update(memory, archived_at=None, unarchived_at=tx.now, **due)
            usage.note_use(tx, {space.id: space}, [memory])
            tx.audit("memory.unarchive", [memory_id])
            idempotency.save(tx, revision.number)
            return views.view(tx, *_load(tx, ref))

    return idempotency.once(
        services, caller, perform, lambda tx, saved: writes.reread(tx, memory_id, saved)
    )


def _load(tx: Transaction, ref: Ref, *, to_change: bool = False) -> tuple[Space, Version]:
    space, memory = queries.memories.load(tx, ref, to_change=to_change)
    tx.caller.space_to_write(space.owner)
    if version := queries.memories.version(tx, memory, memory.revision):
        return space, version
    raise NotFound
