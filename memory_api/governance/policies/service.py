"""Read and replace a tenant's policies."""

from base64 import b64encode
from typing import Any

from memory_api.core.errors import NotFound, StaleRevision, Unavailable
from memory_api.core.logs import log_failure
from memory_api.core.paging import Page, PageRequest
from memory_api.erasure.retry import use_case
from memory_api.governance.policies import confirmation, documents, dry_runs
from memory_api.governance.policies.schemas import (
    PolicyKind,
    PolicyView,
    RetentionImpact,
    SavedPolicy,
    WriteImpact,
)
from memory_api.governance.retention import recompute, sweeper
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.governance import PolicyVersion
from memory_api.store.transaction import Transaction
from policies.rules import WritePolicy
from retention.schedule import Schedule


class PartlyApplied(Unavailable):
    """The policy is in force, but not yet for every stored record. The worker will finish that."""

    code = "policy_partly_applied"


@use_case
def get(services: Services, caller: Caller, kind: PolicyKind, version: int | None) -> PolicyView:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        row = queries.policies.get(tx, kind, version)
    if row:
        return _view(tx, row)
    if version:
        raise NotFound("The policy has no such version.")
    default = documents.checked(kind, {"shipped": "default"})
    return PolicyView(version=0, created_at=None, created_by=None, **default.document)


@use_case
def list_versions(
    services: Services, caller: Caller, kind: PolicyKind, page: PageRequest
) -> Page[PolicyView]:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        rows, cursor = queries.policies.page(tx, kind, page)
    return Page(items=[_view(tx, row) for row in rows], next_cursor=cursor)


@use_case
def replace(
    services: Services,
    caller: Caller,
    kind: PolicyKind,
    document: Any,
    expected_version: int | None = None,
    *,
    confirm: bool = False,
    may_archive: bool = True,
) -> SavedPolicy:
    """Returns once the policy holds for every later write and, for retention, every record."""
    caller.require_role("admin")
    policy = documents.checked(kind, document)
    warnings, impact = documents.warnings(policy), None
    if isinstance(policy, Schedule) and not (confirm and may_archive):
        impact = dry_runs.of_retention(services, Caller.service(caller.tenant), policy)
        warnings = impact.warnings = warnings + impact.warnings
    with services.transaction(caller) as tx:
        tx.lock_tenant()
        current = newest.version if (newest := queries.policies.get(tx, kind)) else 0
        if expected_version not in (None, current):
            raise StaleRevision(
                "expected_version: the policy has changed since.", current_version=current
            )
        if impact and isinstance(policy, Schedule) and not confirm:
            confirmation.require_harmless(policy, impact)
        if impact and impact.archive_at_once and not may_archive:
            raise confirmation.WouldArchive("This policy would archive memories at once.")
        row = PolicyVersion.new(
            tenant_id=tx.tenant.id,
            kind=kind,
            version=current + 1,
            created_at=tx.now,
            key_id=caller.key_chain[0] if caller.key_chain else None,
            applied_at=tx.now if kind == "write" else None,
        )
        row = row.changed(sealed_document=tx.keys.seal_setting(policy.document, row.place))
        queries.policies.put_in_force(tx, row)
        sealed = b64encode(row.sealed_document).decode()
        tx.write_to_ledger("policy", kind=kind, version=row.version, key=row.key_id, sealed=sealed)
        tx.audit("policy.change", [row.place], version=row.version, rules=len(policy.rules))
    if kind == "retention":
        _apply(services, caller, row.version)
    return SavedPolicy(**_view(tx, row).model_dump(), warnings=warnings)


@use_case
def dry_run(
    services: Services, caller: Caller, kind: PolicyKind, document: Any
) -> WriteImpact | RetentionImpact:
    caller.require_role("admin")
    policy, service = documents.checked(kind, document), Caller.service(caller.tenant)
    warnings = documents.warnings(policy)
    impact = (
        dry_runs.of_write(services, service, policy)
        if isinstance(policy, WritePolicy)
        else dry_runs.of_retention(services, service, policy)
    )
    with services.transaction(caller) as tx:
        tx.audit("policy.dry_run", [f"policy/{kind}"], examined=impact.examined)
    impact.warnings = warnings + impact.warnings
    return impact


def _apply(services: Services, caller: Caller, version: int) -> None:
    try:
        for _ in recompute.resume(services, caller.tenant):
            pass
        # A replay applies only the last policy, so what earlier ones hid must be in the ledger.
        sweeper.sweep_expired(services, caller.tenant)
    except Exception as error:
        log_failure(f"Applying the retention policy in tenant {caller.tenant.id}", error)
        raise PartlyApplied(version=version) from None
    finally:
        services.work_waits.set()


def _view(tx: Transaction, row: PolicyVersion) -> PolicyView:
    document = tx.keys.unseal_setting(row.sealed_document, row.place)
    return PolicyView(
        version=row.version, created_at=row.created_at, created_by=row.key_id, **document
    )
