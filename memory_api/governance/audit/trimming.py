"""Delete the audit entries that have outlived MEMSTEWARD_AUDIT_RETENTION_DAYS, oldest first.

Each is verified before it goes, and trimming stops at the first fault, so it hides none.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from memory_api.core.ids import stem_of_ids
from memory_api.core.settings import Settings
from memory_api.governance.audit import chain
from memory_api.governance.audit.checkpoints import Checkpoints
from memory_api.governance.audit.trim_state import Trimmed
from memory_api.governance.audit.verification import GAP, Span, uncovered
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.transaction import Transaction

log = logging.getLogger(__name__)

_CLOCK = "audit.clock"
_HOUR, _WEEK = timedelta(hours=1), timedelta(days=7)


class Period:
    def __init__(self, settings: Settings) -> None:
        self.length = timedelta(days=settings.audit_retention_days)
        # Entries gather for this long, since each trim adds an entry of its own.
        self.slack = min(self.length / 100, _HOUR)
        # How long a clock that has leapt must keep its new time before it is believed.
        self.probation = min(max(self.length / 100, _HOUR), _WEEK)

    def due_before(self, now: datetime) -> datetime | None:
        return now - self.length - self.slack if self.length else None


def trim(services: Services, tenant: Tenant) -> Iterator[int]:
    """Yields how many entries went, after each batch."""
    period, service = Period(services.settings), Caller.service(tenant)
    with services.transaction(service) as tx:
        due_before = period.due_before(tx.now)
        if not due_before or not queries.audit_trim.any_due(tx, due_before):
            return
        before = _believed_time(tx, period) - period.length
        trimmed, releases = Trimmed.read(tx), queries.audit_trim.count_releases(tx)
        first = queries.audit_trim.between(tx, trimmed.through, 2**63 - 1, 1)
    if trimmed.kept and trimmed.releases != releases:
        yield from _trim_released(services, service, before, releases)
    if first and before - period.slack <= first[0].at <= tx.now + period.probation:
        return
    while True:
        try:
            chain.extend(services, tenant)
        except chain.CheckpointLost:
            return
        signed = Checkpoints(services).read(tenant.id)
        with services.transaction(service) as tx:
            # The head stays, since a lost checkpoint is noticed by it.
            limits = (signed.sequence - 1 if signed else 0, services.settings.sweep_batch_size)
            removed = _trim_batch(tx, before, period, *limits)
        if removed is None:
            return
        yield removed


def _believed_time(tx: Transaction, period: Period) -> datetime:
    """The time, unless the log shows that the clock may have leapt: then a time before the leap.

    A long silence looks the same, so an idle tenant is given an entry to go by.
    """
    now = min(tx.now, queries.audit_trim.database_time(tx) + period.probation)
    witness = queries.audit_trim.last_written_by(tx, now - period.probation)
    if not witness or now - witness.at <= 2 * period.probation:
        return now
    latest = queries.audit_trim.last_written_by(tx, tx.now)
    if latest and latest.id == witness.id:
        tx.audit(_CLOCK)
    return witness.at


def _trim_batch(
    tx: Transaction, before: datetime, period: Period, last: int, size: int
) -> int | None:
    """None if it got no further."""
    queries.audit.lock(tx, "trim")
    start = trimmed = Trimmed.read(tx)
    if not trimmed.kept:
        trimmed = start = replace(trimmed, releases=queries.audit_trim.count_releases(tx))
    held, gone = _Held(tx), []
    for entry in queries.audit_trim.between(tx, trimmed.through, last, size):
        # One that was written while the clock was far ahead must not hold up all later ones.
        is_misdated = entry.at > tx.now + period.probation
        if entry.at >= before and not is_misdated:
            break
        if not _is_next(tx, trimmed, entry):
            log.error(
                "The audit log of tenant %s is not trimmed: see `audit verify`.", tx.tenant.id
            )
            break
        trimmed = trimmed.past(entry)
        if is_misdated or held.concerns(entry):
            trimmed = trimmed.keeping(tx.keys, entry)
        else:
            gone.append(entry)
    if trimmed == start:
        return None
    queries.audit_trim.delete(tx, gone)
    trimmed.write(tx, len(gone))
    return len(gone)


def _trim_released(
    services: Services, service: Caller, before: datetime, releases: int
) -> Iterator[int]:
    """Go through the kept entries again. One that has vanished stays in the count, as a fault."""
    after, size, is_done = 0, services.settings.sweep_batch_size, False
    while not is_done:
        with services.transaction(service) as tx:
            queries.audit.lock(tx, "trim")
            trimmed, held = Trimmed.read(tx), _Held(tx)
            entries = queries.audit_trim.between(tx, after, trimmed.through, size)
            free = [e for e in entries if _is_genuine(tx, e) and not held.concerns(e)]
            gone = [entry for entry in free if entry.at < before]
            for entry in gone:
                trimmed = trimmed.keeping(tx.keys, entry, -1)
            is_done = len(entries) < size
            if gone or is_done:
                queries.audit_trim.delete(tx, gone)
                (replace(trimmed, releases=releases) if is_done else trimmed).write(tx, len(gone))
        chain.extend(services, service.tenant)
        after = max((entry.sequence or 0 for entry in entries), default=after)
        yield len(gone)


def _is_genuine(tx: Transaction, entry: AuditEntry) -> bool:
    return entry.is_unedited(tx.keys) and entry.is_in_place(tx.keys)


def _is_next(tx: Transaction, trimmed: Trimmed, entry: AuditEntry) -> bool:
    assert entry.sequence
    if not _is_genuine(tx, entry) or entry.sequence <= trimmed.through:
        return False
    if entry.sequence == trimmed.through + 1:
        return trimmed.is_followed_by(entry)
    gaps = [
        Span(gap.counts["first"], gap.counts["last"])
        for gap in queries.audit_trim.newest_of(tx, GAP)
        if _is_genuine(tx, gap)
    ]
    return not any(uncovered(Span(trimmed.through + 1, entry.sequence - 1), gaps))


class _Held:
    """The entries that `GET /v1/audit?owner=` gives for an owner who is under a hold."""

    def __init__(self, tx: Transaction) -> None:
        spaces = queries.holds.held_spaces(tx)
        self._ids = set(map(str, queries.audit_trim.ids_of_owners(tx, spaces)))
        self._stems = set(map(stem_of_ids, spaces))
        self._stem_length = max(map(len, self._stems), default=0)

    def concerns(self, entry: AuditEntry) -> bool:
        return any(
            id_ in self._ids or id_[id_.find("_") :][: self._stem_length] in self._stems
            for id_ in entry.record_ids
        )
