"""Answer the retry of an erasure that reached the ledger, and died before its commit.

The ledger's replay carries that erasure out. Without its Idempotency-Key, the retry would be told
that the memories do not exist, or would erase the owner a second time, and never get the receipt.
"""

from dataclasses import replace
from typing import Any

from memory_api.database.transaction import Transaction
from memory_api.erasure.planning import Planned
from memory_api.erasure.tables import Erasure
from memory_api.idempotency import replays
from memory_api.identity.caller import IdempotencyClaim

Retry = dict[str, Any]


def for_ledger(claim: IdempotencyClaim, erasure: Erasure) -> Retry:
    """Keyed hashes and counts."""
    return {
        "key": claim.key_hash.hex(),
        "body": claim.body_hash.hex(),
        "requester": erasure.requester_hash.hex(),
        "counts": erasure.requester_counts,
    }


def expect(tx: Transaction, planned: Planned, retry: Retry) -> Planned:
    """The plan as its requester's. A replay cannot tell which runs they open, so it counts none."""
    claim = IdempotencyClaim(bytes.fromhex(retry["key"]), bytes.fromhex(retry["body"]))
    replays.keep(tx, claim, str(planned.erasure.id), planned.erasure.created_at)
    erasure = planned.erasure.changed(
        requester_hash=bytes.fromhex(retry["requester"]),
        requester_counts=retry["counts"],
        read_by_runs=dict.fromkeys(planned.erasure.read_by_runs, False),
    )
    tasks = [task.changed(is_open_to_requester=False) for task in planned.tasks]
    return replace(planned, erasure=erasure, tasks=tasks)
