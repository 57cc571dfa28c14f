"""Turn ADK's events and state into the JSON of `memsteward.redactable`."""

import math
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from memsteward import redactable
from memsteward.redactable import FIXED

# Fields of ADK's own types. In a plain dictionary, these names may hold anyone's words.
_STRUCTURE = frozenset(
    {"id", "invocation_id", "rewind_before_invocation_id", "long_running_tool_ids"}
    | {"author", "role", "name", "mime_type", "transfer_to_agent", "route"}
    | {"branch", "isolation_scope", "path", "output_for", "error_code", "model_version"}
)


def encode(value: Any, is_structure: bool = False) -> Any:
    """Other objects take their JSON form, or else their `repr`, as in ADK's database service."""
    match value:
        case Enum():
            return encode(value.value, is_structure=True)
        case str():
            return {FIXED: value} if is_structure else value
        case float() if not math.isfinite(value):
            return redactable.non_finite(value)
        case None | int() | float():
            return value
        case bytes() | bytearray():
            return redactable.binary(value)
        case date():
            return {FIXED: value.isoformat()}
        case list() | tuple() | set() | frozenset():
            return [encode(item, is_structure) for item in value]
        case Mapping() if redactable.needs_pairs(value):
            return redactable.pairs(encode(list(value.items())))
        case Mapping():
            return {name: encode(item) for name, item in value.items()}
        case BaseModel() if any(c.__module__.startswith("google.") for c in type(value).__mro__):
            return _fields(value)
    plain = to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64")
    return _marked(encode(plain), {text for data in _bytes_in(value) for text in _spellings(data)})


def decode(document: Any) -> Any:
    return redactable.decode(document)


def _bytes_in(value: Any) -> Iterator[bytes]:
    if isinstance(value, bytes | bytearray):
        yield bytes(value)
    elif isinstance(value, BaseModel):
        yield from _bytes_in(dict(iter(value)))
    elif is_dataclass(value):
        yield from _bytes_in([getattr(value, field.name, None) for field in fields(value)])
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _bytes_in(item)


def _spellings(data: bytes) -> set[str]:
    """Those in which no words can be found. Bytes that a model writes as UTF-8 are searched."""
    return {b64encode(data).decode(), urlsafe_b64encode(data).decode(), data.hex()} - {""}


def _marked(document: Any, binary: set[str]) -> Any:
    """So that a receipt counts them as out of reach."""
    match document:
        case str() if document in binary:
            return redactable.binary_text(document)
        case list() if binary:
            return [_marked(item, binary) for item in document]
        case dict() if binary:
            return {name: _marked(item, binary) for name, item in document.items()}
    return document


def _fields(model: BaseModel) -> dict[str, Any]:
    declared = type(model).model_fields
    return {
        name: encode(value, is_structure=name in _STRUCTURE)
        for name, value in model
        if not (value is None and name in declared and declared[name].default is None)
    }
