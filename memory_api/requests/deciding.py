"""An admin completes or declines an open request."""

from typing import Literal
from uuid import UUID

from memory_api.database.transaction import Transaction
from memory_api.erasure import completion
from memory_api.erasure.disposal import discard
from memory_api.errors import Conflict, Invalid
from memory_api.idempotency import replays
from memory_api.identity.caller import Caller
from memory_api.memories import access
from memory_api.memories.drafts import Screened
from memory_api.requests import reading, remedies
from memory_api.requests.schemas import RequestView
from memory_api.requests.tables import UserRequest
from memory_api.steward import Steward
from retention.cascade import Node


def complete(
    steward: Steward, caller: Caller, request_id: UUID, wording: str | None
) -> RequestView:
    """The remedy and the closing are one transaction, so neither happens without the other."""
    caller.require_role("admin")

    def perform() -> RequestView:
        correction = _correction(steward, caller, request_id, wording)
        with steward.transaction(caller) as tx:
            request = _locked(tx, request_id)
            if correction:
                remedies.correct(tx, correction)
            elif request.type == "erasure" and request.memory:
                remedies.erase_memory(tx, request.memory)
            elif request.type == "erasure":
                remedies.erase_person(tx, request.space)
            shown = _close(tx, request, "completed")
        completion.finish_begun(steward, tx)
        return shown

    return replays.once(steward, caller, perform, reading.reread)


def decline(steward: Steward, caller: Caller, request_id: UUID) -> RequestView:
    caller.require_role("admin")

    def perform() -> RequestView:
        with steward.transaction(caller) as tx:
            return _close(tx, _locked(tx, request_id), "declined")

    return replays.once(steward, caller, perform, reading.reread)


def _correction(
    steward: Steward, caller: Caller, request_id: UUID, wording: str | None
) -> list[Screened] | None:
    with steward.transaction(caller) as tx:
        request = _open(tx, request_id)
        if request.type != "correction" or request.memory is None:
            if wording is not None:
                raise Invalid.field("content", "is only for the correction of a named memory")
            return None
        content = wording or reading.contents_of(tx, [request]).get(request.id)
        if not content or not access.live_memories(tx, [request.memory]):
            raise Conflict(
                "The memory, or the text of this request, has since been erased: decline it.",
                code="nothing_to_correct",
            )
    return remedies.screened_correction(steward, caller, request.memory, content)


def _open(tx: Transaction, request_id: UUID) -> UserRequest:
    request = reading.load(tx, request_id)
    if request.status != "open":
        raise Conflict(f"The request has been {request.status} already.", code="request_closed")
    return request


def _locked(tx: Transaction, request_id: UUID) -> UserRequest:
    request = reading.load(tx, request_id)
    involved = {request.space, request.memory_space or request.space}
    tx.admit(involved)
    tx.lock(involved)
    return _open(tx, request_id)


def _close(
    tx: Transaction, request: UserRequest, status: Literal["completed", "declined"]
) -> RequestView:
    if request.note_id:
        discard(tx, [Node("request", request.space, request.note_id)])
    closed = tx.update(
        request,
        status=status,
        closed_at=tx.now,
        note_id=None,
        erasure_ids=[*request.erasure_ids, *tx.erasures_begun],
    )
    tx.audit("request.complete" if status == "completed" else "request.decline", [str(request.id)])
    replays.save(tx, str(request.id))
    return reading.views(tx, [closed])[0]
