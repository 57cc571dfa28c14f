"""Read the chat of a LangGraph thread, which the checkpointer keeps in a run's records.

The layout is that of the client's `memsteward.langgraph.layout`, and the encoding of its `codec`.
"""

from collections.abc import Iterator
from typing import Any

from memory_api.core.chat_messages import Message, id_of, is_message, role_of
from memory_api.runs import deadlines, masking, steps
from memory_api.runs.mask import Mask
from memory_api.runs.records import channels
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

_FIXED = "$fixed"
_CHANNEL = "messages"


def unlogged(tx: Transaction, run: Run, mask: Mask | None = None) -> list[Message]:
    """The messages of its latest checkpoint that the run's log lacks. Any other run has none."""
    messages = _messages(tx, run, mask or Mask(tx, run)) if run.record_count else ()
    found = {id_of(message): message for message in messages}
    for logged in queries.run_log.last_messages(tx, run, run.message_count) if found else ():
        found.pop(id_of(logged.message), None)
    return list(found.values())


def log_messages(tx: Transaction, space: Space, run: Run) -> Run:
    """Give them numbers, which a memory can cite however the graph later edits its list."""
    if not unlogged(tx, run):
        return run
    _, run = queries.runs.load(tx, run.public_id, to_change=True)
    if messages := unlogged(tx, run):
        totals = {"revision": run.revision + 1, "message_count": run.message_count + len(messages)}
        run, messages = _kept_masked(tx, run, messages)
        run = deadlines.record_change(tx, space, run, **totals)
        steps.add_step(tx, run, messages, by_token=run.has_token_records)
        tx.audit("run.step", [run.public_id], revision=run.revision)
    return run


def _kept_masked(tx: Transaction, run: Run, messages: list[Message]) -> tuple[Run, list[Message]]:
    """What was said before a withdrawal must not pass for fresh by being logged after it."""
    if not (mask := masking.for_anyone(tx, run)):
        return run, messages
    masked = {id_of(message): message for message in unlogged(tx, run, mask)}
    logged, last_old = [], 0
    for number, message in enumerate(messages, run.message_count + 1):
        shown, is_users = masked.get(id_of(message), message), role_of(message) == "user"
        last_old = number if is_users and shown != message else last_old
        # The log would show a restatement that came to it late. The thread keeps its words.
        logged.append(message if is_users or shown == mask.text(message, "message") else shown)
    if last_old:
        noted = (run.withdrawals or {}).items()
        run = tx.update(run, withdrawals={id_: [last_old, *reached[1:]] for id_, reached in noted})
    return run, logged


def _messages(tx: Transaction, run: Run, mask: Mask) -> Iterator[Message]:
    for _, record in channels.last_in(tx, run, "checkpoints//"):
        match record["value"]:
            case {"$fixed": {"checkpoint": {"channel_versions": dict(versions)}}}:
                # Other lists may be an agent's own prompts, so they count only in its absence.
                for channel in [_CHANNEL] if _CHANNEL in versions else sorted(versions):
                    if not channel.startswith(("__", "branch:")):
                        yield from _of_channel(tx, run, mask, channel, versions[channel])


def _of_channel(
    tx: Transaction, run: Run, mask: Mask, channel: str, version: Any
) -> Iterator[Message]:
    # A delta channel has only its writes.
    records = _records(tx, run, mask, channels.name("values", "", channel, version)) or [
        write
        for write in _records(tx, run, mask, "writes//")
        if channels.written_to(write) == channel
    ]
    values = map(channels.value_of, records)
    items = [item for value in map(_plain, values) for item in _listed(value)]
    for index, item in enumerate(items):
        message = dict(zip(("role", "content"), item, strict=True)) if _is_pair(item) else item
        if is_message(message):
            yield {**message, "id": id_of(message) or f"{channel}/{index}"}


def _records(tx: Transaction, run: Run, mask: Mask, selector: str) -> list[Any]:
    rows = sorted(queries.run_records.selected(tx, run, [selector]), key=lambda row: row.number)
    opened = unseal_intact(tx, rows)
    return mask.records([row for row, _ in opened], [record for _, record in opened])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) and not _is_pair(value) else [value]


def _is_pair(value: Any) -> bool:
    """LangChain's shorthand `("user", "Hi")`."""
    return isinstance(value, list) and list(map(type, value)) == [str, str]


def _plain(value: Any) -> Any:
    """Without the marks that keep structure from being redacted. Bytes become null."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if not isinstance(value, dict):
        return value
    if _FIXED in value:
        return value[_FIXED] if isinstance(value[_FIXED], str) else _plain(value.get("data"))
    return {name: _plain(member) for name, member in value.items()}
