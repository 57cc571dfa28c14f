"""Memories, writes and erasures in the shapes that mem0's clients expect."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from memory_api.erasure.schemas import ErasureView
from memory_api.interfaces.mem0.names import SCOPE_IDS, ids_of
from memory_api.memory.schemas import MemoryView, WriteResult
from memory_api.runs.conversations.schemas import ConversationResult

Reply = dict[str, Any]

IN_REVIEW = "It waits for the user or an admin to approve it, and is not in effect yet."
_NOTHING_NEW = (
    "Nothing was added: there is no new message of a user to keep. A message that was sent before "
    "under these ids stays known, even once it is deleted. To say it afresh, add it alone, with no "
    "id, run_id or timestamp."
)
_NOT_ALL = "Some messages were left out: they were sent before, or are off the record."
_IN_HISTORY = ("user_id", "metadata", "categories", "created_at", "updated_at")


def memory(view: MemoryView) -> Reply:
    """As there, `created_at` is the `timestamp` that the memory was added with."""
    return {
        "id": view.id,
        "memory": view.as_text(),
        "user_id": view.owner,
        **dict.fromkeys(SCOPE_IDS),
        **ids_of(view),
        "metadata": view.metadata,
        "categories": view.tags,
        "created_at": time(view.observed_at),
        "updated_at": time(view.updated_at),
        "expiration_date": view.expires_at and view.expires_at.date().isoformat(),
        "memory_type": view.kind,
        "status": view.status,
        "superseded_by": view.superseded_by,
    }


def added(result: ConversationResult, said: int) -> Reply:
    """`said` counts the messages of a user that were sent."""
    events = [
        {
            **memory(each.memory),
            "event": "NOOP" if each.outcome == "duplicate" else "ADD",
            "data": {"memory": each.memory.as_text()},
        }
        for each in _without_parts(result.results)
        if each.memory
    ]
    rejected = [each for each in result.results if each.outcome == "rejected"]
    notes = {
        _NOTHING_NEW: not (result.results or result.withdrawn),
        _NOT_ALL: events and len(events) + len(rejected) < said,
        "What the user asked to forget is withdrawn.": result.withdrawn,
        f"A result is pending. {IN_REVIEW}": any(e["status"] == "pending" for e in events),
        "The write policy rejected a part.": rejected,
    }
    return {
        "status": "SUCCEEDED",
        "message": " ".join(note for note, holds in notes.items() if holds) or "Added.",
        "results": [*events, *({"id": id_, "event": "DELETE"} for id_ in result.withdrawn)],
        "rejected": [each.model_dump(include={"reasons"}) for each in rejected],
    }


def _without_parts(results: Sequence[WriteResult]) -> Iterator[WriteResult]:
    """A message stands for its own sentences, as in a listing. Deleting it deletes them too."""
    whole = None
    for each in results:
        if (view := each.memory) and view.kind == "episode":
            whole = view if view.status == "active" else None
        elif view and whole and view.status == "active" and view.as_text() in whole.as_text():
            continue
        yield each


def history(revisions: Sequence[MemoryView]) -> list[Reply]:
    """`revisions` are oldest first."""
    texts = [None, *(view.as_text() for view in revisions)]
    return [
        {
            "id": f"{view.id}/{view.revision}",
            "memory_id": view.id,
            "event": "ADD" if view.revision == 1 else "UPDATE",
            "input": [],
            "old_memory": old,
            "new_memory": view.as_text(),
            **{name: memory(view)[name] for name in _IN_HISTORY},
        }
        for old, view in zip(texts, revisions, strict=False)
    ]


def deleted(erasure: ErasureView | None) -> Reply:
    said = "Deleted."
    if erasure is None:
        said = "No memory that this key can read matches."
    elif erasure.status == "withdrawn":
        said = "Withdrawn, until the user or an admin decides. A token erases only a model's notes."
    elif erasure.status in ("held", "in_progress"):
        said = "Hidden, and not yet destroyed."
    return {"message": said, "erasure": erasure and erasure.model_dump(mode="json")}


def time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")
