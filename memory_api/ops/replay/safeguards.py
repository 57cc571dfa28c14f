"""Replay the entries that protect something: holds, keys, grants, labels, origins and policies."""

from base64 import b64decode
from datetime import datetime
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.memory import deadlines, inheritance
from memory_api.store import labels as stored_labels
from memory_api.store import queries
from memory_api.store.ledger.lines import Entry
from memory_api.store.tables.erasure import ErasedOrigin
from memory_api.store.tables.governance import Hold, PolicyVersion
from memory_api.store.transaction import Transaction


def hold(tx: Transaction, entry: Entry) -> None:
    """The ledger has no words, so the hold comes back without its reason."""
    space = UUID(entry["space"])
    tx.lock([space])
    placed = Hold.new(
        tenant_id=tx.tenant.id,
        id=UUID(entry["hold"]),
        held_space=space,
        sealed_details=None,
        created_at=datetime.fromisoformat(entry["at"]),
    )
    tx.add_missing([placed])


def release(tx: Transaction, entry: Entry) -> None:
    placed = queries.holds.get(tx, UUID(entry["hold"]))
    if placed and not placed.released_at:
        tx.lock([placed.held_space])
        tx.update(placed, released_at=datetime.fromisoformat(entry["at"]), sealed_details=None)


def revocation(tx: Transaction, entry: Entry) -> None:
    queries.identity.revoke_key(tx, UUID(entry["key"]))


def grant(tx: Transaction, entry: Entry) -> None:
    """The next claim finds this, in the same run or in one with the same external id."""
    run = Ref(UUID(entry["run"][0]), entry["run"][1])
    key, grant_hash = bytes.fromhex(entry["key"]), bytes.fromhex(entry["hash"])
    queries.grants.spend_again(tx, run, key, grant_hash, entry["failed"])


def labels(tx: Transaction, entry: Entry) -> None:
    """A memory's labels govern its history, so an older revision takes them as they were set."""
    ref = Ref(UUID(entry["memory"][0]), entry["memory"][1])
    tx.lock([ref.space])
    memory = queries.memories.live_memories(tx, [ref]).get(ref)
    if memory is None:
        return
    current = queries.memories.revision(tx, ref, memory.revision)
    is_earlier = current.number < entry.get("revision", 0)
    if not is_earlier and current.created_at >= datetime.fromisoformat(entry["written"]):
        return
    revisions = queries.erasure_scope.revisions_of(tx, [ref])
    tightened = stored_labels.from_ledger(tx, entry, revisions)
    columns = stored_labels.columns(tx, tightened)
    space = queries.owners.named_or_blank(tx, [ref.space])[ref.space]
    stored_labels.relabel(tx, current, tightened)
    for change in revisions:
        if change.number > current.number and change.waiting_since:  # Or approval would undo it.
            stored_labels.relabel(tx, change, stored_labels.of(tx, change).within([tightened]))
    tx.update(memory, **columns, **deadlines.of_memory(tx, space, memory.changed(**columns)))
    inheritance.pass_on(tx, [ref])


def origins(tx: Transaction, entry: Entry) -> None:
    """Needed where the memory was written after the backup: its origin must stay refused."""
    address = {"space": UUID(entry["space"]), "tenant_id": tx.tenant.id}
    tx.add_missing(
        [ErasedOrigin.new(**address, origin_hash=bytes.fromhex(h)) for h in entry["hashes"]]
    )


def policy(tx: Transaction, entry: Entry) -> None:
    """Stored records get their deadlines afterwards, from the last retention policy alone."""
    tx.lock_tenant()
    at = datetime.fromisoformat(entry["at"])
    row = PolicyVersion.new(
        tenant_id=tx.tenant.id,
        kind=entry["kind"],
        version=entry["version"],
        sealed_document=b64decode(entry["sealed"]),
        created_at=at,
        key_id=entry["key"] and UUID(entry["key"]),
        applied_at=at if entry["kind"] == "write" else None,
    )
    queries.policies.put_in_force(tx, row)
