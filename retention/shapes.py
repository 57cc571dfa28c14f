"""List the strings in a run's JSON, and tell structure from text that may be redacted."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

# A shape describes a value, or each item if the value is a list. Callers name `data` (any JSON),
# `message` (a chat message), `patch` (RFC 6902), `schema` (JSON Schema), `fixed` (never
# redacted) or `marked` (data in which every member named `$fixed` is fixed); the others are parts.
# A mapping gives the shapes of an object's fields, and the rest are `data`.
Shape: TypeAlias = (
    Literal["data", "message", "patch", "schema", "fixed", "marked"]
    | Literal["block", "call", "arguments", "named schemas"]
    | Mapping[str, "Shape"]
)
Path: TypeAlias = tuple[str | int, ...]

_IDS: Mapping[str, Shape] = dict.fromkeys(
    ("type", "id", "tool_call_id", "tool_use_id", "call_id", "toolCallId"), "fixed"
)
_CALL: Mapping[str, Shape] = {
    **_IDS,
    "name": "fixed",
    "server_name": "fixed",
    "toolName": "fixed",
    "state": "fixed",
    "toolInvocation": "call",
    "function": "call",
    "custom": "call",
    "arguments": "arguments",
    "cache_control": "fixed",
}
_BLOCK: Mapping[str, Shape] = {
    **_IDS,
    "content": "block",
    "source": "block",
    "citations": "block",
    **dict.fromkeys(("media_type", "mediaType", "mime_type", "mimeType"), "fixed"),
    "cache_control": "fixed",
}
_GEMINI_PART: Mapping[str, Shape] = {
    **dict.fromkeys(("functionCall", "function_call"), "call"),
    **dict.fromkeys(("functionResponse", "function_response"), "call"),
    **dict.fromkeys(
        ("inlineData", "inline_data", "fileData", "file_data"),
        dict.fromkeys(("mimeType", "mime_type"), "fixed"),
    ),
}
# The AI SDK wraps a result in an object whose `type` says how to read its `value`.
_WRAPPED_RESULT: Mapping[str, Shape] = {**_CALL, "output": {"type": "fixed"}}
_MESSAGE: Mapping[str, Shape] = {
    **_IDS,
    "role": "fixed",
    "content": "block",
    "parts": "block",
    "tool_calls": "call",
    "toolInvocations": "call",
    "function_call": "call",
    "memsteward": {"origin": "fixed", "original": "marked"},
}
_TOOL_MESSAGE: Mapping[str, Shape] = {**_MESSAGE, "name": "fixed"}
# An item of OpenAI's Responses, or LangChain's envelope around a message.
_WITHOUT_ROLE: Mapping[str, Shape] = {
    **_MESSAGE,
    "status": "fixed",
    **dict.fromkeys(("output", "summary"), "block"),
    **dict.fromkeys(("data", "kwargs"), "message"),
}
_ITEM: Mapping[str, Shape] = {**_WITHOUT_ROLE, **_CALL}
_PATCH: Mapping[str, Shape] = {"op": "fixed", "path": "fixed", "from": "fixed"}
NAMED_SCHEMAS = (
    *("properties", "patternProperties", "$defs", "definitions"),
    *("dependentSchemas", "dependencies"),
)
_SCHEMA: Mapping[str, Shape] = {
    **dict.fromkeys(("type", "format", "pattern", "required", "dependentRequired"), "fixed"),
    **dict.fromkeys(("$schema", "$id", "id", "$anchor", "$dynamicAnchor"), "fixed"),
    **dict.fromkeys(("$ref", "$dynamicRef", "$recursiveRef"), "fixed"),
    **dict.fromkeys(("const", "enum", "default", "examples"), "data"),
    **dict.fromkeys(NAMED_SCHEMAS, "named schemas"),
}


class StringValue(NamedTuple):
    path: Path
    text: str
    shape: Shape


def string_values(value: Any, shape: Shape = "data", path: Path = ()) -> Iterator[StringValue]:
    """Every string value, in an order that depends neither on the shape nor on the order of keys.

    The erasure ledger refers to strings by their place in this order, so it must never change.
    """
    if isinstance(value, str):
        yield StringValue(path, value, shape)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from string_values(item, shape, (*path, index))
    elif isinstance(value, dict):
        fields = field_shapes(value, shape)
        for key in sorted(value):
            inner = shape if shape == "fixed" else fields.get(key, "data")
            yield from string_values(value[key], inner, (*path, key))


def is_tool_block(kind: str) -> bool:
    """Whether a block of this `type` holds a tool's call or its result."""
    return kind.startswith(("tool-", "dynamic-tool")) or kind.endswith(
        ("tool_result", "tool_use", "_call")
    )


def field_shapes(value: dict[str, Any], shape: Shape) -> Mapping[str, Shape]:
    match shape:
        case "message":
            # On other messages, `name` is the speaker's.
            if value.get("role") is not None:
                return _TOOL_MESSAGE if value["role"] in ("tool", "function") else _MESSAGE
            is_tools = str(value.get("type")).endswith(("tool", "function", "_call", "_output"))
            return _ITEM if is_tools else _WITHOUT_ROLE
        case "block" if isinstance(kind := value.get("type"), str):
            if kind == "tool-result":
                return _WRAPPED_RESULT
            return _CALL if is_tool_block(kind) and not kind.endswith("tool_result") else _BLOCK
        case "block":
            return _GEMINI_PART
        case "call":
            return _CALL
        case "patch":
            return _PATCH
        case "schema":
            return {name: _SCHEMA.get(name, "schema") for name in value}
        case "named schemas":
            return dict.fromkeys(value, "schema")
        case "marked":
            return {name: "fixed" if name == "$fixed" else "marked" for name in value}
        case str():
            return {}
        case _:
            return shape
