"""Read one memory from a CSV row, a JSON line, mem0's listing or our own export, or a payload."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memory_api.core import spreadsheets
from memory_api.ops.imports import fields
from memory_api.ops.imports.dates import AmbiguousDate, Dates
from memory_api.ops.imports.items import (
    BrokenRecord,
    Item,
    Place,
    Skipped,
    check_storable,
    digest,
    origin,
)

_READERS: Mapping[str, Callable[[Any, str], Any]] = {
    "content": fields.as_content,
    "key": fields.as_text,
    **dict.fromkeys(("kind", "sensitivity"), fields.as_choice),
    **dict.fromkeys(("tags", "subjects", "readers", "purposes", "namespace"), fields.as_list),
    "metadata": fields.as_object,
    "ttl_seconds": fields.as_number,
}
_PROVENANCE = ("source", "ref", "speaker", "episode", "origin")
_SET_BY_SERVER = ("written_by", "confirmed_by", "run_id", "message")
# mem0's bookkeeping changes from one listing to the next, and would make an old memory look new.
_BOOKKEEPING = ("updated_at", "hash", "score", "structured_attributes")
_SHARED = {"observed_at", "expires_at", "kind", "tags", "owner", "id"}
_SHARED |= {"subjects", "sensitivity", "readers", "purposes"}
_SPEAKER_FIELDS = ("role", "speaker", "sender", "author", "author_role", "from")
_NEVER = {"", "0", "0.0", "false", "null", "none", "nan", "nat", "n/a", "-", "\\n"}
_NEVER |= {"0001-01-01t00:00:00z", "0000-00-00 00:00:00"}

NOT_THE_USER = {"assistant", "ai", "bot", "model", "system", "tool", "tool_result", "function"}
NOT_THE_USER |= {"developer", "chatbot", "chatgpt", "gpt"}


def read_memory(
    record: dict[str, Any], place: Place, dates: Dates, text_field: str | None = None
) -> Item | Skipped:
    """Fields that a memory does not have are kept in its metadata."""
    text = fields.look_up(record, text_field) if text_field else None
    given, others = _sort_fields(record, text)
    if reason := _left_out(given, others):
        return Skipped(reason, place)
    if text_field and text is None:
        raise BrokenRecord(fields.no_text(text_field))
    if "content" not in given and "role" in others and "parts" in others:
        given["content"] = others.pop("parts")
    if isinstance(given.get("content"), list) and not fields.as_content(given["content"]).strip():
        return Skipped("a turn without text", place)
    return replace(_item(given, others, place, dates), is_archived=_is_archived(others))


def read_payload(
    text: str, record: dict[str, Any], place: Place, dates: Dates, id_: str = ""
) -> Item | Skipped:
    """Another program's fields, which cannot be edited to suit, and may only share our names.

    Its `key` would make one record replace another, so only those in `_SHARED` are read.
    """
    given: dict[str, Any] = {}
    others = {name: value for name, value in record.items() if value not in (None, "")}
    spellings = {fields.field_name(name): name for name in reversed(others)}
    for field, alias in fields.known_fields(spellings).items():
        if field in _SHARED and _suits(field, others[spellings[alias]], dates):
            given[field] = others.pop(spellings[alias])
    if reason := _left_out(given, others):
        return Skipped(reason, place)
    item = _item({**given, "content": text, "id": id_}, others, place, dates)
    return replace(item, is_archived=_is_archived(others))


def with_ref(item: Item, ref: str) -> Item:
    """Unless it has its own."""
    body = {**item.body, "provenance": {"ref": ref, **item.body["provenance"]}}
    return replace(item, body=check_storable(body))


def _suits(field: str, value: Any, dates: Dates) -> bool:
    """A label or an expiry that cannot be read must break the record, and not be passed over."""
    try:
        if field == "observed_at":
            dates.read(value, field)
        elif field in ("kind", "tags"):
            _READERS[field](value, field)
    except AmbiguousDate:
        raise
    except BrokenRecord:
        return False
    return True


def _left_out(given: dict[str, Any], others: dict[str, Any]) -> str | None:
    said = _keywords(others)
    # A row that gives its source has said whose words they are.
    speaker = "" if "source" in given else fields.keyword(given.get("speaker"))
    if {speaker, *(said.get(name) for name in _SPEAKER_FIELDS)} & NOT_THE_USER:
        return "not a user's turn"
    if others.get("replaced_by"):
        return "replaced by a later memory"
    if (
        {said.get("state"), said.get("status")} & {"deleted", "removed", "trashed"}
        or any(fields.is_true(said.get(name)) for name in ("deleted", "is_deleted"))
        or said.get("deleted_at", "") not in _NEVER
    ):
        return "a memory that was deleted"
    return None


def _is_archived(others: dict[str, Any]) -> bool:
    """OpenMemory keeps a paused memory from its apps too."""
    said = _keywords(others)
    return (
        "archived" in (said.get("state"), said.get("status"))
        or said.get("state") == "paused"
        or any(fields.is_true(said.get(name)) for name in ("archived", "is_archived"))
    )


def _keywords(record: dict[str, Any]) -> dict[str, str]:
    return {
        fields.field_name(name): fields.keyword(value)
        for name, value in record.items()
        if not isinstance(value, dict | list)
    }


def _item(given: dict[str, Any], others: dict[str, Any], place: Place, dates: Dates) -> Item:
    if "content" not in given and "value" not in given:
        raise BrokenRecord(fields.no_text(None))
    body = {name: read(given[name], name) for name, read in _READERS.items() if name in given}
    body |= {name: given[name] for name in ("value", "index") if name in given}
    for name in ("observed_at", "expires_at"):
        if name in given:
            body[name] = dates.read(given[name], name)
    if others:
        body["metadata"] = fields.merged(body.get("metadata", {}), others)
    body["provenance"] = _provenance(given, body)
    owner = fields.as_text(given["owner"], "owner") if "owner" in given else None
    return Item(check_storable(body), place, former_owner=owner)


def read_exported(line: dict[str, Any], place: Place, dates: Dates) -> Item | Skipped:
    """A line of our own export, which holds a memory as GET returns it."""
    memory = line["memory"] if isinstance(line.get("memory"), dict) else line
    if memory.get("status") == "pending":
        # Written anew it could become active, though nobody has approved it.
        return Skipped("a memory that awaits review", place)
    if line.get("held"):
        return Skipped("a memory that was erased or had expired, and that a hold kept", place)
    provenance = dict(fields.as_object(memory.get("provenance") or {}, "provenance"))
    sources = fields.as_list(provenance.pop("derived_from", None) or [], "derived_from")
    settable = {name: memory[name] for name in fields.ALIASES if name in memory}
    value = settable.pop("value", None)  # Here it is never a column with another meaning.
    given, others = _sort_fields({**settable, "provenance": provenance})
    item = _item(given if value is None else {**given, "value": value}, others, place, dates)
    ids = {
        name: fields.as_text(memory.get(name) or "", name) or None
        for name in ("id", "superseded_by", "part_of")
    }
    # Release 0.1.0, which had no pins, does not say who wrote in person.
    may_be_persons = "pinned" not in memory and item.body.get("kind") != "summary"
    return replace(
        item,
        body={**item.body, "pinned": True} if fields.is_true(memory.get("pinned")) else item.body,
        former_id=ids["id"],
        former_sources=tuple(sources),
        was_confirmed=memory.get("trust") == "confirmed",
        # Unless the line says otherwise, it may be the oldest revision, which any purge has erased.
        former_revision=_count(memory.get("revision")) or 1,
        former_successor=ids["superseded_by"],
        former_episode=ids["part_of"],
        message=_count(provenance.get("message")),
        by_person=fields.is_true(memory.get("by_person", may_be_persons)),
        is_archived=fields.is_true(memory.get("archived")),
    )


def read_exported_row(row: dict[str, str], place: Place, dates: Dates) -> Item | Skipped:
    """A row of our own export as CSV, where a cell that would be a formula starts with `'`."""
    line: dict[str, Any] = {
        name: cell[1:] if spreadsheets.as_text(cell[1:]) == cell else cell
        for name, cell in row.items()
    }
    if "value" in line:
        with suppress(ValueError, RecursionError):
            line["value"] = json.loads(line["value"])
    line["status"] = fields.keyword(line["status"])
    # It does not say who wrote in person.
    return read_exported({**line, "by_person": True}, place, dates)


def _count(value: Any) -> int | None:
    number = str(value).removesuffix(".0")
    return int(number) if number.isdecimal() and len(number) < 10 else None


def _sort_fields(record: dict[str, Any], text: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
    """A memory's fields under their proper names, and the others under the record's.

    `text` is its content, where the operator has named the field.
    """
    filled = {
        name: value
        for name, value in (record if text is None else fields.without(record, text)).items()
        if value is not None and (not isinstance(value, str) or value.strip())
    }
    spellings = {fields.field_name(name): name for name in reversed(filled)}
    names = {field: spellings[alias] for field, alias in fields.known_fields(spellings).items()}
    # These words are common as column names with other meanings, such as a source that is a URL.
    if (
        "source" in names
        and fields.keyword(filled[names["source"]]) not in fields.CHOICES["source"]
    ):
        del names["source"]
    if "index" in names and not isinstance(filled[names["index"]], bool):
        del names["index"]
    if "value" in names and "key" not in names:
        del names["value"]
    if text is not None:
        names.pop("content", None)
    given = {field: filled.pop(name) for field, name in names.items()}
    given |= {} if text is None else {"content": text}
    from_mem0 = record.keys() >= {"id", "memory"}
    return given, {
        name: value for name, value in filled.items() if not (from_mem0 and name in _BOOKKEEPING)
    }


def _provenance(given: dict[str, Any], body: dict[str, Any]) -> dict[str, Any]:
    written = {name: given[name] for name in _PROVENANCE if name in given}
    written |= fields.as_object(given.get("provenance", {}), "provenance")
    provenance: dict[str, Any] = {"source": "import"}
    for name, value in written.items():
        if value in (None, "", []) or name in _SET_BY_SERVER:
            continue
        if name == "source":
            provenance[name] = fields.as_choice(value, name)
        elif name == "derived_from":
            provenance[name] = fields.as_list(value, name)
        elif name in _PROVENANCE:
            provenance[name] = fields.as_text(value, name)
        else:
            raise BrokenRecord(f"provenance takes only derived_from, {', '.join(_PROVENANCE)}")
    if "origin" not in provenance:
        provenance["origin"] = _origin(fields.as_text(given.get("id", ""), "id").strip(), body)
    return provenance


def _origin(record_id: str, body: dict[str, Any]) -> str:
    counter = record_id.removesuffix(".0")
    if record_id and not counter.isdigit():
        return origin("record", record_id)
    # Every spreadsheet has a row 1, so a number alone would let an erasure block unrelated rows.
    # Spreadsheets also drop zeros and seconds, so neither counts.
    said = [body.get(name, "") for name in ("content", "namespace", "key", "value")]
    return origin("text", digest(counter.lstrip("0"), body.get("observed_at", "")[:10], *said))
