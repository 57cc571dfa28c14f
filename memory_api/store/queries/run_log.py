"""Read a run's log: its state and its messages, at a cost that does not grow with its length.

The caller holds a lock on the run's space, as `runs.load` leaves it.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from memory_api.core.chat_messages import Message
from memory_api.core.errors import Damaged, Invalid
from memory_api.core.json_patch import apply_patch
from memory_api.store.sealing import unseal_all
from memory_api.store.sql import Scan, Select, equal, param
from memory_api.store.tables.registry import TABLES
from memory_api.store.tables.runs import Run, RunPart, Snapshot, Step
from memory_api.store.transaction import Transaction

# The columns that tie a row to its run. `RunPart.address` gives their parameters.
RUN_KEY = ("space", "record_id")

_FIRST, _LAST = param("first"), param("last")
_LATEST_SNAPSHOT = Select(
    Snapshot, Snapshot.c.patch_count <= _LAST, by=RUN_KEY, order_by=[Snapshot.c.patch_count.desc()]
)
_STEPS = Select(
    Step, Step.c.revision.between(_FIRST, _LAST), by=RUN_KEY, order_by=[Step.c.revision]
)
_PATCHES = Select(
    Step,
    Step.c.has_patch,
    Step.c.patch_count.between(_FIRST, _LAST),
    by=RUN_KEY,
    order_by=[Step.c.patch_count],
)
# A step is indexed by its last message, so the range ends at the step that holds `last`.
_HAS_MESSAGES = Step.c.new_messages > sa.literal_column("0")
_END = (
    sa.select(Step.c.message_count)
    .where(*equal(Step, *RUN_KEY), _HAS_MESSAGES, Step.c.message_count >= _LAST)
    .order_by(Step.c.message_count)
    .limit(1)
    .correlate(None)
)
_MESSAGES = Select(
    Step,
    _HAS_MESSAGES,
    Step.c.message_count.between(_FIRST, _END.scalar_subquery()),
    by=RUN_KEY,
    order_by=[Step.c.message_count],
)
_PARTS = [Scan(table, RUN_KEY) for table in TABLES if issubclass(table, RunPart)]


class LoggedMessage(NamedTuple):
    """A message of a run. If it was sent `by_token`, a model wrote it, whatever its role says."""

    number: int
    message: Message
    by_token: bool
    logged_at: datetime


def state_now(tx: Transaction, run: Run) -> Any:
    return state_after(tx, run, run.patch_count)


def state_after(tx: Transaction, run: Run, patch_count: int) -> Any:
    params = {**Step.address(run), "last": patch_count}
    snapshot = _LATEST_SNAPSHOT.first(tx, **params)
    if snapshot is None:
        raise Damaged
    wanted = range(snapshot.patch_count + 1, patch_count + 1)
    steps = _PATCHES.all(tx, first=wanted.start, **params) if wanted else []
    _require_all(wanted, (step.patch_count for step in steps))
    start, *changes = unseal_all(tx, [snapshot, *steps])
    # Tests and limits held when a patch was accepted. After a redaction they may not.
    patch = [op for change in changes for op in change["patch"] if op["op"] != "test"]
    if not patch:
        return start["state"]
    try:
        return apply_patch(start["state"], patch, max_bytes=sys.maxsize, max_depth=sys.maxsize)
    except Invalid:
        raise Damaged from None


def steps_between(tx: Transaction, run: Run, first: int, last: int) -> list[Step]:
    return _STEPS.all(tx, **Step.address(run), first=first, last=last)


def step_at(tx: Transaction, run: Run, revision: int) -> Step:
    if steps := steps_between(tx, run, revision, revision):
        return steps[0]
    raise Damaged


def messages_between(tx: Transaction, run: Run, first: int, last: int) -> list[LoggedMessage]:
    """Both ends included, as far as the run has such messages."""
    wanted = range(max(first, run.first_message), min(last, run.message_count) + 1)
    if not wanted:
        return []
    steps = _MESSAGES.all(tx, **Step.address(run), first=wanted[0], last=wanted[-1])
    found = [
        LoggedMessage(number, message, step.by_token, step.created_at)
        for step, payload in zip(steps, unseal_all(tx, steps), strict=True)
        for number, message in enumerate(payload["messages"], step.first_message)
        if number in wanted
    ]
    _require_all(wanted, (logged.number for logged in found))
    return found


def revision_of_message(tx: Transaction, run: Run, number: int) -> int | None:
    step = _MESSAGES.first(tx, **Step.address(run), first=number, last=number)
    return step.revision if step else None


def message_at(tx: Transaction, run: Run, number: int) -> LoggedMessage | None:
    return next(iter(messages_between(tx, run, number, number)), None)


def last_messages(tx: Transaction, run: Run, count: int) -> list[LoggedMessage]:
    """Oldest first."""
    return messages_between(tx, run, run.message_count - count + 1, run.message_count)


def _require_all(wanted: range, found: Iterable[int]) -> None:
    if list(found) != list(wanted):
        raise Damaged("A step of this run is missing. Erase the run, or restore a backup.")


def sealed_rows(
    tx: Transaction, run: Run, batch_size: int = 200
) -> Iterator[Sequence[Run | RunPart]]:
    """The run's own row, then batches from each registered table of `RunPart`s, in key order.

    The caller may update the rows as they come. Each row's `shape` says what may be redacted.
    """
    yield [run]
    for part in _PARTS:
        last = None
        while rows := part.after(tx, last, **RunPart.address(run), limit=batch_size):
            yield rows
            if len(rows) < batch_size:
                break
            last = rows[-1]
