"""Keep an action from being granted again by a database that has lost the first grant."""

from memory_api.core.ids import Ref
from memory_api.store import aliases
from memory_api.store.queries.actions import HASH_BYTES, hashes_in_alias, key_hash
from memory_api.store.sql import Query
from memory_api.store.tables.runs import ActionStatus, Run
from memory_api.store.transaction import Transaction

_SPEND = Query("""
    UPDATE run_actions SET claimant_hash = NULL, status = CASE
        WHEN status IN ('awaiting_approval', 'attempted') THEN %(status)s ELSE status END
    WHERE space = %(space)s AND record_id = %(id)s AND key_hash = %(key)s
""")
_NOTE = Query("""
    INSERT INTO lost_grants (space, grant_hash, tenant_id, has_failed)
    VALUES (%(space)s, %(hash)s, %(tenant)s, %(failed)s)
    ON CONFLICT (space, grant_hash) DO UPDATE SET has_failed = excluded.has_failed
""")
_TAKE = Query("""
    DELETE FROM lost_grants WHERE space = %(space)s AND grant_hash = %(hash)s RETURNING has_failed
""")


def spend(tx: Transaction, run: Run, key: str, *, failed: bool = False) -> None:
    """Have the ledger remember that no claim of this key may be told to act any more."""
    hashes = {"key": key_hash(tx, run, key).hex(), "hash": _hash(tx, run, key).hex()}
    tx.write_to_ledger("grant", run=run.ref, **hashes, failed=failed)


def spend_again(tx: Transaction, run: Ref, key: bytes, grant_hash: bytes, failed: bool) -> None:
    """On the action if this database has it, and otherwise as a note for the next claim."""
    status = "failed" if failed else "attempted"
    if not _SPEND.run(tx, space=run.space, id=run.id, key=key, status=status).rowcount:
        _NOTE.run(tx, space=run.space, hash=grant_hash, failed=failed)


def take_lost(tx: Transaction, run: Run, key: str) -> ActionStatus | None:
    """The status that a replayed entry gives this key, which the caller puts on the action.

    One that was completed is `attempted`, since the ledger does not have its result.
    """
    failed = _TAKE.value(tx, space=run.space, hash=_hash(tx, run, key))
    return None if failed is None else "failed" if failed else "attempted"


def alias(tx: Transaction, run: Run, key: str) -> str:
    """Another key for the same action and the same grant."""
    return aliases.make(tx.keys, run.ref, "", key_hash(tx, run, key) + _hash(tx, run, key))


def _hash(tx: Transaction, run: Run, key: str) -> bytes:
    if carried := hashes_in_alias(tx, run, key):
        return carried[HASH_BYTES:]
    # A run that a restore lost is started again with another id, but the same external one.
    name = run.external_hash.hex() if run.external_hash else run.id
    return tx.keys.digest("grant", run.space, name, key)
