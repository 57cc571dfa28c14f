"""Finish an accepted erasure, in small transactions that can each be repeated after a crash."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from memory_api.core.errors import Unavailable
from memory_api.erasure import access
from memory_api.erasure.destroy import destroy
from memory_api.erasure.kept_records import replies
from memory_api.erasure.kept_records.embedding import embed_again
from memory_api.erasure.redaction import service as redaction
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.erasure import Erasure
from memory_api.store.transaction import Transaction

# A larger erasure is answered as soon as it is hidden, and finished in the background.
FINISHED_BEFORE_REPLY = 1000


@dataclass(frozen=True)
class _Finish:
    tenant: Tenant
    erasure_id: UUID

    def __call__(self, services: Services) -> None:
        finish_or_hand_over(services, self.tenant, self.erasure_id)


def schedule(tx: Transaction, erasure_id: UUID) -> None:
    """Have the erasure finished as soon as this transaction has committed."""
    tx.follow_ups.append(_Finish(tx.tenant, erasure_id))


def scheduled(tx: Transaction) -> list[UUID]:
    """The erasures that this transaction has begun so far."""
    return [step.erasure_id for step in tx.follow_ups if isinstance(step, _Finish)]


def postpone(tx: Transaction) -> None:
    """Leave those erasures hidden but unfinished. The caller finishes them, or else the sweep."""
    tx.follow_ups = [step for step in tx.follow_ups if not isinstance(step, _Finish)]


def finish_or_hand_over(services: Services, tenant: Tenant, erasure_id: UUID) -> None:
    """Finish a small erasure before the reply, and wake the worker for a large one."""
    # The request has taken effect, so it must not be reported as failed.
    with suppress(Unavailable):
        # Whatever its size: the reply says that nothing of it can be seen any more.
        redaction.redact(services, tenant, erasure_id)
        with services.transaction(Caller.service(tenant)) as tx:
            counts = queries.erasures.load(tx, erasure_id).counts
        if sum(counts.values()) - counts["embeddings"] < FINISHED_BEFORE_REPLY:
            _destroy_all(services, tenant, erasure_id)
            return
    services.work_waits.set()


def finish_all(services: Services, tenant: Tenant) -> int:
    """Returns how many erasures were completed."""
    with services.transaction(Caller.service(tenant)) as tx:
        unfinished = queries.erasures.unfinished(tx)
    return sum(finish(services, tenant, erasure.id).status == "completed" for erasure in unfinished)


def finish(services: Services, tenant: Tenant, erasure_id: UUID) -> Erasure:
    """Do all that no hold defers. Any number of processes may do so at once."""
    redaction.redact(services, tenant, erasure_id)
    return _destroy_all(services, tenant, erasure_id)


def _destroy_all(services: Services, tenant: Tenant, erasure_id: UUID) -> Erasure:
    replies.redact(services, tenant, erasure_id)
    embed_again(services, tenant, erasure_id)
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        spaces = queries.erasures.spaces_with_work(tx, erasure_id)
    for space in spaces:
        more = True
        while more:
            with services.transaction(service) as tx:
                more = _destroy_batch(tx, erasure_id, space)
    with services.transaction(service) as tx:
        return _update_status(tx, erasure_id)


def _destroy_batch(tx: Transaction, erasure_id: UUID, space: UUID) -> bool:
    """Whether there may be more to do in this space."""
    tx.lock([space])
    queries.events.under_cutoffs(tx, space)
    if queries.holds.is_held(tx, space):
        return False
    if nodes := queries.erasures.next_targets(tx, erasure_id, space):
        return destroy(tx, space, nodes)
    if redaction.drop_originals(tx, erasure_id, space):
        return True
    if nodes := queries.erasures.next_under_cutoff(tx, erasure_id, space):
        queries.origins.block(tx, nodes)
        return destroy(tx, space, nodes)
    access.unname(tx, erasure_id, space)
    queries.erasures.delete_cutoff(tx, erasure_id, space)
    return False


def _update_status(tx: Transaction, erasure_id: UUID) -> Erasure:
    erasure = queries.erasures.load(tx, erasure_id, for_update=True)
    if erasure.completed_at:
        return erasure
    remaining = queries.erasures.spaces_with_work(tx, erasure_id)
    if erasure.status == "withdrawn":
        return erasure if remaining else tx.update(erasure, completed_at=tx.now)
    if remaining:
        held = any(queries.holds.is_held(tx, space) for space in remaining)
        if held:
            redaction.note(tx, erasure_id, {"was_held": 1})
        return tx.update(erasure, status="held" if held else "in_progress")
    tx.audit("erasure.complete", [str(erasure_id)], **erasure.counts)
    return tx.update(erasure, status="completed", completed_at=tx.now)
