"""Describe a memory to someone who writes no code, on a page or in a readable export."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from memory_api.memory.schemas import MemoryView
from memory_api.runs.chats import ChatMessage
from policies.access import Labels

_SOURCES = {
    "user": "You said this",
    "document": "Taken from a document",
    "import": "Imported from a file",
    "tool": "Looked up by an assistant",
    "model": "Noted by an assistant",
}
_ASSISTANTS = {
    "normal": "your assistants",
    "personal": "assistants trusted with personal details",
    "restricted": "assistants trusted with the most private details",
}


def name(principal: str) -> str:
    """Without a prefix such as `user:`."""
    return re.sub(r"^[a-z]+:(?=[^/])", "", principal)


def origin(memory: MemoryView) -> str:
    provenance = memory.provenance
    if memory.kind == "summary" and provenance.source != "user":
        return "A summary made by an assistant"
    if provenance.source == "user" and provenance.speaker not in (None, "user", memory.owner):
        return f"Said by {name(provenance.speaker or '')}"
    if provenance.source == "model" and provenance.derived_from:
        return "Worked out from other memories"
    return _SOURCES[provenance.source]


def speaker(message: ChatMessage, owner: str) -> str:
    if message.role == "assistant":
        return "Assistant"
    return "You" if message.speaker in (None, "user", owner) else name(message.speaker or "")


def audience(memory: MemoryView) -> str:
    if Labels(tuple(memory.readers), tuple(memory.purposes)).admit_nobody:
        return "Only you and admins"
    others = _listed([*map(name, memory.readers)]) or _ASSISTANTS[memory.sensitivity]
    purposes = f" (only for {_listed(memory.purposes)})" if memory.purposes else ""
    return f"You, admins, and {others}{purposes}"


def data(value: Any) -> str:
    """A JSON value as indented lines, with no brackets or quotes."""
    return "" if value is None else "\n".join(_lines(value))


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            lines = list(_lines(member))
            if len(lines) > 1 or isinstance(member, dict):
                yield from (f"{key}:", *(f"  {line}" for line in lines))
            else:
                yield f"{key}: {''.join(lines) or 'none'}"
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item)
    elif isinstance(value, bool):
        yield "yes" if value else "no"
    else:
        yield "none" if value is None else str(value)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
