"""Mark a memory as out of date, by a successor that its owner or an admin vouches for."""

from collections.abc import Sequence
from dataclasses import replace

from memory_api.core.errors import Conflict, Forbidden, Invalid, StaleRevision
from memory_api.core.ids import Ref
from memory_api.erasure.retry import use_case
from memory_api.memory import marks, reads, review, save, screen, writes
from memory_api.memory.schemas import (
    OUT_OF_DATE,
    Marks,
    MemoryView,
    MemoryWrite,
    Outdating,
    ProvenanceIn,
    WriteResult,
)
from memory_api.memory.screen import Screened
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction

_QUOTED_CHARACTERS = 500


@use_case
def outdate(services: Services, caller: Caller, memory_id: str, asked: Outdating) -> MemoryView:
    """With no words of the caller's own, one that has a successor already stays as it is."""
    old, ref = reads.get(services, caller, memory_id, as_use=False), Ref.parse(memory_id, "mem")
    if not caller.grant.speaks_for(old.owner):
        raise Forbidden("Only the memory's owner or an admin may mark it, and no token.")
    if old.status != "active":
        raise Conflict("It waits for review. Approve or reject it instead.", code="not_active")
    if old.superseded_by and asked.content is None:
        return old

    def store(tx: Transaction, screened: Sequence[Screened]) -> list[WriteResult]:
        save.lock_for(tx, screened)
        if asked.revision not in (None, queries.memories.load(tx, ref)[1].revision):
            raise StaleRevision
        results = save.store(tx, screened)
        new = writes.kept(results[0])
        if new.id == memory_id:
            raise Invalid.field("content", "must differ from what the memory says")
        review.confirm_within(tx, new.id, new.revision)
        marks.apply(tx, queries.memories.load(tx, ref)[1], Marks(pinned=False))
        return results

    draft = screen.from_write(services, caller, _successor(old, asked.content))
    writes.write(services, caller, lambda: [replace(draft, infers_links=False)], store=store)
    return reads.get(services, caller, memory_id, as_use=False)


def _successor(old: MemoryView, content: str | None) -> MemoryWrite:
    """With the same labels, so that the link counts for all who can read the old one."""
    write = MemoryWrite(
        **old.model_dump(include={"owner", "readers", "purposes", "sensitivity", "subjects"}),
        kind=old.kind if old.kind in ("preference", "procedure") else "fact",
        content=content or "",
        provenance=ProvenanceIn(source="user"),
        supersedes=[old.id],
    )
    if content is not None:
        return write.model_copy(update={"pinned": old.pinned or None})
    # The note repeats the old words, so it must go when they do.
    note = {
        "content": f"No longer true: {old.as_text()[:_QUOTED_CHARACTERS]}",
        "tags": [OUT_OF_DATE],
        "provenance": ProvenanceIn(source="user", derived_from=[old.id]),
        "expires_at": old.expires_at,
    }
    return write.model_copy(update=note)
