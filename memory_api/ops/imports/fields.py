"""Recognize a memory's fields under the names that files give them, and parse their values."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from memory_api.ops.imports.items import MARK_UNDECODABLE, BrokenRecord, check_storable

# Of several names that a record has for one field, the first listed here is used.
ALIASES: Mapping[str, tuple[str, ...]] = {
    "content": ("content", "memory", "text", "note", "notes", "message", "body"),
    "observed_at": ("observed_at", "created_at", "date", "timestamp", "created", "datetime"),
    "expires_at": ("expires_at", "expiration_date", "expires", "expiry"),
    "tags": ("tags", "tag", "categories", "category"),
    "id": ("id", "uuid", "memory_id"),
    "owner": ("owner", "user_id"),
    **{
        name: (name,)
        for name in (
            *("kind", "key", "namespace", "value", "index", "ttl_seconds", "metadata"),
            *("subjects", "readers", "purposes", "sensitivity", "provenance"),
        )
    },
    **{
        name: (f"provenance_{name}", name)
        for name in ("source", "ref", "speaker", "episode", "origin")
    },
}

CHOICES: Mapping[str, tuple[str, ...]] = {
    "kind": ("fact", "preference", "episode", "procedure", "summary"),
    "sensitivity": ("normal", "personal", "restricted"),
    "source": ("user", "document", "import", "tool", "model"),
}


def field_name(written: str) -> str:
    """One spelling for `Observed At`, `observedAt` and `OBSERVED_AT`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", written)
    return "_".join(re.findall(r"[^\s_.:*#\-\ufeff]+", spaced.casefold()))


def known_fields(names: Collection[str]) -> dict[str, str]:
    """For each of a memory's fields that is among these names, the name that it goes by."""
    return {
        field: alias
        for field, aliases in ALIASES.items()
        for alias in reversed(aliases)
        if alias in names
    }


def look_up(record: Mapping[str, Any], name: str) -> Any:
    """A field that the operator names: in any spelling, as a path with dots, or in `metadata`."""
    if name in record:
        return record[name]
    spellings = {field_name(written): value for written, value in record.items()}
    if field_name(name) in spellings:
        return spellings[field_name(name)]
    first, dot, rest = name.partition(".")
    for outer, inner in ((field_name(first) if dot else None, rest), ("metadata", name)):
        if outer is not None:
            with suppress(BrokenRecord):
                if (found := look_up(as_object(spellings.get(outer), outer), inner)) is not None:
                    return found
    return None


def owner_in(record: Mapping[str, Any], field: str) -> str:
    """Pinecone and spreadsheets give the number 7 as 7.0."""
    found = look_up(record, field)
    if isinstance(found, float) and found.is_integer() and abs(found) < 2**53:
        found = int(found)
    if found is not None and type(found) not in (str, int):
        raise BrokenRecord(f"the owner in {field} must be text or a whole number")
    owner = "" if found is None else str(found).strip()
    # Or all the rows that belong to nobody would go to one owner.
    if owner.lower() in ("", "null", "none", "nan", "n/a", "#n/a", "undefined", "\\n"):
        raise BrokenRecord(f"there is no owner in the field {field}")
    return str(check_storable({"owner": owner})["owner"])


def without(record: Mapping[str, Any], text: Any, depth: int = 3) -> dict[str, Any]:
    """Less the fields that hold this text, which a correction would leave behind in them."""
    kept = {}
    for name, value in record.items():
        if depth and (isinstance(value, dict) or (isinstance(value, str) and value[:1] == "{")):
            with suppress(BrokenRecord):
                inner = as_object(value, name)
                if value != text and (rest := without(inner, text, depth - 1)) != inner:
                    value = rest or None
        if value is not None and value != text:
            kept[name] = value
    return kept


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of both. One of the second gets another name if its own is taken."""
    both = dict(first)
    for name, value in second.items():
        while name in both and both[name] != value:
            name += "_"
        both[name] = value
    return both


def no_text(text_field: str | None) -> str:
    if text_field:
        return f"there is no text in the field {text_field}"
    return "there is no text in a field named content, memory or text; name it with --text-field"


def keyword(value: Any) -> str:
    """One spelling for a word from a fixed set, however it was typed. None gives no word."""
    written = "" if value is None else str(value)
    return unicodedata.normalize("NFKC", written).strip().removesuffix(".").lower()


def is_true(value: Any) -> bool:
    return keyword(value) in ("true", "t", "yes", "y", "1", "1.0")


def as_text(value: Any, field: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BrokenRecord(f"{field} must be text")
    return str(value)


def as_content(value: Any, field: str = "content") -> str:
    """Text, or a chat message's list of parts, less its images, tool calls and results."""
    if isinstance(value, bytes):
        return value.decode("utf-8", MARK_UNDECODABLE)
    if isinstance(value, dict) and isinstance(value.get("parts"), list):
        value = value["parts"]
    if not isinstance(value, list) or not all(isinstance(part, str | dict) for part in value):
        return as_text(value, field)
    texts = (
        part if isinstance(part, str) else part.get("text")
        for part in value
        if isinstance(part, str) or keyword(part.get("type")) in ("", "text", "input_text")
    )
    return "\n".join(text for text in texts if isinstance(text, str) and text)


def as_choice(value: Any, field: str) -> str:
    if (choice := keyword(value)) not in CHOICES[field]:
        raise BrokenRecord(f"{field} must be one of {', '.join(CHOICES[field])}")
    return choice


def as_list(value: Any, field: str) -> list[str]:
    """A JSON list, or the same in a cell: as JSON, or parted by commas, semicolons or bars."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _from_cell(value, field)
    if isinstance(value, list):
        return [as_text(item, f"each of {field}") for item in value]
    items = [item.strip() for item in re.split(r"[,;|\n]", as_text(value, field))]
    return [item for item in items if item]


def as_object(value: Any, field: str) -> dict[str, Any]:
    value = _from_cell(value, field) if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise BrokenRecord(f"{field} must be a JSON object")
    return value


def as_number(value: Any, field: str) -> int | float:
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 20:
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BrokenRecord(f"{field} must be a number")
    return value


def _from_cell(cell: str, field: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise BrokenRecord(f"{field} is not valid JSON") from None
