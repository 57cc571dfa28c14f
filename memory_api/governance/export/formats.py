"""Give an export as JSON Lines, a page to read or a spreadsheet, and a receipt as a page."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal
from uuid import UUID
from zoneinfo import ZoneInfo

import jinja2

from memory_api.core import dates, spreadsheets
from memory_api.core.errors import Conflict, Damaged, Invalid, NotFound
from memory_api.core.json_text import to_json
from memory_api.core.paging import PageRequest
from memory_api.erasure import service as erasures
from memory_api.erasure.retry import use_case
from memory_api.governance import owners, plain_words
from memory_api.governance.export import service
from memory_api.memory.schemas import MemoryView
from memory_api.runs import chats
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory, Revision

Format = Literal["jsonl", "html", "csv"]

MEDIA_TYPES: dict[Format, str] = {
    "jsonl": "application/x-ndjson",
    "html": "text/html",
    "csv": "text/csv",
}

_COLUMNS = (
    *("content", "value", "kind", "status", "pinned", "superseded_by", "archived", "source"),
    *("speaker", "ref", "trust", "sensitivity", "readers", "purposes", "subjects", "tags"),
    *("metadata", "key", "namespace", "observed_at", "updated_at", "expires_at", "id"),
)
_AT_A_TIME = 200
_PIECES_IN_A_CHUNK = 1000

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@use_case
def export(
    services: Services,
    caller: Caller,
    owner: str,
    format: Format,
    *,
    held: bool = False,
    timezone: str | None = None,
) -> Iterator[bytes]:
    """Checks access at once, and reads as the result is iterated."""
    if format == "jsonl":
        return service.export(services, caller, owner, held=held)
    if held:
        raise Invalid.field("held", "needs the format jsonl")
    if format == "html" and caller.grant.in_model_hands:
        chats.require_in_person(caller, owner)
    zone = ZoneInfo(timezone or owners.timezone_of(services, caller, owner))
    records = _Records(services, caller, owner)
    if format == "csv":
        return _spreadsheet(records, zone)
    page = _templates.get_template("readable.html").stream(
        records=records, say=plain_words, zone=zone, dates=dates, now=services.clock()
    )
    page.enable_buffering(_PIECES_IN_A_CHUNK)
    return (chunk.encode() for chunk in page)


@use_case
def receipt(services: Services, caller: Caller, erasure_id: UUID, timezone: str) -> str:
    erasure = erasures.get(services, caller, erasure_id)
    if erasure.receipt is None:
        raise Conflict("Only a completed erasure has a receipt.", code="not_completed")
    page = _templates.get_template("receipt.html")
    return page.render(erasure=erasure, say=plain_words, zone=ZoneInfo(timezone), dates=dates)


class _Records:
    def __init__(self, services: Services, caller: Caller, owner: str) -> None:
        self._services, self._caller, self.owner = services, caller, owner
        self._space = service.begin(services, caller, owner)
        self.is_damaged = False

    def memories(self, *, earlier: bool = False) -> Iterator[MemoryView]:
        table = Revision if earlier else Memory
        for batch in service.batches(self._services, self._caller, self._space, tables=[table]):
            self.is_damaged |= None in batch
            yield from (MemoryView.model_validate(line) for line in batch if line)

    def section(self, name: str) -> Iterator[MemoryView]:
        return (memory for memory in self.memories() if _section(memory) == name)

    def chats(self) -> Iterator[chats.Chat]:
        return self._all(chats.list_chats, self.owner)

    def messages(self, run_id: str) -> Iterator[Any]:
        with suppress(NotFound):  # It has been erased meanwhile.
            try:
                yield from self._all(chats.messages, run_id)
            except Damaged:
                self.is_damaged = True

    def _all(self, read: Any, name: str) -> Iterator[Any]:
        request: PageRequest | None = PageRequest(_AT_A_TIME)
        while request:
            page = read(self._services, self._caller, name, request)
            yield from page.items
            request = page.next_cursor and PageRequest(_AT_A_TIME, page.next_cursor)


def _section(memory: MemoryView) -> str:
    if memory.status == "pending":
        return "waiting"
    if memory.superseded_by or memory.is_out_of_date_note:
        return "old"
    return "said" if memory.kind == "episode" and not memory.pinned else "today"


def _spreadsheet(records: _Records, zone: ZoneInfo) -> Iterator[bytes]:
    yield spreadsheets.header(_COLUMNS)
    rows = []
    for memory in records.memories():
        values = vars(memory.provenance) | vars(memory)
        rows.append([_cell(values[name], zone) for name in _COLUMNS])
        if len(rows) == _AT_A_TIME:
            yield spreadsheets.encoded(rows)
            rows.clear()
    if records.is_damaged:
        rows.append(["Some memories are damaged, and were left out."])
    yield spreadsheets.encoded(rows)


def _cell(value: Any, zone: ZoneInfo) -> str:
    if isinstance(value, datetime):
        return dates.local(value, zone).isoformat(" ", "seconds")
    if value in (None, [], {}):
        return ""
    return value if isinstance(value, str) else to_json(value)
