"""JSON whose strings an erasure can redact, as the adapters store it.

Whatever JSON lacks, and whatever must survive a redaction, is an object with the member `$fixed`,
which the service never redacts, unless it is a key among pairs:

    {"$fixed": "call-1"}                              a string that is structure, not words
    {"$fixed": {"bytes": "AAE="}}                     a binary value, or likewise a `float`
    {"$fixed": "AAE=", "bytes": true}                 a binary value that comes back as this text
    {"$fixed": {"pairs": 1}, "data": [[1, "one"]]}    a dictionary with keys that JSON lacks
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from typing import Any

FIXED = "$fixed"


def binary(value: bytes | bytearray, kind: str = "bytes") -> dict[str, Any]:
    return {FIXED: {kind: b64encode(value).decode()}}


def binary_text(text: str) -> dict[str, Any]:
    return {FIXED: text, "bytes": True}


def non_finite(value: float) -> dict[str, Any]:
    return {FIXED: {"float": str(value)}}


def needs_pairs(mapping: Mapping[Any, Any]) -> bool:
    return FIXED in mapping or not all(isinstance(name, str) for name in mapping)


def pairs(encoded: list[Any]) -> dict[str, Any]:
    return {FIXED: {"pairs": len(encoded)}, "data": encoded}


def unknown_form(mark: Any, data: Any) -> Any:
    raise ValueError("This was written by a newer version of memsteward-client.")


def decode(document: Any, other_form: Callable[[Any, Any], Any] = unknown_form) -> Any:
    """`other_form` is given the mark and the decoded data of an adapter's own forms."""
    if isinstance(document, list):
        return [decode(item, other_form) for item in document]
    if not isinstance(document, dict):
        return document
    if FIXED not in document:
        return {name: decode(item, other_form) for name, item in document.items()}
    data = decode(document.get("data"), other_form)
    match document[FIXED]:
        case str() as text:
            return text
        case {"float": text}:
            return float(text)
        case {"bytes": text}:
            return b64decode(text)
        case {"bytearray": text}:
            return bytearray(b64decode(text))
        case {"pairs": _}:
            return _mapping(data)
    return other_form(document[FIXED], data)


def _mapping(pairs: list[Any]) -> dict[Any, Any]:
    """Keys that were redacted as strings may have become equal."""
    mapping: dict[Any, Any] = {}
    for key, item in pairs:
        name = _hashable(key)
        while isinstance(name, str) and name in mapping:
            name += "+"
        mapping[name] = item
    return mapping


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
