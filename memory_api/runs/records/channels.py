"""Tell which channel of a LangGraph thread a record is a value of, or a write to.

The layout is that of the client's `memsteward.langgraph.layout`.
"""

from typing import Any
from urllib.parse import quote, unquote

from memory_api.core.paging import PageRequest
from memory_api.core.settings import MIB
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.runs import Run, RunRecord
from memory_api.store.transaction import Transaction


def name(*segments: object) -> str:
    return "/".join(quote(str(segment), safe=":|") for segment in segments)


def of_record(record: Any) -> str | None:
    match record["name"].split("/"):
        case ["values", _, channel, _]:
            return unquote(channel)
    return written_to(record)


def written_to(record: Any) -> str | None:
    match record["value"]:
        case {"$fixed": {"channel": str(channel)}, "value": _}:
            return channel if record["name"].startswith("writes/") else None
    return None


def value_of(record: Any) -> Any:
    """A write's is inside it. Any other record's is its own."""
    return record["value"] if written_to(record) is None else record["value"]["value"]


def with_value(record: dict[str, Any], value: Any) -> dict[str, Any]:
    is_write = written_to(record) is not None
    return record | {"value": record["value"] | {"value": value} if is_write else value}


def last_version(
    tx: Transaction, run: Run, record: Any, channel: str
) -> list[tuple[RunRecord, Any]]:
    """Of the channel in the record's namespace."""
    folder = name("values", unquote(record["name"].split("/")[1]), channel) + "/"
    return last_in(tx, run, folder)


def last_in(tx: Transaction, run: Run, folder: str) -> list[tuple[RunRecord, Any]]:
    rows, _ = queries.run_records.page(
        tx, run, PageRequest(limit=1), [folder], max_position=None, ascending=False, max_bytes=MIB
    )
    return unseal_intact(tx, rows)
