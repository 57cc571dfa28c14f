"""Rebuild what a backup leaves out: the search index, and the hashes of content."""

from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, TypeVar

from memory_api.actions.queries import fingerprint as action_fingerprint
from memory_api.actions.tables import Action
from memory_api.database.columns import Sealed
from memory_api.database.transaction import Transaction
from memory_api.identity.caller import Caller
from memory_api.identity.tenants import Tenant
from memory_api.ids import by_space
from memory_api.memories import payload
from memory_api.memories.tables import Memory, Revision
from memory_api.recall import index
from memory_api.sealing.records import unseal_intact
from memory_api.steward import Steward

_Row = TypeVar("_Row", Revision, Action)

_BATCH = 200
_PROGRESS_SECONDS = 5


def rebuild(steward: Steward, tenant: Tenant, progress: Callable[[str], None]) -> int:
    """Returns how many revisions were indexed."""
    service, indexed = Caller.service(tenant), 0
    due = monotonic() + _PROGRESS_SECONDS
    for batch in _opened(steward, service, Revision):
        with steward.transaction(service) as tx:
            for revision, opened in batch:
                facts = (opened, revision.kind, revision.source)
                tx.update(
                    revision, fingerprint=payload.fingerprint(tx.keys, revision.space, *facts)
                )
            wanted = list(_to_index(tx, batch))
        documents = [(revision.space, fields) for revision, fields in wanted]
        entries = index.entries_for(steward.embedder, tenant.keys, documents)
        with steward.transaction(service) as tx:
            for (revision, fields), chunks in zip(wanted, entries, strict=True):
                index.add(tx, revision, fields, chunks)
        indexed += len(wanted)
        if monotonic() > due:
            progress(f"Indexing tenant {tenant.name}: {indexed:,} so far")
            due = monotonic() + _PROGRESS_SECONDS
    for actions in _opened(steward, service, Action):
        with steward.transaction(service) as tx:
            for action, call in actions:
                hashed = action_fingerprint(tx, action.ref, call["tool"], call["args"])
                tx.update(action, fingerprint=hashed)
    return indexed


def _to_index(
    tx: Transaction, batch: list[tuple[Revision, Any]]
) -> Iterator[tuple[Revision, payload.Fields]]:
    """The current revisions, and those that a review could make current without embedding them."""
    shown = "space = %(space)s AND id = ANY(%(ids)s) AND hidden_at IS NULL"
    memories = {
        memory.ref: memory
        for space, group in by_space(revision for revision, _ in batch).items()
        for memory in tx.select(Memory, shown, space=space, ids=[r.record_id for r in group])
    }
    for revision, opened in batch:
        memory = memories.get(revision.ref)
        if not memory or not opened["index"] or revision.hidden_at or revision.archived_at:
            continue
        if revision.number >= memory.revision or (memory.waiting_since and revision.waiting_since):
            yield revision, opened["fields"]


def _opened(
    steward: Steward, service: Caller, table: type[_Row]
) -> Iterator[list[tuple[_Row, Any]]]:
    """Batches of the tenant's rows with their payloads. No transaction is open between them."""
    order = "space, record_id, number"
    last: Sealed | None = None
    while True:
        beyond = f"({order}) > (%(space)s, %(record_id)s, %(number)s)" if last else "true"
        where = f"tenant_id = %(tenant)s AND {beyond} ORDER BY {order} LIMIT {_BATCH}"
        with steward.transaction(service) as tx:
            rows = tx.select(table, where, **(last.primary_key() if last else {}))
            opened = unseal_intact(tx, rows)
        if not rows:
            return
        yield opened
        last = rows[-1]
