"""Note that memories were used, for the retention rules that count idleness."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from memory_api.memory import deadlines, inheritance
from memory_api.store import queries, tags
from memory_api.store.caller import Space
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction


def note_use(tx: Transaction, spaces: Mapping[UUID, Space], memories: Iterable[Memory]) -> None:
    watched, stale = [], []
    for memory in memories:
        if memory.watches_use:
            watched.append(memory.ref)
        elif not memory.used_at or tx.now - memory.used_at > deadlines.UNWATCHED_PRECISION:
            stale.append(memory.ref)
    if watched:
        tx.lock({ref.space for ref in watched})
        current = [memory for memory, _ in queries.memories.current_versions(tx, watched).values()]
        tags.expect(tx, current)
        for memory in current:
            due = deadlines.of_memory(tx, spaces[memory.space], memory.changed(used_at=tx.now))
            tx.update(memory, **{**due, "used_at": tx.now})
        inheritance.pass_on(tx, watched)
    queries.memories.note_use(tx, stale)
