"""As `runs.written_back`, for records: each is compared with those that it follows."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from memory_api.runs import masking
from memory_api.runs.mask import RECORDS_SEARCHED, carrying
from memory_api.runs.records import channels
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Run, RunRecord
from memory_api.store.transaction import Transaction
from retention.speakers import said_in
from retention.unmasking import Restored, has_marker, plain, restore, unless_shown


def records(tx: Transaction, run: Run, payloads: list[dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """Call before any of the run's records is removed."""
    mask, for_anyone = masking.for_writer_and_anyone(tx, run, payloads)
    if not (mask or for_anyone):
        return payloads

    @cache
    def latest() -> list[tuple[RunRecord, Any]]:
        rows = queries.run_records.up_to(tx, run, run.record_count, RECORDS_SEARCHED)
        return unseal_intact(tx, rows)

    def replaced(payload: Any) -> list[tuple[RunRecord, Any]]:
        return unseal_intact(tx, queries.run_records.selected(tx, run, [payload["name"]]))

    def earlier(payload: Any) -> Iterator[tuple[RunRecord, Any]]:
        """A graph's channel has a new name for each version."""
        yield from replaced(payload)
        if (channel := channels.of_record(payload)) is not None:
            yield from (pair for pair in latest() if channels.of_record(pair[1]) == channel)
            yield from channels.last_version(tx, run, payload, channel)

    seen: dict[int, Any] = {}

    def restored(payload: dict[str, Any]) -> Any:
        sent = value = channels.value_of(payload)
        for row, real in earlier(payload) if mask and has_marker(value) else ():
            if row.number not in seen:
                (seen[row.number],) = mask.records([row], [real])
            value = _restored_item(value, *map(channels.value_of, (seen[row.number], real)))
            if not has_marker(value):
                break
        if value == sent:
            return payload
        stored = channels.with_value(payload, value)
        old = [s for s in said_in(stored, RunRecord.shape) if isinstance(s.text, Restored)]
        stored, payload = plain(carrying(stored, old)), carrying(payload, old)
        return stored if mask.is_lifted else unless_shown(payload, stored, mask.new_record(stored))

    def named(payload: dict[str, Any]) -> dict[str, Any]:
        """An alias leads to the record whose name it masks."""
        found = replaced(payload) if has_marker(payload["name"]) else []
        return payload | {"name": found[0][1]["name"]} if found else payload

    def marked(payload: dict[str, Any]) -> dict[str, Any]:
        """A worker that read them before the withdrawal sends old messages in the clear."""
        return carrying(payload, for_anyone.put_again(payload))

    return (named(restored(marked(payload))) for payload in payloads)


def _restored_item(sent: Any, shown: Any, real: Any) -> Any:
    """A node writes one message to a channel that holds a list of them."""
    if isinstance(sent, list) == isinstance(shown, list):
        return restore(sent, shown, real)
    if isinstance(sent, list):
        return restore(sent, [shown], [real])
    return restore([sent], shown, real)[0]
