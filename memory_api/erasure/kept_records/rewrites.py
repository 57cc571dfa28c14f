"""Rewrite revisions and request notes under new keys, with the marker over the erased words."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.erasure import withdrawal
from memory_api.erasure.destroy import retire
from memory_api.store import labels, payload, queries
from memory_api.store.payload import Fields
from memory_api.store.sealing import seal
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.erasure import Erasure, RedactionTask
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Node
from retention.members import Rename, rename
from retention.quotes import Span, apply


class Rewrite(NamedTuple):
    row: Sealed
    payload: Any
    spans: list[Span]  # In its `redactable` part.
    renames: Sequence[Rename] = ()

    def redacted(self) -> Any:
        part = redactable(self.row, self.payload)
        return rename(part, apply(part, self.spans), self.renames)


class Changes(NamedTuple):
    edits: Sequence[Rewrite] = ()
    held_back: Sequence[Ref] = ()  # Derived memories that have old words outside any quote.


def redactable(row: Sealed, opened: Any) -> Any:
    """The rest of a revision's payload changes under the same key, which would move the spans."""
    return opened["fields"] if isinstance(row, Revision) else opened


def rewrite_all(tx: Transaction, erasure: Erasure, changes: Changes) -> None:
    """The ledger gets only the positions."""
    edits, held_back = changes
    if not (edits or held_back):
        return
    with queries.memories.including_unreadable(tx):
        rows = [
            {
                "table": edit.row.__table__.name,
                "record": edit.row.ref,
                "old_key": edit.row.key_id,
                "new_key": rewrite(tx, edit),
                "spans": edit.spans,
                "names": edit.renames,
            }
            for edit in edits
        ]
        settle(tx, erasure.id, [edit.row for edit in edits])
    hold_back(tx, erasure.id, held_back)
    counts = {name: erasure.counts[f"{name}_redacted"] for name in ("episodes", "memories")}
    tx.write_to_ledger("rewrites", erasure=erasure.id, rows=rows, held_back=held_back, **counts)


def hold_back(tx: Transaction, erasure_id: UUID, refs: Collection[Ref]) -> None:
    """Only their owners and admins see them, until one of those decides."""
    if refs:
        listed = withdrawal.listed(tx, {ref: [Node("memory", *ref)] for ref in refs})
        tx.update(queries.erasures.load(tx, erasure_id), withdrawn=listed)
        withdrawal.hold_back(tx, refs, tx.now)
        tx.audit("memory.withdraw", [str(erasure_id), *listed])


def rewrite(tx: Transaction, edit: Rewrite, key_id: int | None = None) -> int:
    """The old key goes, or an old backup would still open. Returns the new key's id."""
    row, columns = edit.row, {}
    redacted: Any = edit.redacted()
    if isinstance(row, Revision):
        if _indexed(redacted) != _indexed(edit.payload["fields"]):
            queries.index.drop_revision(tx, row)
        handed_on = labels.ledger_key(tx, row, edit.payload)
        redacted = {**edit.payload, "fields": redacted, "ledger_key": handed_on}
        columns = {
            "key_hash": payload.key_hash(tx.keys, row.space, redacted["fields"]["key"]),
            "slots": payload.slot_hashes(
                tx.keys, row.space, redacted["fields"], row.kind, row.source
            ),
            "fingerprint": payload.fingerprint(tx.keys, row.space, redacted, row.kind, row.source),
        }
    retire(tx, row.space, [row])
    resealed = seal(tx, row, redacted, key_id=key_id)
    if isinstance(resealed, Revision):
        columns |= {"tags_key": resealed.tags_key, "clear_tags": None}
    tx.update(row, key_id=resealed.key_id, sealed=resealed.sealed, **columns)
    return resealed.key_id


def settle(tx: Transaction, erasure_id: UUID, rows: Collection[Sealed]) -> None:
    """Bring the memories in line with these rewritten rows, and list the work that is left."""
    revisions = [Node("revision", *r.ref, r.number) for r in rows if isinstance(r, Revision)]
    # Or the same import would bring the words back, as another memory.
    queries.origins.block(tx, revisions)
    memories = queries.memories.unhidden_memories(tx, {Ref(n.space, n.id) for n in revisions})
    for memory in memories.values():
        current = queries.memories.revision(tx, memory.ref, memory.revision)
        later = max(tx.now, memory.updated_at + timedelta(microseconds=1))
        tags = {"tags_key": current.tags_key, "clear_tags": current.clear_tags}
        tx.update(memory, **tags, key_hash=current.key_hash, updated_at=later)
    for space, group in by_space(memories).items():
        queries.events.redacted(tx, space, [ref.id for ref in group])
    if memories:
        tx.audit("memory.redact", [str(erasure_id), *(ref.public("mem") for ref in memories)])
    done = {"is_reader": False, "is_open_to_requester": False, "is_counted": True, "is_done": True}
    task = RedactionTask.new(tenant_id=tx.tenant.id, erasure_id=erasure_id, **done)
    tx.add_missing([task.changed(space=s, record_id=id_) for s, id_ in {row.ref for row in rows}])


def _indexed(fields: Fields) -> tuple[Any, ...]:
    return payload.words(fields), fields["speaker"], fields["episode"]
