"""File, complete and decline users' requests.

What concerns only the user's own data is granted at once. The rest waits for an admin.
"""

from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal
from uuid import UUID, uuid4

from memory_api.core.errors import Conflict, Forbidden, Invalid, NotFound
from memory_api.core.ids import Ref
from memory_api.core.validation import check_size
from memory_api.erasure import acceptance, completion, targets
from memory_api.erasure.acceptance import Check
from memory_api.erasure.destroy import discard
from memory_api.erasure.large_runs import apart_if_large
from memory_api.erasure.retry import use_case
from memory_api.governance import erasure_preview
from memory_api.governance.requests import changes, reads
from memory_api.governance.requests.schemas import NewRequest, RequestView
from memory_api.memory import review, revisions, save, screen, withdrawn, writes
from memory_api.memory.schemas import MemoryChange, ProvenanceIn
from memory_api.memory.screen import Screened
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.sealing import seal
from memory_api.store.services import Services
from memory_api.store.tables.governance import RequestNote, UserRequest
from memory_api.store.transaction import Transaction
from retention.cascade import Node


@use_case
def file(services: Services, caller: Caller, asked: NewRequest) -> RequestView:
    """One that an admin files for someone stays open, to be completed like any other."""
    own = _requester(caller, asked)
    if asked.type == "correction" and not (asked.content or "").strip():
        raise Invalid.field("content", "a correction needs the right text")
    check_size("content", asked.content or "", services.settings.max_content_bytes)
    ref = None if asked.memory_id is None else Ref.parse(asked.memory_id, "mem")

    def perform() -> RequestView:
        correction = None
        is_own = ref and ref.space == own.id and not caller.is_admin
        if asked.type == "correction" and asked.content and ref and is_own:
            correction = _screened_correction(services, caller, ref, asked.content)
        with services.transaction(caller, own) as tx:
            tx.lock([own.id], shared=[ref.space] if ref else [])
            if ref:
                tx.admit([ref.space] if caller.is_admin else [])
                _require_may_ask(tx, own, ref)
            if correction:
                _correct(tx, correction)
            is_done = bool(correction) or _grant_own_part(tx, own, asked, ref)
            request = UserRequest.new(
                space=own.id,
                id=uuid4(),
                tenant_id=tx.tenant.id,
                type=asked.type,
                status="completed" if is_done else "open",
                memory_space=ref.space if ref else None,
                memory_id=ref.id if ref else None,
                erasure_ids=completion.scheduled(tx),
                created_at=tx.now,
                due_at=tx.now + timedelta(days=services.settings.request_due_days),
                closed_at=tx.now if is_done else None,
            )
            if not is_done:
                revisions = changes.revisions_now(tx, ref) if ref else None
                note = {"content": asked.content, "revisions": revisions}
                request = request.changed(note_id=_add_note(tx, own, request, note))
            tx.add(request)
            ids = [str(request.id), *([ref.public("mem")] if ref else [])]
            tx.audit(f"request.{asked.type}", ids, completed=int(is_done))
            idempotency.save(tx, str(request.id))
            return reads.views(tx, [request])[0]

    return idempotency.once(services, caller, perform, reads.reread)


@use_case
def complete(
    services: Services,
    caller: Caller,
    request_id: UUID,
    wording: str | None,
    expected_revision: int | None = None,
    seen: str | None = None,
) -> RequestView:
    """The remedy and the closing are one transaction, so neither happens without the other."""
    caller.require_role("admin")

    def perform(check: Check | None = None) -> RequestView:
        correction = _correction(services, caller, request_id, wording)
        with services.transaction(caller) as tx:
            request = _locked(tx, request_id)
            refusal = changes.unseen(tx, request, expected_revision) if correction else None
            if refusal is None:
                if correction:
                    _correct(tx, correction)
                elif request.type == "erasure" and request.memory:
                    _erase_memory(tx, request.memory, check)
                elif request.type == "erasure":
                    _erase_person(tx, request.space, check)
                return _close(tx, request, "completed")
        raise refusal

    def perform_as_seen() -> RequestView:
        if seen is None:
            return perform()
        return erasure_preview.as_seen(
            seen, perform, lambda: preview(services, replace(caller, idempotency=None), request_id)
        )

    return idempotency.once(services, caller, perform_as_seen, reads.reread)


@use_case
@apart_if_large
def preview(services: Services, caller: Caller, request_id: UUID) -> erasure_preview.Preview:
    """What completing it would erase."""
    caller.require_role("admin")

    def target(tx: Transaction) -> targets.Target:
        request = _locked(tx, request_id)
        if request.type != "erasure":
            raise Conflict("Only a request for an erasure has a preview.", code="not_an_erasure")
        if request.memory is None:
            return targets.whole_owner(request.space, with_mentions=True)
        memory = queries.memories.live_memories(tx, [request.memory]).get(request.memory)
        return withdrawn.target_of(tx, memory) if memory else targets.Target("memory_ids")

    return erasure_preview.of_target(services, caller, target)


@use_case
def decline(
    services: Services, caller: Caller, request_id: UUID, reason: str | None = None
) -> RequestView:
    caller.require_role("admin")

    def perform() -> RequestView:
        with services.transaction(caller) as tx:
            request = _locked(tx, request_id)
            # First, since the requester's name may go with the note that the closing destroys.
            note_id = _add_reason(tx, request, reason) if reason and reason.strip() else None
            return _close(tx, request, "declined", note_id)

    return idempotency.once(services, caller, perform, reads.reread)


def _requester(caller: Caller, asked: NewRequest) -> Space:
    caller.require_role("admin", "user")
    if caller.is_admin and asked.owner is None:
        raise Forbidden("owner: an admin files a request for someone, so name them.")
    return caller.space_to_write(asked.owner or caller.grant.principal)


def _require_may_ask(tx: Transaction, own: Space, ref: Ref) -> None:
    """A user may ask about a memory that they can read, or that names them as a subject."""
    if queries.memories.readable_memories(tx, [ref]):
        return
    is_subject = any(
        (link.source_type, link.source_space) == ("owner", own.id)
        for link in queries.lineage.into(tx, [ref])
    )
    if not is_subject or queries.memories.is_gone(tx, ref):
        raise NotFound


def _grant_own_part(tx: Transaction, own: Space, asked: NewRequest, ref: Ref | None) -> bool:
    """Grant what concerns only the user's own data. True if nothing is left for an admin."""
    if tx.caller.is_admin or asked.type == "correction" or (ref and ref.space != own.id):
        return False
    if asked.type == "export":
        return True
    if ref:
        _erase_memory(tx, ref)
        return True
    _erase_person(tx, own.id)
    # Asks about anyone, not this user: the status must not show whether others keep notes on them.
    return not queries.requests.others_name_subjects(tx, own.id)


def _add_reason(tx: Transaction, request: UserRequest, reason: str) -> int:
    own = queries.owners.named(tx, [request.space]).get(request.space)
    if own is None or not queries.overview.with_live_records(tx, [own.id]):
        raise Conflict(
            "Nothing of the requester is kept any more, so neither can a reason be. Give none.",
            code="requester_gone",
        )
    if request.memory and not queries.memories.live_memories(tx, [request.memory]):
        request = request.changed(memory_id=None)  # Nothing can be linked to it any more.
    return _add_note(tx, own, request, {"content": None, "reason": reason})


def _add_note(tx: Transaction, own: Space, request: UserRequest, payload: dict[str, Any]) -> int:
    note = RequestNote.new(
        space=own.id,
        id=queries.owners.reserve_ids(tx, own)[0],
        tenant_id=tx.tenant.id,
        request_id=request.id,
        created_at=tx.now,
    )
    tx.add(seal(tx, note, payload))
    if request.memory:
        tx.add(
            queries.lineage.edge(tx, Node("memory", *request.memory), Node("request", *note.ref))
        )
    return note.id


def _correction(
    services: Services, caller: Caller, request_id: UUID, wording: str | None
) -> list[Screened] | None:
    with services.transaction(caller) as tx:
        request = _open(tx, request_id)
        if request.type != "correction" or request.memory is None:
            if wording is not None:
                raise Invalid.field("content", "is only for the correction of a named memory")
            return None
        content = wording or reads.notes_of(tx, [request]).get(request.id, {}).get("content")
        if not content or not queries.memories.live_memories(tx, [request.memory]):
            raise Conflict(
                "The memory, or the text of this request, has since been erased: decline it.",
                code="nothing_to_correct",
            )
    return _screened_correction(services, caller, request.memory, content)


def _open(tx: Transaction, request_id: UUID) -> UserRequest:
    request = reads.load(tx, request_id)
    if request.status != "open":
        raise Conflict(f"The request has been {request.status} already.", code="request_closed")
    return request


def _locked(tx: Transaction, request_id: UUID) -> UserRequest:
    request = reads.load(tx, request_id)
    involved = {request.space, request.memory_space or request.space}
    tx.admit(involved)
    tx.lock(involved)
    return _open(tx, request_id)


def _close(
    tx: Transaction,
    request: UserRequest,
    status: Literal["completed", "declined"],
    note_id: int | None = None,
) -> RequestView:
    if request.note_id:
        discard(tx, [Node("request", request.space, request.note_id)])
    closed = tx.update(
        request,
        status=status,
        closed_at=tx.now,
        note_id=note_id,
        erasure_ids=[*request.erasure_ids, *completion.scheduled(tx)],
    )
    tx.audit("request.complete" if status == "completed" else "request.decline", [str(request.id)])
    idempotency.save(tx, str(request.id))
    return reads.views(tx, [closed])[0]


def _screened_correction(
    services: Services, caller: Caller, ref: Ref, content: str
) -> list[Screened]:
    """Runs the write policy and the model, so call it outside a transaction."""
    with services.transaction(caller) as tx:
        _, memory = queries.memories.load(tx, ref)
    change = MemoryChange(
        expected_revision=memory.revision,
        content=content,
        value=None,  # Or what it said would stay, and pass for the user's words.
        provenance=ProvenanceIn(source="user"),
        purge_history=True,
    )
    draft = writes.amended(services, caller, ref.public("mem"), change)
    return list(screen.screen(services, caller, [draft]))


def _correct(tx: Transaction, correction: list[Screened]) -> None:
    (result,) = save.store(tx, correction)
    corrected = writes.kept(result)
    if corrected.status == "pending":
        # The caller is the one who would review it, and until then the old text would stay.
        review.approve_within(tx, corrected.id, corrected.revision)


def _erase_memory(tx: Transaction, ref: Ref, check: Check | None = None) -> None:
    """Does nothing if the memory has gone since the request named it."""
    tx.lock([ref.space])
    if memory := queries.memories.live_memories(tx, [ref]).get(ref):
        withdrawn.erase(tx, memory, check)


def _erase_person(tx: Transaction, space: UUID, check: Check | None = None) -> None:
    """Only when an admin asks does this also erase what others keep about them."""
    tx.admit([space])
    target = targets.whole_owner(space, with_mentions=tx.caller.is_admin)
    revisions.keep_waiting(tx, acceptance.accept(tx, target, check=check))
