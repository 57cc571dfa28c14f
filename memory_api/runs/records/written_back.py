"""As `runs.written_back`, for records: each is compared with those that it follows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from memory_api.runs import masking
from memory_api.runs.mask import RECORDS_SEARCHED, Mask, Opened, carrying
from memory_api.runs.records import channels
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Run, RunRecord
from memory_api.store.transaction import Transaction
from retention.edited_masks import Masks
from retention.speakers import said_in
from retention.unmasking import (
    Restored,
    has_marker,
    joined,
    masks_in,
    plain,
    restore,
    restore_moved,
    unless_shown,
)

_Payload = dict[str, Any]


def records(
    tx: Transaction, run: Run, payloads: list[_Payload], deleted: Sequence[RunRecord]
) -> Iterable[_Payload]:
    """Call before any of the run's records is removed."""
    mask, for_anyone = masking.for_writer_and_anyone(tx, run, payloads)
    if not (mask or for_anyone):
        return payloads

    @cache
    def removed() -> Opened:
        replaced = queries.run_records.selected(tx, run, [each["name"] for each in payloads])
        return unseal_intact(tx, list({row.number: row for row in (*replaced, *deleted)}.values()))

    # A worker that read them before the withdrawal sends old messages in the clear.
    marked = [carrying(payload, for_anyone.put_again(payload, removed)) for payload in payloads]
    batch = _Batch(tx, run, mask)
    return map(batch.named, batch.restored(marked, removed) if mask else marked)


class _Batch:
    def __init__(self, tx: Transaction, run: Run, mask: Mask) -> None:
        self._tx, self._run, self._mask = tx, run, mask
        self._by_name: dict[str, Opened] = {}
        self._seen: dict[int, Any] = {}

    def named(self, payload: _Payload) -> _Payload:
        """An alias leads to the record whose name it masks."""
        found = self._replaced(payload["name"]) if has_marker(payload["name"]) else []
        return payload | {"name": found[0][1]["name"]} if found else payload

    def restored(
        self, payloads: list[_Payload], removed: Callable[[], Opened]
    ) -> Iterator[_Payload]:
        values, masks = list(map(self._in_place, payloads)), Masks(())
        if has_marker(values):
            pairs = [self._values(*record) for record in removed()]
            shown, real = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            values, masks = restore_moved(values, shown, real), masks_in(shown)
        for payload, value in zip(payloads, values, strict=True):
            yield self._as_stored(payload, self._with_edits(payload, value, masks))

    def _in_place(self, payload: _Payload) -> Any:
        value = channels.value_of(payload)
        for record in self._earlier(payload) if has_marker(value) else ():
            value = _restored_item(value, *self._values(*record))
            if not has_marker(value):
                break
        return value

    def _with_edits(self, payload: _Payload, value: Any, masks: Masks) -> Any:
        """Only of the record that it follows directly."""
        if not has_marker(value):
            return value
        sent = channels.value_of(payload)
        for record in self._replaced(payload["name"]) or self._last_version(payload):
            shown, real = self._values(*record)
            value = joined(value, restore(sent, shown, real, masks or masks_in(shown)), sent)
        return value

    def _as_stored(self, payload: _Payload, value: Any) -> Any:
        if value == channels.value_of(payload):
            return payload
        mask, stored = self._mask, channels.with_value(payload, value)
        old = [s for s in said_in(stored, RunRecord.shape) if isinstance(s.text, Restored)]
        stored, payload = plain(carrying(stored, old)), carrying(payload, old)
        return stored if mask.is_lifted else unless_shown(payload, stored, mask.new_record(stored))

    def _values(self, row: RunRecord, real: Any) -> tuple[Any, Any]:
        """As it was shown, and as it is."""
        if row.number not in self._seen:
            (self._seen[row.number],) = self._mask.records([row], [real])
        shown = self._seen[row.number] | {"name": real["name"]}  # An alias names no channel.
        return channels.value_of(shown), channels.value_of(real)

    def _earlier(self, payload: _Payload) -> Iterator[tuple[RunRecord, Any]]:
        """A graph's channel has a new name for each version."""
        yield from self._replaced(payload["name"])
        if (channel := channels.of_record(payload)) is not None:
            yield from (pair for pair in self._latest if channels.of_record(pair[1]) == channel)
            yield from self._last_version(payload)

    def _last_version(self, payload: _Payload) -> Opened:
        channel = channels.of_record(payload)
        return (
            [] if channel is None else channels.last_version(self._tx, self._run, payload, channel)
        )

    def _replaced(self, name: str) -> Opened:
        if name not in self._by_name:
            rows = queries.run_records.selected(self._tx, self._run, [name])
            self._by_name[name] = unseal_intact(self._tx, rows)
        return self._by_name[name]

    @cached_property
    def _latest(self) -> Opened:
        tx, run = self._tx, self._run
        rows = queries.run_records.up_to(tx, run, run.record_count, RECORDS_SEARCHED)
        return unseal_intact(tx, rows)


def _restored_item(sent: Any, shown: Any, real: Any) -> Any:
    """A node writes one message to a channel that holds a list of them."""
    if isinstance(sent, list) == isinstance(shown, list):
        return restore(sent, shown, real)
    if isinstance(sent, list):
        return restore(sent, [shown], [real])
    return restore([sent], shown, real)[0]
