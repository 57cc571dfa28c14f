"""Give new audit entries their places in the tenant's hash chain, and sign its head.

The chain always goes on from the checkpoint, even when the database has less. A number is thus
never used twice, and whatever went missing stays a hole that `verification` finds.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from uuid import UUID

from memory_api.core.logs import log_failure
from memory_api.governance.audit.checkpoints import Checkpoint, Checkpoints
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.maintenance import due_tenants
from memory_api.store.services import Services
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.transaction import Transaction

log = logging.getLogger(__name__)


_STOP_WAIT_SECONDS = 5


BATCH = 1000


class CheckpointLost(Exception):
    """Entries are chained, but no checkpoint says how many there should be."""


def extend(services: Services, tenant: Tenant) -> list[AuditEntry]:
    """Chain every entry that the service wrote. Returns those that it did not write as they are."""
    checkpoints = Checkpoints(services)
    forged: list[AuditEntry] = []
    last: AuditEntry | None = None
    while True:
        with checkpoints.locked():
            signed = checkpoints.read(tenant.id)
            with services.transaction(Caller.service(tenant)) as tx:
                # With a bucket, the outer lock ends unnoticed if the database restarts.
                queries.audit.lock(tx, "chain")
                head = head_beyond(tx, signed or Checkpoint())
                if signed is None and head.sequence:
                    raise CheckpointLost
                entries = queries.audit.unchained(tx, last, BATCH)
                if signed is None and entries:
                    # Before the first commit, so that a crash after it does not look like a loss.
                    checkpoints.write(tenant.id, head)
                genuine: list[AuditEntry] = []
                for entry in entries:
                    (genuine if entry.is_unedited(tx.keys) else forged).append(entry)
                head = _append(tx, head, genuine)
            if head.sequence and head != signed:
                checkpoints.write(tenant.id, head)
        if len(entries) < BATCH:
            return forged
        last = entries[-1]


def head_beyond(tx: Transaction, signed: Checkpoint) -> Checkpoint:
    """The chain's head, which is beyond the checkpoint after a crash between the two writes."""
    most = 2**63 - 1
    while entry := queries.audit.last_chained(tx, signed.sequence, most):
        assert entry.sequence
        if entry.link and entry.is_in_place(tx.keys):
            return Checkpoint(entry.sequence, entry.link)
        most = entry.sequence - 1
    return Checkpoint(signed.sequence, signed.link)


@contextmanager
def deleting_tenant(services: Services, tenant: Tenant) -> Iterator[None]:
    """Keep a tenant's deletion from looking like a lost log, wherever a crash falls."""
    checkpoints = Checkpoints(services)
    with checkpoints.locked():
        if signed := checkpoints.read(tenant.id):
            checkpoints.write(tenant.id, replace(signed, absence="deleted"))
        yield
        checkpoints.remove(tenant.id)


def _append(tx: Transaction, head: Checkpoint, entries: list[AuditEntry]) -> Checkpoint:
    if not entries:
        return head
    sequences = range(head.sequence + 1, head.sequence + 1 + len(entries))
    links = [head.link]
    for sequence, entry in zip(sequences, entries, strict=True):
        links.append(entry.link_at(tx.keys, sequence, links[-1]))
    queries.audit.chain(tx, entries, sequences, links)
    return Checkpoint(sequences[-1], links[-1])


class Passes:
    """Each pass visits the tenants that have new entries, so that idle ones cost next to nothing.

    Only a visit notices a checkpoint that is lost, or that a crash has left behind the chain. So
    the first pass visits every tenant, and each later one visits one idle tenant too, in turn.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._sound: dict[UUID, None] = {}  # In the order of their last visits.

    def run(self) -> None:
        # First, so that a restore under a running server is recorded while its gap is the end.
        self._services.catch_up(self._services)
        tenants = due_tenants.unchained_audit(self._services.database)
        idle = [id_ for id_ in self._sound if tenants.get(id_) is False]
        self._sound = dict.fromkeys(idle[1:])
        for tenant_id in tenants:
            if self._services.ledger.is_away:
                return  # That has been logged once, and the entries can wait.
            if tenant_id not in self._sound and self._visit(tenant_id):
                self._sound[tenant_id] = None

    def _visit(self, tenant_id: UUID) -> bool:
        try:
            is_sound = not extend(self._services, self._services.tenant(tenant_id))
        except CheckpointLost:
            is_sound = False
        except Exception as error:
            log_failure(f"Chaining the audit log of tenant {tenant_id}", error)
            return False
        if not is_sound:
            log.error("The audit log of tenant %s is at fault: see `audit verify`.", tenant_id)
        return is_sound


@contextmanager
def chaining(services: Services) -> Iterator[None]:
    """Chain at each interval and at the end, in its own thread so that no job can delay it."""
    stopping = threading.Event()

    def loop() -> None:
        is_last, passes = False, Passes(services)
        while not is_last:
            is_last = stopping.wait(services.settings.audit_interval_seconds)
            try:
                passes.run()
            except Exception as error:
                log_failure("Chaining the audit log", error)

    thread = threading.Thread(target=loop, name="audit", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_WAIT_SECONDS)
