"""Find what release 0.1.0 stored and `ops.upgrade` has to see to."""

from collections.abc import Collection
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.db.pool import Connection
from memory_api.store.queries.batches import RowSet
from memory_api.store.sql import Query
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

WITH_ACTIONS = RowSet(Run, "t.action_count > 0")
HASHED = RowSet(Revision, "t.fingerprint IS NOT NULL")
INHERITING = RowSet(Memory, "t.inherited_expiry IS NOT NULL AND t.hidden_at IS NULL")

_DUE = Query("SELECT tenant_id FROM tenants WHERE needs_upgrade")
_DONE = Query("UPDATE tenants SET needs_upgrade = false WHERE tenant_id = %(tenant)s")
_WRITTEN = Query("""
    SELECT DISTINCT unnest(record_ids) FROM audit_entries
    WHERE tenant_id = %(tenant)s AND action IN ('memory.write', 'memory.change')
      AND key_id = ANY(%(keys)s::uuid[]) AND token_id IS NULL
""")
_BY_PERSON = Query("""
    UPDATE revisions SET by_person = true
    WHERE space = %(space)s AND record_id = ANY(%(ids)s) AND source = 'model' AND kind <> 'summary'
""")


def due_tenants(connection: Connection) -> list[UUID]:
    return _DUE.column(connection)


def mark_done(tx: Transaction) -> None:
    _DONE.run(tx)


def written_with(tx: Transaction, key_ids: Collection[UUID]) -> list[Ref]:
    """The memories that these keys wrote or changed themselves, and not through a token."""
    return [Ref.parse(id_, "mem") for id_ in _WRITTEN.column(tx, keys=list(key_ids))]


def mark_by_person(tx: Transaction, memories: Collection[Ref]) -> None:
    for space, group in by_space(memories).items():
        tx.lock([space])
        _BY_PERSON.run(tx, space=space, ids=[ref.id for ref in group])
