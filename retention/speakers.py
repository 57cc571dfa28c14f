"""Tell who said each string of a run's JSON, in whichever framework's form a message is kept."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from retention.shapes import Path, Shape, is_tool_block, string_values

Speaker = Literal["user", "assistant"]

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("user", "human", "HumanMessage", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "AIMessage", "AIMessageChunk", "model"), "assistant"),
}
# What tools are sent and give back may stand inside anyone's message.
_TOOL_FIELDS = {"tool_calls", "invalid_tool_calls", "tool_call_chunks", "toolInvocations"}
_TOOL_FIELDS |= {"function_call", "function_response", "functionCall", "functionResponse"}
_TOOL_FIELDS |= {"codeExecutionResult", "code_execution_result", "toolResponse", "tool_response"}
_OPAQUE_BLOCKS = (
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "video",
    "file",
    "input_file",
    "redacted_thinking",
)
_BINARY = ({"bytes"}, {"bytearray"}, {"$fixed", "bytes"})  # The adapters' forms.


class Said(NamedTuple):
    """A string of a message. `string` is its number in the document, as in a `Span`."""

    string: int
    path: Path
    text: str
    speaker: Speaker
    message_id: str | None


def said_in(document: Any, shape: Shape) -> Iterator[Said]:
    for number, (path, text, string_shape) in enumerate(string_values(document, shape)):
        if string_shape != "fixed" and (message := _message_at(document, path)):
            yield Said(number, path, text, *message)


def opaque_values(value: Any) -> int:
    """How many images, files and binary values there are, in which no words can be looked for."""
    if isinstance(value, list):
        return sum(map(opaque_values, value))
    if not isinstance(value, dict):
        return 0
    if value.get("type") in _OPAQUE_BLOCKS or value.keys() in _BINARY:
        return 1
    if value.get("inlineData") or value.get("inline_data"):
        return 1
    return sum(map(opaque_values, value.values()))


def _message_at(value: Any, path: Path) -> tuple[Speaker, str | None] | None:
    """The outermost message decides, so that a tool's result cannot pass for a user's words."""
    message = None
    for step in path:
        if isinstance(value, dict):
            kind, role = _plain(value.get("type")), _plain(value.get("role"))
            is_tool = kind == "tool" or role in ("tool", "function") or step in _TOOL_FIELDS
            if is_tool or is_tool_block(kind):
                return None
            message = message or _message(value, role or kind)
        elif not message and len(value) == 2 and step == 1 and _plain(value[0]) in _SPEAKERS:
            message = _SPEAKERS[_plain(value[0])], None
        value = value[step]
    return message


def _message(value: dict[str, Any], author: str) -> tuple[Speaker, str | None] | None:
    body = value
    if not value.keys() & {"content", "parts"}:
        # LangChain's envelopes.
        body = value.get("kwargs") or value.get("data") or {}
        if not (isinstance(body, dict) and "content" in body):
            return None
        if author == "constructor" and isinstance(path := value.get("id"), list) and path:
            author = _plain(path[-1])
    elif not author and value.keys() <= {"parts", "role"}:
        author = "user"  # As Gemini takes it.
    return (_SPEAKERS[author], _plain(body.get("id")) or None) if author in _SPEAKERS else None


def _plain(value: Any) -> str:
    value = value.get("$fixed") if isinstance(value, dict) else value
    return value if isinstance(value, str) else ""
