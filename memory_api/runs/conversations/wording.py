"""What a message says, as one text, and which of its parts the detectors read."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from memory_api.core.chat_messages import Message, parts_of, tool_calls_of
from policies.detectors import redact
from policies.fence import without_recalled
from policies.screening import redact_field
from retention.quotes import Shape
from retention.shapes import field_shapes

_MEDIA_TYPES = {"media_type", "mime_type", "mimeType", "mediaType"}


@dataclass(frozen=True)
class _Unread:
    """Hides from the detectors what is not text: an id, or the bytes of an image."""

    value: Any


def said_by(message: Message) -> str:
    return authors_and_text(message)[1]


def authors_and_text(message: Message) -> tuple[list[str], str]:
    """A program may send a message again in another form, or without the context pasted in it."""
    texts = [(part.source, without_recalled(part.text).strip()) for part in parts_of(message)]
    calls = [(call.name, call.arguments) for call in tool_calls_of(message)]
    said = [*(text for text in texts if text[1]), *calls] or [("", _as_text(message))]
    return [author for author, _ in said], "\n".join(text for _, text in said)


def _as_text(message: Message) -> str:
    return json.dumps(message, ensure_ascii=False, sort_keys=True)


def said_without(message: Message, targets: Collection[str]) -> str:
    """Some secrets show only by a member's name, and others only in the whole text."""
    redacted = redact_field({"message": masked(message, "message")}, "message", targets)
    return redact(said_by(unmasked(redacted)), targets)


def masked(value: Any, shape: Shape) -> Any:
    if shape == "fixed" or (isinstance(value, str) and _is_data_url(value)):
        return _Unread(value)
    if isinstance(value, list):
        return [masked(item, shape) for item in value]
    if not isinstance(value, dict):
        return value
    shapes = {**field_shapes(value, shape)}
    if any(not str(value[name]).startswith("text/") for name in _MEDIA_TYPES & value.keys()):
        shapes["data"] = "fixed"
    return {name: masked(member, shapes.get(name, "data")) for name, member in value.items()}


def unmasked(value: Any) -> Any:
    if isinstance(value, list):
        return [unmasked(item) for item in value]
    if isinstance(value, dict):
        return {name: unmasked(member) for name, member in value.items()}
    return value.value if isinstance(value, _Unread) else value


def _is_data_url(text: str) -> bool:
    return text.startswith("data:") and ";base64," in text[:200] and " " not in text
