"""Give every stored record the deadlines of the retention policy in force.

Each batch reads the policy afresh under its space's lock, so the work can be repeated after a
crash, and two changes that overlap both end at the later policy.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from memory_api.core.errors import Unavailable
from memory_api.db.pool import Contended
from memory_api.erasure import expiry
from memory_api.governance.retention.deadlines import RETAINED, Retained, every_space
from memory_api.memory import inheritance
from memory_api.store import queries, tags
from memory_api.store.caller import Caller, Space, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.base import SpaceRow
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction

_DEADLOCK_RETRIES = 5

_Remaining = list[tuple[Retained, queries.batches.Position]]


def resume(services: Services, tenant: Tenant) -> Iterator[None]:
    """Yields after each batch. A space that fails is reported once the others are done."""
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        unapplied = queries.policies.unapplied(tx)
    if not unapplied:
        return
    fault = None
    for space in every_space(services, service):
        try:
            yield from _recompute_space(services, service, space)
        except Exception as error:
            if isinstance(error, Unavailable) and not isinstance(error, Contended):
                raise
            fault = error
    if fault:
        raise fault
    with services.transaction(service) as tx:
        for version in unapplied:
            tx.update(version, applied_at=tx.now)


def _recompute_space(services: Services, service: Caller, space: Space) -> Iterator[None]:
    remaining: _Remaining = [(kind, ()) for kind in RETAINED]
    deadlocks = 0
    while remaining:
        try:
            with services.transaction(service) as tx:
                tx.lock([space.id])
                left = _recompute_batch(tx, space, remaining, services.settings.sweep_batch_size)
        except Contended:
            if (deadlocks := deadlocks + 1) > _DEADLOCK_RETRIES:
                raise
            continue
        remaining, deadlocks = left, 0
        yield


def _recompute_batch(tx: Transaction, space: Space, remaining: _Remaining, size: int) -> _Remaining:
    """Up to `size` rows, of as many kinds as fit. Returns where to go on."""
    for done, (kind, after) in enumerate(remaining):
        rows = kind.rows.batch(tx, space.id, after, size)
        _recompute(tx, space, kind, rows)
        if not (size := size - len(rows)):
            return [(kind, queries.batches.position(rows[-1])), *remaining[done + 1 :]]
    return []


def expire(tx: Transaction, rows: Sequence[SpaceRow]) -> Counter[str]:
    """Remove them, and set afresh the expiry of the memories that outlive them."""
    with inheritance.outliving(tx, [row.ref for row in rows if isinstance(row, Memory)]):
        return expiry.expire(tx, rows)


def _recompute(tx: Transaction, space: Space, kind: Retained, rows: list[Any]) -> None:
    tags.expect(tx, rows)
    changes = [
        (row, columns)
        for row in rows
        for columns in [kind.columns(tx, space, row)]
        if any(getattr(row, name) != value for name, value in columns.items())
    ]
    queries.batches.update_all(tx, space.id, changes)
    moved = [row.changed(**new) for row, new in changes if new["expires_at"] != row.expires_at]
    if gone := [row for row in moved if row.expires_at and row.expires_at <= tx.now]:
        expire(tx, gone)
    if kind.rows.table is Memory:
        inheritance.pass_on(tx, {row.ref for row in moved} - {row.ref for row in gone})
