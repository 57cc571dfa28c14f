"""Bring what release 0.1.0 stored under today's rules, once, where a migration lacks the keys.

Each step can be repeated, and is after a restore of older data, whose tenants are marked anew.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from memory_api.core.errors import Damaged
from memory_api.core.ids import by_space
from memory_api.erasure import access
from memory_api.erasure.retry import use_case
from memory_api.memory import inheritance
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.ledger.errors import LedgerUnwritable
from memory_api.store.ledger.lines import Entry
from memory_api.store.payload import fingerprint, slot_hashes
from memory_api.store.queries.batches import Position, RowSet
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

log = logging.getLogger(__name__)

_BATCH = 200


def upgrade(services: Services) -> None:
    """Call once the database is level with the ledger."""
    with services.database.connection() as connection:
        due = queries.upgrade.due_tenants(connection)
    erased = defaultdict(list)
    for entry in services.ledger.entries(of_types=["erasure", "purge"]) if due else ():
        if "runs_through" not in entry:
            erased[UUID(entry["tenant"])].append(entry)
    for tenant_id in due:
        try:
            _upgrade(services, Caller.service(services.tenant(tenant_id)), erased[tenant_id])
        except (Damaged, LedgerUnwritable) as error:
            # Neither keeps a server from starting.
            log.warning("The next start will finish upgrading tenant %s: %s", tenant_id, error)


@use_case
def _upgrade(services: Services, service: Caller, erasures: Sequence[Entry]) -> None:
    with services.transaction(service) as tx:
        for entry in erasures:
            _record_owners(tx, entry)
    _in_batches(services, service, queries.upgrade.HASHED, _hash_afresh)
    users, admins = defaultdict(list), []
    with services.transaction(service) as tx:
        for key, grant in access.grants(tx, queries.access.all_keys(tx)):
            if grant["role"] == "user":
                users[tx.keys.space_id(grant["principal"])].append(key)
            elif grant["role"] == "admin":
                admins.append(key.id)
        written = queries.upgrade.written_with(tx, admins)
    for entry in (entry for entry in erasures if entry.get("cutoff")):
        with services.transaction(service) as tx:
            access.end_late(tx, entry, users[UUID(entry["cutoff"][0])])
    # Nothing says whether an admin named the source `model`, so all of theirs are protected.
    for memories in by_space(written).values():
        with services.transaction(service) as tx:
            queries.upgrade.mark_by_person(tx, memories)
    _in_batches(services, service, queries.upgrade.INHERITING, _inherit_afresh)
    _in_batches(services, service, queries.upgrade.WITH_ACTIONS, _record_grants)
    with services.transaction(service) as tx:
        queries.upgrade.mark_done(tx)


def _in_batches(
    services: Services,
    service: Caller,
    rows: RowSet[Any],
    step: Callable[[Transaction, list[Any]], None],
) -> None:
    with services.transaction(service) as tx:
        spaces = rows.spaces(tx)
    for space in spaces:
        after: Position | None = ()
        while after is not None:
            with services.transaction(service) as tx:
                tx.lock([space])
                batch = rows.batch(tx, space, after, _BATCH)
                step(tx, batch)
            after = queries.batches.position(batch[-1]) if len(batch) == _BATCH else None


def _record_owners(tx: Transaction, entry: Entry) -> None:
    """Only the ledger says whose records its erasures took."""
    if erasure := queries.erasures.get(tx, UUID(entry["erasure"])):
        named = [*entry.get("subjects", ()), *(node[1] for node in entry.get("records", ()))]
        named += [ref[0] for ref in (entry.get("cutoff"), entry.get("memory")) if ref]
        tx.update(erasure, spaces=sorted(set(map(UUID, named))))


def _hash_afresh(tx: Transaction, revisions: list[Revision]) -> None:
    """Its fingerprints were of the exact text, so no respelling would be found a duplicate.

    And it read no slots, so no later statement would supersede one of its own.
    """
    listed = {(row.ref, row.number) for row in revisions}
    rows = queries.erasure_scope.revisions_of(tx, sorted({ref for ref, _ in listed}))
    opened = unseal_intact(tx, [r for r in rows if (r.ref, r.number) in listed])
    for row, sealed in opened:
        if slots := slot_hashes(tx.keys, row.space, sealed["fields"], row.kind, row.source):
            tx.update(row, slots=slots)
    changes = [
        (row, {"fingerprint": fingerprint(tx.keys, row.space, sealed, row.kind, row.source)})
        for row, sealed in opened
    ]
    if changes:
        queries.batches.update_all(tx, revisions[0].space, changes)


def _inherit_afresh(tx: Transaction, memories: list[Memory]) -> None:
    inheritance.outlive(tx, [memory.ref for memory in memories])


def _record_grants(tx: Transaction, runs: list[Run]) -> None:
    for run in runs:
        actions = queries.actions.after(tx, run, 0, None, run.action_count)
        for action, payload in unseal_intact(tx, actions):
            if action.status != "awaiting_approval":
                queries.grants.spend(tx, run, payload["key"], failed=action.status == "failed")
