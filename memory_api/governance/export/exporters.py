"""Turn the rows of each exported table into lines of JSON."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from memory_api.core.ids import Prefix, Ref
from memory_api.governance.requests import reads
from memory_api.memory import views
from memory_api.runs import chats
from memory_api.runs.records import threads
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.base import Record, Sealed, SpaceRow
from memory_api.store.tables.governance import HeldCopy, RequestNote, UserRequest
from memory_api.store.tables.memories import CacheEntry, Memory, Revision
from memory_api.store.tables.owners import Owner
from memory_api.store.tables.runs import Action, Context, Run, RunRecord, Snapshot, Step
from memory_api.store.transaction import Transaction

Line = dict[str, Any]
# Each row that the caller may have, with its line, or with None if it does not open.
Lines = Iterator[tuple[SpaceRow, Line | None]]


@dataclass(frozen=True)
class Exporter:
    lines: Callable[[Transaction, Space, Sequence[Any]], Lines]
    part_of: type[Record] | None  # Its rows are hidden when this record is.
    batch: int = 20  # Rows held in memory at once.
    admins_only: bool = False


def _memories(tx: Transaction, space: Space, memories: Sequence[Memory]) -> Lines:
    found = queries.export.current_revisions(tx, space.id, memories)
    by_id = {memory.id: memory for memory in memories}
    shown = _viewed(tx, space, [Version(by_id[r.record_id], r) for r in found])
    by_person = {r.record_id for r in found if r.by_person and r.source == "model"}
    for memory in memories:
        line = shown.get((memory.ref.public("mem"), memory.revision))
        if line and memory.part_of:
            line["part_of"] = Ref(space.id, memory.part_of).public("mem")
        if line and memory.id in by_person:
            line["by_person"] = True
        yield memory, line


def _other_revisions(tx: Transaction, space: Space, revisions: Sequence[Revision]) -> Lines:
    by_id = {memory.id: memory for memory in queries.export.memories_of(tx, revisions)}
    others = [r for r in revisions if r.number != by_id[r.record_id].revision]
    shown = _viewed(tx, space, [Version(by_id[r.record_id], r) for r in others])
    return ((r, shown.get((r.ref.public("mem"), r.number))) for r in others)


def _viewed(tx: Transaction, space: Space, versions: list[Version]) -> dict[tuple[str, int], Line]:
    shown = views.views(tx, {space.id: space}, versions)
    return {(view.id, view.revision): view.model_dump(mode="json") for view in shown}


def _timezone(tx: Transaction, _: Space, owners: Sequence[Owner]) -> Lines:
    return ((row, {"name": tx.keys.names.reveal(row.timezone)}) for row in owners if row.timezone)


def _cache_entries(tx: Transaction, space: Space, entries: Sequence[CacheEntry]) -> Lines:
    return _copies(tx, entries, "cache")


def _contexts(tx: Transaction, space: Space, contexts: Sequence[Context]) -> Lines:
    """Only an admin gets a run's contexts, which show its state and tool results."""
    return _copies(tx, [c for c in contexts if tx.caller.is_admin or not c.run], "ctx")


def _copies(tx: Transaction, copies: Sequence[Any], prefix: Prefix) -> Lines:
    """Cache entries and contexts quote their sources, which a user must be able to read."""
    if not tx.caller.is_admin:
        allowed = queries.memories.with_readable_sources(tx, [copy.ref for copy in copies])
        copies = [copy for copy in copies if copy.ref in allowed]

    def line(copy: Any, payload: Any) -> Line:
        return {"id": copy.ref.public(prefix), **_times(copy), **payload}

    return _unsealed(tx, copies, line)


def _runs(tx: Transaction, space: Space, runs: Sequence[Run]) -> Lines:
    def line(run: Run, payload: Any) -> Line:
        outline = {"id": run.public_id, "status": run.status, **_times(run)}
        if not tx.caller.is_admin:
            # An admin has a LangGraph thread's messages among its records.
            chat = [*filter(None, map(chats.spoken, threads.unlogged(tx, run)))]
            return {**outline, "messages": chat} if chat else outline
        return {
            **outline,
            **payload,
            **run.model_dump(include={"revision", "budget", "score", "finished_at"}),
            "parent_id": run.parent.public("run") if run.parent else None,
            "made_by": tx.keys.names.reveal(run.maker),
            "readers": [tx.keys.names.reveal(name) for name in run.readers],
        }

    return _unsealed(tx, runs, line)


def _steps(tx: Transaction, space: Space, steps: Sequence[Step]) -> Lines:
    def line(step: Step, payload: Any) -> Line:
        shown = [m if tx.caller.is_admin else chats.spoken(m) for m in payload["messages"]]
        numbered = enumerate(shown, step.first_message)
        return {
            "run_id": step.ref.public("run"),
            "revision": step.revision,
            "created_at": step.created_at,
            "messages": [{"number": n, "message": message} for n, message in numbered if message],
            **({"patch": payload["patch"]} if tx.caller.is_admin else {}),
        }

    return _unsealed(tx, steps, line)


def _states(tx: Transaction, space: Space, snapshots: Sequence[Snapshot]) -> Lines:
    def line(snapshot: Snapshot, payload: Any) -> Line:
        return {"run_id": snapshot.ref.public("run"), "patches": snapshot.patch_count, **payload}

    return _unsealed(tx, snapshots, line)


def _actions(tx: Transaction, space: Space, actions: Sequence[Action]) -> Lines:
    def line(action: Action, payload: Any) -> Line:
        facts = action.model_dump(include={"status", "approved_at", "created_at", "updated_at"})
        return {"run_id": action.ref.public("run"), **facts, **payload}

    return _unsealed(tx, actions, line)


def _records(tx: Transaction, space: Space, records: Sequence[RunRecord]) -> Lines:
    def line(record: RunRecord, payload: Any) -> Line:
        facts = record.model_dump(include={"position", "created_at"})
        stored = {name: payload[name] for name in ("name", "value")}
        return {"run_id": record.ref.public("run"), **facts, **stored}

    return _unsealed(tx, records, line)


def _requests(tx: Transaction, space: Space, requests: Sequence[UserRequest]) -> Lines:
    for request, view in zip(requests, reads.views(tx, requests), strict=True):
        yield request, {**view.model_dump(exclude={"type", "content"}), "request_type": view.type}


def _request_notes(tx: Transaction, space: Space, notes: Sequence[RequestNote]) -> Lines:
    def line(note: RequestNote, said: Any) -> Line:
        texts = {name: said[name] for name in ("content", "reason") if name in said}
        return {"request_id": note.request_id, **texts}

    return _unsealed(tx, notes, line)


def _held_copies(tx: Transaction, space: Space, copies: Sequence[HeldCopy]) -> Lines:
    def line(copy: HeldCopy, payload: Any) -> Line:
        if copy.original_place.startswith("revisions/"):
            payload = {k: v for k, v in payload.items() if k not in ("label_names", "ledger_key")}
        return {"copy_of": copy.original_place, "retired_at": copy.retired_at, "payload": payload}

    return _unsealed(tx, copies, line)


def _unsealed(tx: Transaction, rows: Sequence[Sealed], line: Callable[[Any, Any], Line]) -> Lines:
    lines = {row.key_id: line(row, payload) for row, payload in unseal_intact(tx, rows)}
    return ((row, lines.get(row.key_id)) for row in rows)


def _times(record: Record) -> Line:
    return {"created_at": record.created_at, "expires_at": record.expires_at}


EXPORTERS: dict[str, Exporter] = {
    "timezone": Exporter(_timezone, None),
    "memory": Exporter(_memories, Memory, batch=200),
    "revision": Exporter(_other_revisions, Memory, batch=200),
    "cache_entry": Exporter(_cache_entries, CacheEntry),
    "run": Exporter(_runs, Run),
    "run_step": Exporter(_steps, Run),
    "run_state": Exporter(_states, Run, admins_only=True),
    "run_action": Exporter(_actions, Run, admins_only=True),
    "context": Exporter(_contexts, Context),
    "run_record": Exporter(_records, Run, admins_only=True),
    "request": Exporter(_requests, None),
    "request_note": Exporter(_request_notes, RequestNote),
    "held_copy": Exporter(_held_copies, None, admins_only=True),
}
