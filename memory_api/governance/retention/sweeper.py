"""The sweeper: expire, destroy and archive what has fallen due, in one pass over all tenants.

Each batch is chosen and dealt with under its space's lock, in one transaction, so any number of
processes may sweep at once. A pass only moves forward through the rows, so it always ends.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from memory_api.core.errors import NotFound, Unavailable
from memory_api.core.logs import log_failure
from memory_api.db.pool import Contended
from memory_api.erasure import completion, destroy, expiry
from memory_api.erasure.redaction import late_writes
from memory_api.governance.audit import trimming
from memory_api.governance.events import prune_events
from memory_api.governance.retention import recompute
from memory_api.memory import withdrawn
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.maintenance import due_tenants
from memory_api.store.queries.batches import RowSet
from memory_api.store.services import Services
from memory_api.store.tables.base import SpaceRow
from memory_api.store.tables.erasure import Guard
from memory_api.store.tables.governance import HeldCopy
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction

_DEADLOCK_RETRIES = 3


class Step(NamedTuple):
    """`act` gets due rows of one space, under its lock, and must leave them no longer due."""

    due: RowSet[Any]
    act: Callable[[Transaction, Sequence[Any]], Counter[str]]


def _destroy(tx: Transaction, rows: Sequence[SpaceRow]) -> Counter[str]:
    nodes = [expiry.node_of(row) for row in rows]
    if not destroy.destroy(tx, rows[0].space, nodes):
        return Counter()
    counts = expiry.counted(nodes)
    tx.audit("retention.destroy", expiry.public_ids(nodes), **counts)
    return counts


def _clear_copies(tx: Transaction, copies: Sequence[HeldCopy]) -> Counter[str]:
    if not destroy.destroy_held_copies(tx, copies[0].space, copies):
        return Counter()
    tx.audit("retention.destroy", held_copies=len(copies))
    return Counter(held_copies=len(copies))


def _clear_guards(tx: Transaction, guards: Sequence[Guard]) -> Counter[str]:
    if not (guards := late_writes.age(tx, guards)):
        return Counter()
    destroy.destroy_guards(tx, guards[0].space, guards)
    tx.audit("retention.tidy", (), guards=len(guards))
    return Counter(guards=len(guards))


def _archive(tx: Transaction, memories: Sequence[Memory]) -> Counter[str]:
    queries.index.archive(tx, memories)
    tx.audit("retention.archive", (m.ref.public("mem") for m in memories), archived=len(memories))
    return Counter(archived=len(memories))


_EXPIRY_STEPS = [
    Step(queries.retention.EXPIRED_WHILE_WITHDRAWN, withdrawn.erase_expired),
    *(Step(rows, recompute.expire) for rows in queries.retention.EXPIRED),
]
_STEPS = [
    Step(queries.retention.TO_ERASE, withdrawn.erase_overdue),
    *_EXPIRY_STEPS,
    *(Step(rows, _destroy) for rows in queries.retention.HIDDEN),
    Step(queries.retention.RELEASED_COPIES, _clear_copies),
    Step(queries.retention.DUE_GUARDS, _clear_guards),
    Step(queries.retention.TO_ARCHIVE, _archive),
]


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    failures: int = 0  # Each is logged, and tried again by the next pass.


def sweep(
    services: Services, stopping: Callable[[], bool] = lambda: False, *, only: UUID | None = None
) -> Report:
    """Tenants alternate, a batch each, so that one with a backlog delays no other."""
    report = Report()
    tenants = tenants_with_work(services, [only] if only else services.tenant_ids())
    queue = deque(_sweep_tenant(services, tenant, report) for tenant in tenants)
    while queue and not stopping():
        batches = queue.popleft()
        for _ in batches:
            queue.append(batches)
            break
    return report


def tenants_with_work(services: Services, among: list[UUID]) -> list[UUID]:
    events_kept = timedelta(days=services.settings.event_retention_days)
    now = services.clock()
    audit_before = trimming.Period(services.settings).due_before(now)
    return due_tenants.tenants_with_work(services.database, among, now, events_kept, audit_before)


def sweep_expired(services: Services, tenant: Tenant) -> None:
    """The part of a pass that puts what has expired in the ledger."""
    for _ in _TenantSweep(services, Caller.service(tenant), Report()).take(_EXPIRY_STEPS):
        pass


def _sweep_tenant(services: Services, tenant_id: UUID, report: Report) -> Iterator[None]:
    try:
        service = Caller.service(services.tenant(tenant_id))
        yield from _TenantSweep(services, service, report).batches()
    except NotFound:
        return  # A throwaway tenant has been deleted meanwhile.
    except Exception as error:
        report.failures += 1
        log_failure(f"The sweep of tenant {tenant_id}", error)


@dataclass
class _TenantSweep:
    services: Services
    service: Caller
    report: Report

    def batches(self) -> Iterator[None]:
        yield from self._finish_erasures()
        with self._contained("Applying the retention policy"):
            yield from recompute.resume(self.services, self.service.tenant)
        yield from self.take(_STEPS)
        for leftover in queries.retention.LEFTOVERS:
            while self._clear(leftover) == self.services.settings.sweep_batch_size:
                yield
        prune_events(self.services, self.service.tenant)
        with self._contained("Trimming the audit log"):
            for removed in trimming.trim(self.services, self.service.tenant):
                self.report.counts += Counter(audit_entries=removed)
                yield

    def take(self, steps: Iterable[Step]) -> Iterator[None]:
        for step in steps:
            with self.services.transaction(self.service) as tx:
                spaces = step.due.spaces(tx)
            for space in spaces:
                yield from self._sweep_space(step, space)

    @contextmanager
    def _contained(self, what: str) -> Iterator[None]:
        """A fault ends only this piece of work, unless the database or the ledger is away."""
        try:
            yield
        except Exception as error:
            if _is_general(error):
                raise
            self._failed(what, error)

    def _failed(self, what: str, error: Exception) -> None:
        self.report.failures += 1
        log_failure(f"{what} in tenant {self.service.tenant.id}", error)

    def _finish_erasures(self) -> Iterator[None]:
        with self.services.transaction(self.service) as tx:
            due = queries.retention.due_erasures(tx)
        for erasure in due:
            with self._contained(f"The erasure {erasure.id}"):
                finished = completion.finish(self.services, self.service.tenant, erasure.id)
                self.report.counts += Counter(erasures=int(finished.status == "completed"))
            yield

    def _sweep_space(self, step: Step, space: UUID) -> Iterator[None]:
        """A batch that fails is halved until the row at fault is alone, and then passed over."""
        largest = self.services.settings.sweep_batch_size
        after: queries.batches.Position = ()
        size, deadlocks = largest, 0
        while True:
            rows = []
            try:
                with self.services.transaction(self.service) as tx:
                    tx.lock([space])
                    rows = step.due.batch(tx, space, after, size)
                    counts = step.act(tx, rows) if rows else Counter()
                self.report.counts += counts
            except Exception as error:
                if isinstance(error, Contended) and deadlocks < _DEADLOCK_RETRIES:
                    deadlocks += 1
                    continue
                if _is_general(error):
                    raise
                if len(rows) > 1:
                    size = len(rows) // 2
                    continue
                self._failed(f"Sweeping {step.due.table.__table__.name} of space {space}", error)
            yield
            if len(rows) < size:
                return
            after, size, deadlocks = queries.batches.position(rows[-1]), min(size * 2, largest), 0

    def _clear(self, leftover: str) -> int:
        size = self.services.settings.sweep_batch_size
        with self.services.transaction(self.service) as tx:
            deleted = queries.retention.delete_leftovers(tx, leftover, size)
            if deleted:
                tx.audit("retention.tidy", (), **{leftover: deleted})
        self.report.counts += Counter({leftover: deleted})
        return deleted


def _is_general(error: Exception) -> bool:
    return isinstance(error, Unavailable | NotFound) and not isinstance(error, Contended)
