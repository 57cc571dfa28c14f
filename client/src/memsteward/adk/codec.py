"""Turn ADK's events and state into JSON and back, so that their words can be redacted.

Whatever JSON lacks, and whatever must survive a redaction, is an object with the member `$fixed`:

    {"$fixed": "call-1"}             an id, role, tool name or member of an enum
    {"$fixed": {"bytes": "AAE="}}    a binary value
"""

import math
from base64 import b64decode, b64encode
from collections.abc import Mapping
from datetime import date
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

_FIXED = "$fixed"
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
            return {_FIXED: value} if is_structure else value
        case float() if not math.isfinite(value):
            return {_FIXED: {"float": str(value)}}
        case None | int() | float():
            return value
        case bytes() | bytearray():
            return {_FIXED: {"bytes": b64encode(value).decode()}}
        case date():
            return {_FIXED: value.isoformat()}
        case list() | tuple() | set() | frozenset():
            return [encode(item, is_structure) for item in value]
        case Mapping() if _FIXED in value or not all(isinstance(name, str) for name in value):
            return {_FIXED: {"pairs": len(value)}, "data": encode(list(value.items()))}
        case Mapping():
            return {name: encode(item) for name, item in value.items()}
        case BaseModel() if any(c.__module__.startswith("google.") for c in type(value).__mro__):
            return _fields(value)
    return encode(to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64"))


def decode(document: Any) -> Any:
    if isinstance(document, list):
        return [decode(item) for item in document]
    if not isinstance(document, dict):
        return document
    if _FIXED not in document:
        return {name: decode(item) for name, item in document.items()}
    match document[_FIXED]:
        case str() as text:
            return text
        case {"float": text}:
            return float(text)
        case {"bytes": text}:
            return b64decode(text)
        case {"pairs": _}:
            return {_hashable(key): item for key, item in decode(document["data"])}
    raise ValueError("This session was written by a newer version of memsteward-client.")


def _fields(model: BaseModel) -> dict[str, Any]:
    declared = type(model).model_fields
    return {
        name: encode(value, is_structure=name in _STRUCTURE)
        for name, value in model
        if not (value is None and name in declared and declared[name].default is None)
    }


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
