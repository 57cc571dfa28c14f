"""Keep a mention out of what had been replaced before its erasure, and which a dump may have.

The text is not stored, so a replay cannot search for it. It removes what the erasure did not see.
"""

from collections.abc import Iterable
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.erasure import destroy
from memory_api.erasure.redaction import edits
from memory_api.store import queries
from memory_api.store.ledger.lines import Entry
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Action, Run, RunRecord
from memory_api.store.transaction import Transaction
from retention.cascade import Node
from retention.quotes import MARKER

Ranges = list[list[int]]  # The first and last number of each.


def note(tx: Transaction, space: UUID, runs: Iterable[Run]) -> None:
    unseen = {}
    for run in runs:
        records, closed = queries.overwritten.numbers(tx, run)
        edges = zip([0, *records], [*records, run.record_count + 1], strict=True)
        gaps = [[low + 1, high - 1] for low, high in edges if high - low > 1]
        if gaps or closed:
            unseen[run.id] = {"records": gaps, "actions": _ranges(closed)}
    cached = [ref.id for ref in queries.kept_records.records(tx, "cache", space)]
    through = queries.owners.last_id(tx, space)
    tx.write_to_ledger("overwritten", space=space, through=through, cached=cached, runs=unseen)


def replay(tx: Transaction, entry: Entry) -> None:
    space, seen = UUID(entry["space"]), set(entry["cached"])
    tx.lock([space])
    cached = queries.kept_records.records(tx, "cache", space)
    stale = [Node("cache", *r) for r in cached if r.id <= entry["through"] and r.id not in seen]
    destroy.discard(tx, stale, final=False)
    refs = [Ref(space, int(id_)) for id_ in entry["runs"]]
    for run in queries.erasure_scope.kept_runs(tx, refs).values():
        unseen = entry["runs"][str(run.id)]
        for rows in queries.run_log.sealed_rows(tx, run):
            records = [
                r for r in rows if isinstance(r, RunRecord) and _has(unseen["records"], r.number)
            ]
            if records:
                destroy.retire(tx, space, records)
                queries.run_records.delete(tx, run, records)
            actions = [
                r for r in rows if isinstance(r, Action) and _has(unseen["actions"], r.number)
            ]
            # Its last report may have replaced this result.
            for row, payload in unseal_intact(tx, [a for a in actions if a.status == "confirmed"]):
                if payload["result"] is not None:
                    edits.rewrite(tx, edits.Edit(row, {**payload, "result": MARKER}, []))


def _ranges(numbers: list[int]) -> Ranges:
    ranges: Ranges = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


def _has(ranges: Ranges, number: int) -> bool:
    return any(first <= number <= last for first, last in ranges)
