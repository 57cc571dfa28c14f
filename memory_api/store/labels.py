"""A memory's readers and purposes, whose names go with its keys.

Rows, events and the ledger have keyed hashes of them, which is all that a filter needs. The names
are in the sealed payload of each revision that has had them, and a memory takes them from its
current revision. A transaction knows the names in every payload that it has opened.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from memory_api.core.crypto.primitives import BrokenSeal
from memory_api.core.ids import by_space
from memory_api.store import sealing
from memory_api.store.payload import Payload
from memory_api.store.sql import Query, column_list
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from policies.access import Labels, hash_in, lost_name

_IN_LEDGER = "labels in the ledger"

_WITH_KEYS = Query(f"""
    SELECT {column_list(Revision, "r")}, {sealing.wrapped_key_of("r")} FROM revisions r
    JOIN unnest(%(ids)s::bigint[], %(numbers)s::int[]) AS wanted (id, number)
        ON (r.record_id, r.number) = (wanted.id, wanted.number)
    WHERE r.space = %(space)s AND r.record_id = ANY(%(ids)s::bigint[])
""")


def of(tx: Transaction, row: Memory | Revision) -> Labels:
    return of_all(tx, [row])[0]


def of_all(tx: Transaction, rows: Sequence[Memory | Revision]) -> list[Labels]:
    """Asks the database only for names that the transaction has not met."""
    if lacking := [row for row in rows if _lacks_names(tx, row)]:
        opened(tx, lacking)
        if any(_lacks_names(tx, row) for row in lacking):
            grant = tx.caller.grant  # So that `can_read` agrees with the filters.
            meet(tx, (grant.principal, *grant.groups, *grant.purposes))
    return [_named(tx, row) for row in rows]


def meet(tx: Transaction, names: Iterable[str]) -> list[str]:
    """Returns their hashes."""
    hashes = []
    for name in names:
        hashed = hash_in(name)  # A name that is lost, as in a damaged row, admits whom it did.
        if not hashed or not tx.keys.is_label_hash(hashed):
            tx.label_names[hashed := tx.keys.label_hash(name)] = name
        hashes.append(hashed)
    return hashes


def columns(tx: Transaction, labels: Labels) -> dict[str, Any]:
    """For a memory. A revision must also hold the names: see `names` and `relabel`."""
    hashed = {"readers": meet(tx, labels.readers), "purposes": meet(tx, labels.purposes)}
    return {**hashed, "sensitivity": labels.sensitivity}


def names(tx: Transaction, row: Memory | Revision) -> dict[str, str]:
    """A payload's `label_names`, for a row whose labels the transaction has met."""
    return {hashed: tx.label_names[hashed] for hashed in _stored(row) if hashed in tx.label_names}


def relabel(tx: Transaction, revision: Revision, labels: Labels, **others: Any) -> Revision:
    """Update a stored revision, and these other columns with it."""
    changes = columns(tx, labels)
    new = names(tx, revision.changed(**changes))
    if not new.keys() <= {*_stored(revision)}:
        for stored, payload in opened(tx, [revision]):
            changes["sealed"] = with_names(tx, stored, payload, new)
    return tx.update(revision, **changes, **others)


def with_names(tx: Transaction, revision: Revision, payload: Payload, new: dict[str, str]) -> bytes:
    """Its `sealed`. Earlier names stay, since a restore may join it with older columns."""
    every = {**payload.get("label_names", {}), **new}
    return sealing.reseal(tx, revision, {**payload, "label_names": every})


def opened(tx: Transaction, rows: Iterable[Memory | Revision]) -> list[tuple[Revision, Payload]]:
    """The revisions that name these rows' labels, as stored now, whoever may read them."""
    found = []
    with tx.tenant_wide():
        for space, group in by_space(rows).items():
            ids = [row.ref.id for row in group]
            numbers = [row.revision if isinstance(row, Memory) else row.number for row in group]
            for *values, key in _WITH_KEYS.run(tx, space=space, ids=ids, numbers=numbers):
                found.append(Revision.from_values(values).with_key(key))
        return sealing.unseal_intact(tx, found)


def ledger_key(tx: Transaction, revision: Revision, payload: Payload) -> str:
    """The key of a memory's names in the ledger, which each revision hands on to the next.

    So a backup of any age has it, and it goes with the memory's last key.
    """
    return payload.get("ledger_key") or sealing.derived_key(tx, revision, _IN_LEDGER).hex()


def write_to_ledger(tx: Transaction, revision: Revision, *, before: int) -> None:
    """So that a restore gives its labels to a memory whose revision is numbered below `before`."""
    intact = opened(tx, [revision])
    labels = of(tx, revision)
    entry = columns(tx, labels)
    for stored, payload in intact:
        key = bytes.fromhex(ledger_key(tx, stored, payload))
        sealed = sealing.seal_json(key, [*labels.readers, *labels.purposes], _IN_LEDGER)
        entry["names"] = b64encode(sealed).decode()
    tx.write_to_ledger(
        "labels", memory=revision.ref, written=revision.created_at, revision=before, **entry
    )


def from_ledger(tx: Transaction, entry: dict[str, Any], revisions: Sequence[Revision]) -> Labels:
    """`revisions` are the memory's. Each that release 0.1.0 wrote has a ledger key of its own."""
    for stored, payload in opened(tx, revisions) if "names" in entry else ():
        with suppress(BrokenSeal):
            key = bytes.fromhex(ledger_key(tx, stored, payload))
            meet(tx, sealing.unseal_json(key, b64decode(entry["names"]), _IN_LEDGER))
            break
    given = {name: entry[name] for name in ("readers", "purposes", "sensitivity")}
    return of(tx, revisions[0].changed(**given))


def is_unconverted(tx: Transaction, row: Memory | Revision) -> bool:
    return not all(map(tx.keys.is_label_hash, _stored(row)))


def _stored(row: Memory | Revision) -> list[str]:
    return [*row.readers, *row.purposes]


def _lacks_names(tx: Transaction, row: Memory | Revision) -> bool:
    return any(tx.keys.is_label_hash(s) for s in _stored(row) if s not in tx.label_names)


def _named(tx: Transaction, row: Memory | Revision) -> Labels:
    """Release 0.1.0 stored readers concealed and purposes in the clear, in rows and the ledger."""

    def name(stored: str) -> str | None:
        return tx.label_names.get(stored) or (
            lost_name(stored) if tx.keys.is_label_hash(stored) else None
        )

    return Labels(
        tuple(name(stored) or tx.keys.names.reveal(stored) for stored in row.readers),
        tuple(name(stored) or stored for stored in row.purposes),
        row.sensitivity,
    )
