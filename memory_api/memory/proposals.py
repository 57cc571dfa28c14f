"""Work out all that approving a waiting revision would change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memory_api.core.ids import Ref
from memory_api.erasure.retry import use_case
from memory_api.memory import reads
from memory_api.memory.schemas import Marks, MemoryFields, MemoryView
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_COMPARED = (
    *("kind", "sensitivity", "readers", "purposes", "subjects", "tags", "metadata"),
    *("key", "namespace", "index"),
)


@dataclass(frozen=True)
class Proposal:
    before: MemoryView | None  # What is in use meanwhile. A new memory has none.
    fields: dict[str, tuple[Any, Any]]  # Old and new, of all that differs but its words.
    replaces: list[MemoryView]
    unlinks: bool
    purges_history: bool


@use_case
def of(services: Services, caller: Caller, waiting: Sequence[MemoryView]) -> dict[str, Proposal]:
    """By memory id. `waiting` are pending revisions, as a list of reviews gives them."""
    marks = {view.id: view.proposes or Marks() for view in waiting}
    named = {id_ for asked in marks.values() for id_ in asked.supersedes}
    now = reads.inspect(services, caller, named | {v.id for v in waiting if v.revision > 1})
    refs = {view.id: Ref.parse(view.id, "mem") for view in waiting}
    with services.transaction(caller) as tx:
        reach = queries.owners.in_reach(tx, {ref.space for ref in refs.values()})
        stored = queries.memories.waiting_versions(
            tx, [r for r in refs.values() if r.space in reach]
        )
    proposals = {}
    for view in waiting:
        before, asked, version = now.get(view.id), marks[view.id], stored.get(refs[view.id])
        before = before if before and before.status == "active" else None
        old = _settings(before, version.memory.asked_expiry if version and before else None)
        new = _settings(view, version.revision.asked_expiry if version else None)
        new["pinned"] = view.pinned if asked.pinned is None else asked.pinned
        proposals[view.id] = Proposal(
            before,
            {name: (old[name], value) for name, value in new.items() if old[name] != value},
            [now[id_] for id_ in asked.supersedes if id_ in now],
            asked.unlinks,
            bool(before and version and version.revision.purges_history),
        )
    return proposals


def _settings(view: MemoryView | None, expiry: datetime | None) -> dict[str, Any]:
    """Without a view, those of a write that names none."""
    source = view or MemoryFields()
    return {"expiry": expiry} | {name: getattr(source, name) for name in (*_COMPARED, "pinned")}
