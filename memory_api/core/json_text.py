"""Write compact JSON, and parse JSON that can be stored exactly."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from memory_api.core.errors import Invalid, field_path

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Room for the request's own objects and lists around a caller's deepest value.
_ENVELOPE_LEVELS = 4
# The keys inside these are the caller's data, so an error does not name them.
_FREE_FORM = frozenset(
    {"metadata", "value", "state", "state_schema", "args", "result", "messages", "patch", "put"}
)


def to_json(value: Any) -> str:
    return _COMPACT.encode(value)


def deeper_than(value: Any, levels: int) -> bool:
    level = [value]
    for _ in range(levels):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return False
    return any(isinstance(item, dict | list) for item in level)


def parse_json(body: bytes, max_depth: int) -> Any:
    too_deep = f"must be nested at most {max_depth} levels deep"
    try:
        text = body.decode("utf-8-sig")
        document = json.loads(
            text, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_without_repeats
        )
    except UnicodeDecodeError as error:
        raise Invalid.field("body", f"is not UTF-8 at byte {error.start}") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Invalid.field("body", f"is not JSON at {where}") from None
    except ValueError:
        raise Invalid.field("body", "holds a number that is not finite, or is too long") from None
    except RecursionError:
        raise Invalid.field("body", too_deep) from None
    allowed = max_depth + _ENVELOPE_LEVELS
    if text.count("[") + text.count("{") > allowed and deeper_than(document, allowed):
        members = document.items() if isinstance(document, dict) else ()
        deep = next(([name] for name, value in members if deeper_than(value, allowed - 1)), [])
        raise Invalid.field(field_path(deep), too_deep)
    if _ESCAPED_SURROGATE.search(text) and (path := _lone_surrogate(document)) is not None:
        raise Invalid.field(field_path(path), "holds half of a surrogate pair, which is not text")
    return document


def refuse_repeated_keys(body: bytes) -> None:
    """For a body that another parser reads, and whose other faults are its to report."""
    with suppress(ValueError, RecursionError):
        json.loads(body, object_pairs_hook=_without_repeats, parse_int=str)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        # The key may be content, so it is not named.
        raise Invalid.field(
            "body",
            "gives a key twice in one object. Give each once; a range is written "
            '{"$gte": 1, "$lte": 9}',
        )
    return members


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError
    return number


def _lone_surrogate(value: Any) -> list[str | int] | None:
    if isinstance(value, str):
        return [] if _SURROGATE.search(value) else None
    if isinstance(value, dict | list):
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            if _lone_surrogate(name) is not None:
                return []
            if (path := _lone_surrogate(member)) is not None:
                return [name] if name in _FREE_FORM else [name, *path]
    return None
