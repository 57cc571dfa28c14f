"""The erasure use cases: ask for one, read one, and list them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from uuid import UUID

from memory_api.core.crypto.primitives import Signer
from memory_api.core.errors import Forbidden, NotFound, Unavailable
from memory_api.core.ids import Ref
from memory_api.core.paging import Page, PageRequest
from memory_api.erasure import acceptance, completion, plan, targets
from memory_api.erasure.kept_records.search import find_words
from memory_api.erasure.large_runs import leave_if_large
from memory_api.erasure.receipts import receipt
from memory_api.erasure.redaction import service as redaction
from memory_api.erasure.retry import use_case
from memory_api.erasure.schemas import ErasureCounts, ErasureRequest, ErasureView
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller
from memory_api.store.queries.erasures import ErasureFilter as ErasureFilter
from memory_api.store.services import Services
from memory_api.store.tables.erasure import Erasure
from memory_api.store.transaction import Transaction

_SEARCHING = ("mentions", "provenance_ref", "subject")  # Their callers cannot know what they find.


@use_case
def erase(
    services: Services,
    caller: Caller,
    request: ErasureRequest,
    if_revision_in: Collection[int] | None = None,
    then: Callable[[Transaction, Erasure], None] = lambda *_: None,
    check: acceptance.Check | None = None,
) -> ErasureView:
    """With `if_revision_in`, a memory named by its id is erased only at one of those revisions.

    `then` runs in the transaction that accepts the erasure.
    """
    signer = services.signing_keys.receipts
    if request.dry_run:
        with services.transaction(caller) as tx:
            target = targets.authorize(tx, request)
            planned = find_words(tx, target, plan.plan(tx, target)).planned
            leave_if_large(tx, planned.tasks)
            listed = _memory_ids(tx, planned) if target.kind in _SEARCHING else None
            tx.audit("erasure.plan", (), **planned.erasure.counts)
        shown = _view(signer, caller, redaction.predict(services, caller.tenant, planned))
        redacted = [ref.public("mem") for ref in planned.redacted]
        return shown.model_copy(update={"memory_ids": listed, "redacted_ids": redacted})

    def perform() -> ErasureView:
        with services.transaction(caller) as tx:
            target = targets.authorize(tx, request, if_revision_in)
            erasure = acceptance.accept(tx, target, caller.idempotency, check)
            then(tx, erasure)
            idempotency.save(tx, str(erasure.id))
        return _view(signer, caller, erasure)

    def replay(tx: Transaction, saved: str) -> ErasureView:
        earlier = _read(signer, tx, UUID(saved))
        if earlier.status == "in_progress":
            # The first request may still be at work, or have died: this one owes the same answer.
            completion.schedule(tx, earlier.id)
        return earlier

    accepted = idempotency.once(services, caller, perform, replay)
    try:
        return get(services, caller, accepted.id)
    except Unavailable:
        return accepted


@use_case
def get(services: Services, caller: Caller, erasure_id: UUID) -> ErasureView:
    signer = services.signing_keys.receipts
    with services.transaction(caller) as tx:
        return _read(signer, tx, erasure_id)


@use_case
def list_erasures(
    services: Services, caller: Caller, page: PageRequest, wanted: ErasureFilter
) -> Page[ErasureView]:
    """Newest first: the tenant's for an admin, and for a user those that they asked for."""
    caller.require_role("admin", "user")
    signer = services.signing_keys.receipts
    with services.transaction(caller) as tx:
        if not caller.is_admin:
            if wanted.space not in (None, plan.own_space(tx)):
                raise Forbidden("owner: a user may list only their own erasures.")
            wanted = replace(wanted, requester=plan.requester_hash(tx))
        shown, cursor = queries.erasures.page(tx, page, wanted)
    return Page(items=[_view(signer, caller, erasure) for erasure in shown], next_cursor=cursor)


def _memory_ids(tx: Transaction, planned: plan.Planned) -> list[str]:
    refs = [Ref(n.space, n.id) for n in planned.nodes if n.type in ("memory", "summary")]
    return [ref.public("mem") for ref in sorted(queries.memories.readable_memories(tx, refs))]


def _read(signer: Signer, tx: Transaction, erasure_id: UUID) -> ErasureView:
    erasure = queries.erasures.get(tx, erasure_id)
    if not erasure or not (tx.caller.is_admin or erasure.requester_hash == plan.requester_hash(tx)):
        raise NotFound
    if erasure.kind == "owner" and erasure.completed_at and not tx.caller.is_admin:
        queries.access.receipt_offered(tx, erasure.id)
    return _view(signer, tx.caller, erasure)


def _view(signer: Signer, caller: Caller, erasure: Erasure) -> ErasureView:
    counts = ErasureCounts(**(erasure.counts if caller.is_admin else erasure.requester_counts))
    runs = sorted(run for run, opens in erasure.read_by_runs.items() if opens or caller.is_admin)
    withdrawn = sorted(id_ for id_, read in erasure.withdrawn.items() if read or caller.is_admin)
    if erasure.status == "withdrawn":
        erasure = erasure.changed(completed_at=None)  # What it named is not erased: no receipt.
    return ErasureView(
        id=erasure.id,
        kind=erasure.kind,
        status=erasure.status,
        counts=counts,
        withdrawn=withdrawn,
        read_by_runs=runs if erasure.kind == "provenance_ref" else None,
        receipt=receipt(
            signer, erasure, counts.model_dump(exclude_unset=True), whole=caller.is_admin
        ),
        created_at=erasure.created_at,
        completed_at=erasure.completed_at,
    )
