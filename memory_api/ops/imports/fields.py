"""Recognize a memory's fields under the names that files give them, and parse their values."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from memory_api.ops.imports.items import BrokenRecord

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
