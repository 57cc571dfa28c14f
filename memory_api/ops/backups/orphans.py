"""After loading, remove the rows that have no key, and the keys that have no row.

Nothing here goes to the ledger: if the key file was merely too old, a newer one must still work.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from memory_api.core.ids import by_space
from memory_api.erasure import destroy
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.sealing import log as damage_log
from memory_api.store.services import Services
from memory_api.store.tables.registry import SEALED_TABLES
from memory_api.store.tables.runs import RunRecord
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node


@dataclass
class Losses:
    keyless: Counter[str] = field(default_factory=Counter)  # By type of record.
    derived: set[Node] = field(default_factory=set)  # Have keys, and are hidden so far.


@contextmanager
def expecting_rows_without_keys() -> Iterator[None]:
    """The name of an erased owner does not open, which here is no sign of damage."""
    damage_log.disabled = True
    try:
        yield
    finally:
        damage_log.disabled = False


@expecting_rows_without_keys()
def remove(services: Services, tenant: Tenant, *, were_erased: bool) -> Losses:
    """Remove what has no key. Do it before the ledger's replay, which must open every row."""
    service, losses = Caller.service(tenant), Losses()
    with services.transaction(service) as tx:
        spaces = queries.restores.spaces(tx)
    gone: set[Node] = set()
    for space in spaces:
        with services.transaction(service) as tx:
            tx.lock([space])
            queries.restores.delete_unused_keys(tx, space)
            if missing := queries.restores.missing_keys(tx, space):
                nodes = _unopenable(tx, space, missing)
                losses.derived |= _remove(tx, space, nodes, were_erased)
                # These were deleted or replaced one by one, so their runs stay.
                if records := queries.restores.delete_keyless(tx, RunRecord, space, missing):
                    losses.keyless["run_record"] += records
                # No record depends on the rest, such as a copy kept for a hold since released.
                for table in reversed(SEALED_TABLES):
                    queries.restores.delete_keyless(tx, table, space, missing)
                losses.keyless.update(node.type for node in nodes)
                gone |= {node for node in nodes if node.type != "revision"}
    addresses = {node[1:3] for node in gone}
    losses.derived = {node for node in losses.derived if node[1:3] not in addresses}
    return losses


def destroy_derived(services: Services, tenant: Tenant, derived: Collection[Node]) -> None:
    """Destroy what was made from keyless records. Do it after the replay, which restores holds."""
    for space, group in by_space(derived).items():
        with services.transaction(Caller.service(tenant)) as tx:
            destroy.destroy(tx, space, group)


def _unopenable(tx: Transaction, space: UUID, missing: list[int]) -> set[Node]:
    """The records and revisions that lack a key. Without its owner's key, no record is kept.

    A record goes whole: a run that had lost only an action would grant it a second time.
    """
    if queries.restores.is_owner_keyless(tx, space, missing):
        return queries.restores.records(tx, space, None)
    revisions = queries.restores.keyless_revisions(tx, space, missing)
    ids = queries.restores.keyless_record_ids(tx, space, missing)
    ids |= {revision.memory_id for revision in revisions if revision.is_current}
    return queries.restores.records(tx, space, ids) | {
        Node("revision", space, id_, number) for id_, number, _ in revisions if id_ not in ids
    }


def _remove(tx: Transaction, space: UUID, nodes: set[Node], were_erased: bool) -> set[Node]:
    """Destroy these, and hide and return what was made from them."""
    records = {node for node in nodes if node.type != "revision"}
    # What a run promoted or a person made stays: had it gone too, the ledger would name it.
    derived = queries.cascade.plan_cascade(tx, Event.LAPSED, records).destroy - nodes
    destroy.hide(tx, nodes | derived)
    if were_erased:
        queries.origins.block(tx, records | derived)
    for node in nodes - records:
        queries.restores.clear_pending(tx, node)
    destroy.destroy(tx, space, nodes, despite_hold=True)
    return derived
