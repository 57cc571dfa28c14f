"""Unseal memories and build their replies."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.erasure.withdrawal import BY_CORRECTION, is_by_user
from memory_api.memory.schemas import (
    FORGOTTEN,
    HELD_BACK,
    WITHDRAWN,
    MemoryView,
    ReasonView,
    WriteResult,
)
from memory_api.store import labels, queries
from memory_api.store.caller import Space
from memory_api.store.payload import Payload
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import unseal_intact, why_unreadable
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction
from retention.schedule import earliest


def view(tx: Transaction, space: Space, version: Version) -> MemoryView:
    for shown in views(tx, {space.id: space}, [version]):
        return shown
    raise why_unreadable(tx, version.revision)


def views(
    tx: Transaction, spaces: Mapping[UUID, Space], versions: Sequence[Version]
) -> list[MemoryView]:
    """In the same order, less any that are damaged."""
    return [shown for _, shown in of_versions(tx, spaces, versions)]


def of_versions(
    tx: Transaction, spaces: Mapping[UUID, Space], versions: Sequence[Version]
) -> list[tuple[Version, MemoryView]]:
    """The same, each with its version."""
    memories = _as_announced(tx, {version.memory.ref: version.memory for version in versions})
    opened = unseal_intact(tx, [version.revision for version in versions])
    visible = _visible_ids(tx, [payload for _, payload in opened])
    for _, payload in opened:
        payload["derived_from"] = [id_ for id_ in payload["derived_from"] if id_ in visible]
        if marks := payload.get("proposes"):
            marks["supersedes"] = [id_ for id_ in marks["supersedes"] if id_ in visible]
    successors = queries.successors.of(tx, memories.values())
    shown = []
    for revision, payload in opened:
        if space := spaces.get((ref := revision.ref).space):
            version = Version(memories[ref], revision)
            shown.append((version, render(tx, space, version, payload, successors.get(ref))))
    return shown


def render(
    tx: Transaction, space: Space, version: Version, payload: Payload, successor: Ref | None = None
) -> MemoryView:
    memory, revision = version
    is_current = revision.number == memory.revision
    is_withdrawn = is_current and memory.withdrawn_at
    reasons = [*payload["reasons"], _why_withdrawn(memory)] if is_withdrawn else payload["reasons"]
    # Each model takes the names that it declares, and ignores the rest.
    sealed = {**payload, **payload["fields"]}
    return MemoryView.model_validate(
        {
            **sealed,
            **vars(labels.of(tx, version.labelled)),
            "id": memory.ref.public("mem"),
            "revision": revision.number,
            "owner": space.owner,
            "kind": revision.kind,
            "provenance": {**sealed, "source": revision.source},
            "status": "pending" if is_withdrawn else revision.status,
            "reasons": reasons,
            "trust": revision.trust,
            "pending_revision": memory.pending_revision,
            "outcome_score": memory.outcome_score,
            "observed_at": (memory if is_current else revision).observed_at,
            "created_at": memory.created_at,
            "updated_at": memory.updated_at if is_current else revision.created_at,
            "superseded_at": None if is_current else revision.active_until,
            "review_at": memory.review_at if is_current else None,
            "archived": is_current and memory.is_archived(tx.now),
            "expires_at": earliest(memory.expires_at, memory.erase_at, revision.expires_at),
            "pinned": memory.pinned,
            "proposes": payload.get("proposes"),
            "superseded_by": successor and successor.public("mem"),
        }
    )


def show_links(tx: Transaction, space: UUID, results: Sequence[WriteResult]) -> None:
    """A memory may have been superseded, or made current, after its result was made."""
    shown = [(Ref.parse(r.memory.id, "mem"), r.memory) for r in results if r.memory]
    memories = queries.memories.readable_memories(tx, {r for r, _ in shown if r.space == space})
    successors = queries.successors.of(tx, memories.values())
    for ref, view in shown:
        if memory := memories.get(ref):
            view.superseded_by = successors[ref].public("mem") if ref in successors else None
            if view.revision == memory.revision:
                view.observed_at = memory.observed_at


def _why_withdrawn(memory: Memory) -> ReasonView:
    if is_by_user(memory):
        return FORGOTTEN
    return HELD_BACK if memory.withdrawn_with == [BY_CORRECTION] else WITHDRAWN


def _as_announced(tx: Transaction, memories: dict[Ref, Memory]) -> dict[Ref, Memory]:
    """Less any word of a waiting change that has gone, or that the caller may not read."""
    changing = [ref for ref, m in memories.items() if m.pending_revision not in (None, m.revision)]
    if not changing:
        return memories
    waiting = queries.memories.waiting_versions(tx, changing)
    gone = (ref for ref in changing if ref not in waiting)
    return memories | {ref: memories[ref].changed(pending_revision=None) for ref in gone}


def _visible_ids(tx: Transaction, payloads: Sequence[Payload]) -> set[str]:
    named = [payload["derived_from"] for payload in payloads]
    named += [marks["supersedes"] for payload in payloads if (marks := payload.get("proposes"))]
    refs = {Ref.parse(id_, "mem") for ids in named for id_ in ids}
    return {ref.public("mem") for ref in queries.memories.readable_memories(tx, refs)}
