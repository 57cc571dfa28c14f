"""Read a record in the format that its shape shows, so that a file may mix formats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from memory_api.governance.export.exporters import EXPORTERS
from memory_api.ops.imports import conversations, fields, graphs, json_records, memories, notes
from memory_api.ops.imports.dates import Dates
from memory_api.ops.imports.erased import ref_of
from memory_api.ops.imports.items import (
    Broken,
    BrokenRecord,
    Entry,
    ImportOptions,
    Item,
    Place,
    Skipped,
)

# The rest of our own export, and what others than the user say in a transcript.
_OTHER_LINES = {*EXPORTERS, "end", *memories.NOT_THE_USER} - {"memory"}


@dataclass(frozen=True)
class Records:
    options: ImportOptions
    dates: Dates

    def of_json(self, record: Any, place: Place) -> Iterator[Entry]:
        if isinstance(record, str):
            record = {self.options.text_field or "content": record}
        return self._owned(record, self._by_shape(record, place), place)

    def of_row(self, row: dict[str, str], place: Place) -> Iterator[Entry]:
        def entries() -> Iterator[Entry]:
            if row.keys() >= {"status", "trust"} and ref_of(row.get("id")):
                yield memories.read_exported_row(row, place, self.dates)
            else:
                yield memories.read_memory(row, place, self.dates, self.options.text_field)

        return self._owned(row, entries(), place)

    def _owned(self, record: Any, entries: Iterable[Entry], place: Place) -> Iterator[Entry]:
        """Only a record that has something to import needs an owner."""
        field = self.options.owner_field
        try:
            for entry in entries:
                if field and isinstance(entry, Item) and not entry.owner:
                    entry = replace(entry, owner=fields.owner_in(record, field))
                yield entry
        except BrokenRecord as error:
            yield Broken(str(error), place)
        except RecursionError:
            yield Broken("values are nested too deeply", place)

    def _by_shape(self, record: Any, place: Place) -> Iterator[Entry]:
        if not isinstance(record, dict):
            raise BrokenRecord("a record must be a JSON object")
        record_type, dates = fields.keyword(record.get("type")), self.dates
        if "mapping" in record:
            yield from conversations.read_chatgpt(record, place, dates)
        elif "chat_messages" in record:
            yield from conversations.read_claude(record, place, dates)
        elif "conversations_memory" in record or "project_memories" in record:
            yield from notes.read_claude_memory(record, place, dates)
        elif record_type in _OTHER_LINES:
            yield Skipped("a line whose type is not memory", place)
        elif isinstance(record.get("messages"), list) and not _has_text(record):
            yield from conversations.read_messages(record, place, dates)
        elif record_type == "entity" or "entityType" in record:
            yield from graphs.read_entity(record, place)
        elif record_type == "relation" or _is_relation(record):
            yield graphs.read_relation(record, place)
        elif is_exported(record):
            yield memories.read_exported(record, place, dates)
        elif _is_listing(record):
            yield from self._listing(record, place)
        else:
            if record_type in ("", "memory"):
                record = {name: value for name, value in record.items() if name != "type"}
            yield memories.read_memory(record, place, dates, self.options.text_field)

    def _listing(self, listing: dict[str, Any], place: Place) -> Iterator[Entry]:
        count = 0
        for name, value in listing.items():
            if name in json_records.LISTS and isinstance(value, list):
                for record in value:
                    count += 1
                    yield from self.of_json(record, place.within("record", count))
            elif isinstance(value, list) and value:
                yield Skipped("a list beside the memories", place)
        if listing.get("next") or listing.get("next_cursor"):
            yield Skipped("a link to a further page of the listing", place)


def _is_relation(record: dict[str, Any]) -> bool:
    return "relationType" in record or (
        record.keys() >= {"source", "relationship"} and not _has_text(record)
    )


def is_exported(record: dict[str, Any]) -> bool:
    return isinstance(record.get("memory"), dict) or record.keys() >= {"id", "revision", "status"}


def _is_listing(record: dict[str, Any]) -> bool:
    has_list = any(isinstance(record.get(name), list) for name in json_records.LISTS)
    return has_list and not _has_text(record)


def _has_text(record: dict[str, Any]) -> bool:
    return any(name in record for name in fields.ALIASES["content"][:3])
