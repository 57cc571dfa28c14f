"""Read the chat of a LangGraph thread, which the checkpointer keeps in a run's records.

The layout is that of the client's `memsteward.langgraph.layout`, and the encoding of its `codec`.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from memory_api.core.chat_messages import Message, id_of, is_message
from memory_api.core.paging import PageRequest
from memory_api.core.settings import MIB
from memory_api.runs import deadlines, steps
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

_FIXED = "$fixed"
_CHANNEL = "messages"


def unlogged(tx: Transaction, run: Run) -> list[Message]:
    """The messages of its latest checkpoint that the run's log lacks. Any other run has none."""
    found = {id_of(message): message for message in _messages(tx, run)} if run.record_count else {}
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
        run = deadlines.record_change(tx, space, run, **totals)
        steps.add_step(tx, run, messages, by_token=run.has_token_records)
        tx.audit("run.step", [run.public_id], revision=run.revision)
    return run


def _messages(tx: Transaction, run: Run) -> Iterator[Message]:
    first, folders = PageRequest(limit=1), ["checkpoints//"]
    latest, _ = queries.run_records.page(
        tx, run, first, folders, max_position=None, ascending=False, max_bytes=MIB
    )
    for _, record in unseal_intact(tx, latest):
        match record["value"]:
            case {"$fixed": {"checkpoint": {"channel_versions": dict(versions)}}}:
                # Other lists may be an agent's own prompts, so they count only in its absence.
                for channel in [_CHANNEL] if _CHANNEL in versions else sorted(versions):
                    if not channel.startswith(("__", "branch:")):
                        yield from _of_channel(tx, run, channel, versions[channel])


def _of_channel(tx: Transaction, run: Run, channel: str, version: Any) -> Iterator[Message]:
    name = "/".join(quote(str(part), safe=":|") for part in ("values", "", channel, version))
    values = [record["value"] for record in _records(tx, run, name)]
    if not values:  # A delta channel has only its writes.
        writes = [record["value"] for record in _records(tx, run, "writes//")]
        values = [write["value"] for write in writes if _is_write_to(channel, write)]
    items = [item for value in map(_plain, values) for item in _listed(value)]
    for index, item in enumerate(items):
        message = dict(zip(("role", "content"), item, strict=True)) if _is_pair(item) else item
        if is_message(message):
            yield {**message, "id": id_of(message) or f"{channel}/{index}"}


def _records(tx: Transaction, run: Run, selector: str) -> list[Any]:
    rows = sorted(queries.run_records.selected(tx, run, [selector]), key=lambda row: row.number)
    return [record for _, record in unseal_intact(tx, rows)]


def _is_write_to(channel: str, write: Any) -> bool:
    match write:
        case {"$fixed": {"channel": written}, "value": _}:
            return bool(written == channel)
    return False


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
