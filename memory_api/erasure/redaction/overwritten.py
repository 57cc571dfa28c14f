"""Keep erased words out of what had been replaced before their erasure, and which a dump may have.

A mention's text is not stored, and a dump may be older than an erased memory. A replay then cannot
search for the words, so it removes what the erasure did not see.
"""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.erasure import destroy, plan
from memory_api.erasure.redaction import edits, erased_words
from memory_api.erasure.redaction.erased_words import ErasedWords
from memory_api.store import queries
from memory_api.store.ledger.lines import Entry
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Action, Run, RunRecord
from memory_api.store.transaction import Transaction
from retention.cascade import Node
from retention.quotes import MARKER

Ranges = list[list[int]]  # The first and last number of each.
_NO_CACHE: dict[str, Any] = {"through": 0, "cached": []}
# Or the ledger would grow by the whole cache at each erasure. A replay drops those not listed.
_MOST_CACHED = 100


def note(
    tx: Transaction, space: UUID, runs: Iterable[Run] = (), *, with_cache: bool = True
) -> None:
    """The owner's cache, which a replay never searches, and the runs searched for a mention."""
    cache = _NO_CACHE
    if with_cache:
        # The oldest are the likeliest to be in a dump.
        refs = sorted(queries.kept_records.records(tx, "cache", space))
        cached = [ref.id for ref in refs[:_MOST_CACHED]]
        cache = {"through": queries.owners.last_id(tx, space), "cached": cached}
    tx.write_to_ledger("overwritten", space=space, runs=_unseen(tx, runs), **cache)


def note_records(
    tx: Transaction, erasure_id: UUID, words: ErasedWords, runs: Sequence[Run]
) -> None:
    """For an erasure of memories. The runs are of one space."""
    if words.revisions and (unseen := _unseen(tx, runs)):
        known = {"erasure": erasure_id, "revisions": words.revisions}
        tx.write_to_ledger("overwritten", space=runs[0].space, runs=unseen, **_NO_CACHE, **known)


def note_external_id(tx: Transaction, action: Action) -> None:
    """A report replaces it. That is rare, so a replay can spare those of all other actions."""
    tx.write_to_ledger("replaced_id", run=action.ref, key=action.key_id)


def replay_external_id(tx: Transaction, entry: Entry) -> None:
    run = Ref(UUID(entry["run"][0]), entry["run"][1])
    tx.lock([run.space])
    rows = queries.replay.rows_under_key(tx, Action.__table__.name, run, entry["key"])
    for row, payload in unseal_intact(tx, rows):
        edits.rewrite(tx, edits.Edit(row, {**payload, "external_id": MARKER}, []))


def replay(tx: Transaction, entry: Entry) -> None:
    if "erasure" in entry:
        here = erased_words.read(tx, plan.quotable(tx, UUID(entry["erasure"])))
        if len(here) >= entry["revisions"]:
            return  # This database has the words, so its runs are searched for them.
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


def _unseen(tx: Transaction, runs: Iterable[Run]) -> dict[int, dict[str, Ranges]]:
    unseen = {}
    for run in runs:
        records, closed = queries.overwritten.numbers(tx, run)
        if (gaps := _gaps(run, records)) or closed:
            unseen[run.id] = {"records": gaps, "actions": _ranges(closed)}
    return unseen


def _gaps(run: Run, records: list[int]) -> Ranges:
    edges = zip([0, *records], [*records, run.record_count + 1], strict=True)
    return [[low + 1, high - 1] for low, high in edges if high - low > 1]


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
