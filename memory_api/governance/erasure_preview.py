"""Show a person, in its own words, all that an erasure would take, and then take only that."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from pydantic import BaseModel, Field

from memory_api.core.errors import Conflict, Forbidden
from memory_api.core.ids import Ref
from memory_api.core.paging import PageRequest
from memory_api.erasure import plan, targets
from memory_api.erasure.acceptance import Check
from memory_api.erasure.kept_records.search import Found, find_words
from memory_api.erasure.large_runs import apart_if_large, leave_if_large
from memory_api.erasure.redaction import service as redaction
from memory_api.erasure.redaction.edits import Edit
from memory_api.erasure.retry import use_case
from memory_api.erasure.schemas import ErasureCounts, ErasureRequest, ErasureView
from memory_api.memory import views
from memory_api.memory.schemas import MemoryView
from memory_api.memory.withdrawn import erase_or_withdraw
from memory_api.runs import chats
from memory_api.runs.chats import Chat, ChatMessage
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.queries.listings import Listing
from memory_api.store.services import Services
from memory_api.store.tables.memories import Revision
from memory_api.store.tables.runs import Run, Step
from memory_api.store.transaction import Transaction

# Of a whole owner, whose records all go and may be very many.
_NEWEST_MEMORIES, _NEWEST_RUNS = 100, 10

_Result = TypeVar("_Result")


class RedactedMemory(BaseModel):
    id: str
    before: str
    after: str


class RedactedMessage(ChatMessage):
    run_id: str
    after: str


class Preview(BaseModel):
    """What the caller may not read is left out."""

    counts: ErasureCounts
    memories: list[MemoryView] = Field(description="Those that go, and revisions that go alone.")
    redacted_memories: list[RedactedMemory]
    chats: list[Chat] = Field(description="Those that go whole.")
    redacted_messages: list[RedactedMessage]
    has_more: bool = Field(description="Of a whole owner's own records, older ones are left out.")
    seen: str = Field(description="Send it with the erasure, to erase no more than this.")


class Changed(Conflict):
    def __init__(self) -> None:
        super().__init__("What would go has changed since the preview.", code="preview_changed")


@use_case
@apart_if_large
def preview(services: Services, caller: Caller, request: ErasureRequest) -> Preview:
    return of_target(services, caller, partial(targets.authorize, request=request))


@use_case
def of_memory(services: Services, caller: Caller, memory_id: str) -> Preview:
    """Also the most that a correction's purge can take, whatever the new text."""
    return preview(services, caller, ErasureRequest(memory_ids=[memory_id]))


def of_target(
    services: Services, caller: Caller, authorized: Callable[[Transaction], targets.Target]
) -> Preview:
    if caller.grant.role == "agent" or caller.grant.in_model_hands:
        raise Forbidden("Only an admin or a user may see this, and no token. Use dry_run.")
    with services.transaction(caller) as tx:
        target = authorized(tx)
        found = find_words(tx, target, plan.plan(tx, target))
        leave_if_large(tx, found.planned.tasks)
        planned, state = found.planned, _state(tx, found)
        memories, redacted = _going(tx, found), _redacted(tx, found)
        runs = queries.runs.live_runs(tx, [Ref(*n[1:3]) for n in planned.nodes if n.type == "run"])
        own = [run for _, run in sorted(runs.items()) if _is_theirs(tx, caller, run)]
        queries.redactions.require_redacted(tx, [*(r.ref for r in own), *_searched(found)])
        tx.admit(run.space for run in own)
        going = [chat for run in own if (chat := chats.outline(tx, run)).opening]
        # Not part of `seen`, or an agent that keeps writing could put off its owner's erasure.
        newest, newest_chats, has_more = _newest(tx, target.whole_space)
        listed = [*memories, *newest]
        tx.audit("erasure.plan", (memory.id for memory in listed), **planned.erasure.counts)
    messages: list[RedactedMessage] = []

    def note(tx: Transaction, run: Run, edits: Sequence[Edit]) -> None:
        if _is_theirs(tx, caller, run):
            messages.extend(each for edit in edits for each in _messages(tx, run, edit))

    erasure = redaction.predict(services, caller.tenant, planned, note)
    words = [[(m.id, m.as_text()) for m in memories], redacted, going, messages]
    return Preview(
        counts=ErasureCounts(**(erasure.counts if caller.is_admin else erasure.requester_counts)),
        memories=listed,
        redacted_memories=redacted,
        chats=[*going, *newest_chats],
        redacted_messages=messages,
        has_more=has_more,
        seen=f"{state}.{caller.tenant.keys.digest('previewed words', words).hex()[:32]}",
    )


@use_case
@apart_if_large
def erase_as_seen(
    services: Services, caller: Caller, request: ErasureRequest, seen: str
) -> ErasureView:
    return as_seen(
        seen,
        lambda check: erase_or_withdraw(services, caller, request, check=check),
        lambda: preview(services, replace(caller, idempotency=None), request),
    )


def as_seen(
    seen: str, erase: Callable[[Check], _Result], look_again: Callable[[], Preview]
) -> _Result:
    """`seen` has two digests. That of the rows is checked under the erasure's own locks.

    Rows also change in ways that the preview does not show, and then that of its words decides.
    """

    def check(state: str, tx: Transaction, found: Found) -> None:
        if _state(tx, found) != state:
            raise Changed

    state, _, words = seen.partition(".")
    try:
        return erase(partial(check, state))
    except Changed:
        state, _, fresh_words = look_again().seen.partition(".")
        if fresh_words != words:
            raise
    return erase(partial(check, state))


def _state(tx: Transaction, found: Found) -> str:
    nodes = sorted(n for n in found.planned.nodes if n.type not in ("cache", "context"))
    refs = [Ref(node.space, node.id) for node in nodes]
    with queries.memories.including_unreadable(tx):
        revisions = queries.memories.unexpired_revisions(tx, refs)
    runs = queries.runs.live_runs(tx, [*refs, *_searched(found)]).values()
    rows: list[Any] = [
        sorted(row.key_id for row in [*revisions, *(edit.row for edit in found.changes.edits)]),
        sorted((run.ref, run.message_count, run.record_count) for run in runs),
    ]
    return tx.keys.digest("previewed rows", nodes, rows).hex()[:32]


def _searched(found: Found) -> list[Ref]:
    return [task.ref for task in found.planned.tasks]


def _going(tx: Transaction, found: Found) -> list[MemoryView]:
    nodes = sorted(n for n in found.planned.nodes if n.type in ("memory", "summary", "revision"))
    reach = queries.owners.in_reach(tx, {node.space for node in nodes})
    refs = [Ref(node.space, node.id) for node in nodes if node.space in reach]
    current = queries.memories.current_versions(tx, refs)
    versions = [
        queries.memories.version(tx, now.memory, node.revision) if node.revision else now
        for node in nodes
        if (now := current.get(Ref(node.space, node.id)))
    ]
    return views.views(tx, reach, [version for version in versions if version])


def _newest(tx: Transaction, space: UUID | None) -> tuple[list[MemoryView], list[Chat], bool]:
    """With whether there are older ones."""
    if space is None or not (reach := queries.owners.in_reach(tx, {space})):
        return [], [], False
    found = [
        version
        for listing in (Listing(), Listing(status="pending"))
        for version in queries.listings.memories(tx, listing, [space], (), _NEWEST_MEMORIES + 1)
    ]
    found.sort(key=lambda version: -version.memory.id)
    runs = queries.runs.of_owner(tx, PageRequest(_NEWEST_RUNS), space)
    outlines = (chats.outline(tx, r) for r in runs[:_NEWEST_RUNS] if _is_theirs(tx, tx.caller, r))
    return (
        views.views(tx, reach, found[:_NEWEST_MEMORIES]),
        [chat for chat in outlines if chat.opening],
        len(found) > _NEWEST_MEMORIES or len(runs) > _NEWEST_RUNS,
    )


def _redacted(tx: Transaction, found: Found) -> list[RedactedMemory]:
    """Of each memory, the current revision."""
    readable = queries.memories.readable_memories(tx, found.planned.redacted)
    return [
        RedactedMemory(
            id=row.ref.public("mem"),
            before=edit.payload["fields"]["content"],
            after=edit.redacted()["content"],
        )
        for edit in sorted(found.changes.edits, key=lambda edit: edit.row.ref)
        if isinstance(row := edit.row, Revision) and row.ref in readable
        if row.number == readable[row.ref].revision
    ]


def _is_theirs(tx: Transaction, caller: Caller, run: Run) -> bool:
    return caller.is_admin or run.space == tx.keys.space_id(caller.grant.principal)


def _messages(tx: Transaction, run: Run, edit: Edit) -> list[RedactedMessage]:
    if not isinstance(step := edit.row, Step):
        return []
    pairs = zip(edit.payload["messages"], edit.redacted(tx)["messages"], strict=True)
    return [
        RedactedMessage(**vars(said), run_id=run.public_id, after=left["content"])
        for number, (before, after) in enumerate(pairs, step.first_message)
        if (said := chats.as_said(number, before, step.created_at))
        if (left := chats.spoken(after)) and left["content"] != said.content
    ]
