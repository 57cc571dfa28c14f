"""Check that no audit entry was edited, removed, reordered or inserted, and say where one was."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_api.erasure.retry import use_case
from memory_api.governance.audit import chain
from memory_api.governance.audit.checkpoints import Checkpoint, Checkpoints
from memory_api.governance.audit.trim_state import Trimmed
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.audit import AuditEntry

GAP = "audit.gap"
NEW_CHECKPOINT = "audit.new_checkpoint"


class Span(NamedTuple):
    first: int
    last: int

    def __str__(self) -> str:
        if self.first == self.last:
            return f"entry {self.first} is"
        return f"entries {self.first} to {self.last} are"


@dataclass
class Report:
    tenant_id: UUID
    name: str | None  # None if the database no longer has the tenant.
    entries: int = 0
    head: Checkpoint = field(default_factory=Checkpoint)
    altered: list[str] = field(default_factory=list)
    missing: list[Span] = field(default_factory=list)
    lost_checkpoint: bool = False
    acknowledged: list[str] = field(default_factory=list)
    trimmed: Trimmed = field(default_factory=Trimmed)

    @property
    def trim_note(self) -> str | None:
        through, kept = self.trimmed.through, self.trimmed.kept
        exception = f", except {kept} that had to be kept" if kept else ""
        return f"{Span(1, through)} trimmed for age{exception}" if through else None

    @property
    def faults(self) -> list[str]:
        return [
            *self.altered,
            *(f"{span} missing" for span in self.missing),
            *(["its checkpoint is missing or not genuine"] if self.lost_checkpoint else []),
        ]


def verify_all(services: Services) -> list[Report]:
    tenants = services.all_tenants()
    return [
        *(verify(services, tenant) for tenant in tenants),
        *(_of_absent(*absent) for absent in absent_tenants(services).items()),
    ]


def verify(services: Services, tenant: Tenant) -> Report:
    while True:
        report = _verify_once(services, tenant)
        if report.faults and tenant.id not in services.tenant_ids():
            # Deleted meanwhile, which `absent_tenants` judges.
            return Report(tenant.id, tenant.name)
        # A trim meanwhile may have taken entries that the walk expected.
        if not report.faults or report.trimmed == _trimmed(services, tenant):
            return report


def _trimmed(services: Services, tenant: Tenant) -> Trimmed:
    with services.transaction(Caller.service(tenant)) as tx:
        return Trimmed.read(tx)


def _verify_once(services: Services, tenant: Tenant) -> Report:
    report = Report(tenant.id, tenant.name, trimmed=_trimmed(services, tenant))
    try:
        forged = chain.extend(services, tenant)
    except chain.CheckpointLost:
        forged, report.lost_checkpoint = [], True
    report.altered += [f"the unchained entry {e.id} was edited or inserted" for e in forged]
    # Read before the entries: a server may chain more meanwhile, but never fewer.
    report.head = Checkpoints(services).read(tenant.id) or Checkpoint()
    walk = _Walk(tenant, report)
    for entry in _chained(services, tenant):
        walk.check(entry)
    walk.finish()
    return report


@use_case
def verify_own(services: Services, caller: Caller) -> Report:
    caller.require_role("admin")
    report = verify(services, caller.tenant)
    with services.transaction(caller) as tx:
        tx.audit("audit.verify", entries=report.entries, faults=len(report.faults))
    return report


def absent_tenants(services: Services) -> dict[UUID, Checkpoint]:
    """Those that have a checkpoint but no row, and that the service did not delete."""
    checkpoints = Checkpoints(services)
    with checkpoints.locked():
        signed = checkpoints.of_all_tenants()
        present = set(services.tenant_ids())
    return {id_: c for id_, c in signed.items() if id_ not in present and c.absence != "deleted"}


class _Walk:
    def __init__(self, tenant: Tenant, report: Report) -> None:
        self._keys = tenant.keys
        self._report = report
        self._sequence = report.trimmed.through
        self._link: bytes | None = None if self._sequence else b""
        self._kept = Trimmed()
        self._holes: list[Span] = []
        self._gaps: list[Span] = []

    def check(self, entry: AuditEntry) -> None:
        assert entry.sequence is not None
        report, name = self._report, f"entry {entry.sequence} ({entry.id})"
        report.entries += 1
        is_unedited, is_in_place = entry.is_unedited(self._keys), entry.is_in_place(self._keys)
        trimmed = report.trimmed
        is_kept = entry.sequence <= trimmed.through
        if not is_unedited:
            report.altered.append(f"{name} was edited or inserted")
        elif not is_in_place or (entry.sequence == self._sequence and not is_kept):
            report.altered.append(f"{name} was moved")
        elif entry.action in (GAP, NEW_CHECKPOINT):
            self._note(entry)
        if is_kept:
            if is_in_place:
                self._kept = self._kept.keeping(self._keys, entry)
            return
        if not is_in_place:
            if entry.sequence == self._sequence + 1:
                self._sequence, self._link = entry.sequence, None
            return
        if entry.sequence > self._sequence + 1:
            self._holes.append(Span(self._sequence + 1, entry.sequence - 1))
        elif entry.sequence > self._sequence and not self._is_followed_by(entry):
            report.altered.append(f"{name} does not follow the entry before it")
        if entry.sequence == report.head.sequence and entry.link != report.head.link:
            report.altered.append(f"{name} is not the one that the checkpoint names")
        self._sequence, self._link = entry.sequence, entry.link

    def _is_followed_by(self, entry: AuditEntry) -> bool:
        if self._sequence and self._sequence == self._report.trimmed.through:
            return self._report.trimmed.is_followed_by(entry)
        return self._link in (None, entry.previous)

    def finish(self) -> None:
        trimmed, found = self._report.trimmed, self._kept
        if (found.kept, found.kept_check) != (trimmed.kept, trimmed.kept_check):
            self._report.altered.append(
                f"the {found.kept} entries up to entry {trimmed.through} are not the "
                f"{trimmed.kept} that trimming kept"
            )
        if self._sequence < self._report.head.sequence:
            self._holes.append(Span(self._sequence + 1, self._report.head.sequence))
        for hole in self._holes:
            self._report.missing += uncovered(hole, self._gaps)

    def _note(self, entry: AuditEntry) -> None:
        if entry.action == GAP:
            self._gaps.append(gap := Span(entry.counts["first"], entry.counts["last"]))
            what, occasion = f"{gap} missing", "after a restore"
        else:
            what = f"the checkpoint was lost, with any entries after {entry.counts['after']}"
            occasion = "after a restore or a ledger reset"
        cause = occasion if entry.counts["restore"] else "by an operator"
        self._report.acknowledged.append(f"{what} (acknowledged {cause}, {_time(entry.at)})")


def uncovered(hole: Span, gaps: list[Span]) -> Iterator[Span]:
    first = hole.first
    for gap in sorted(gaps):
        if gap.first <= hole.last and gap.last >= first:
            if gap.first > first:
                yield Span(first, gap.first - 1)
            first = gap.last + 1
    if first <= hole.last:
        yield Span(first, hole.last)


def _chained(services: Services, tenant: Tenant) -> Iterator[AuditEntry]:
    last = None
    while True:
        with services.transaction(Caller.service(tenant)) as tx:
            entries = queries.audit.chained(tx, last, chain.BATCH)
        yield from entries
        if len(entries) < chain.BATCH:
            return
        last = entries[-1]


def _of_absent(tenant_id: UUID, signed: Checkpoint) -> Report:
    report, everything = Report(tenant_id, None, head=signed), Span(1, max(signed.sequence, 1))
    if signed.absence:
        report.acknowledged.append(f"{everything} missing, with the tenant (acknowledged)")
    else:
        report.missing.append(everything)
    return report


def _time(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
