"""Describe a memory or an erasure to someone who writes no code, on a page or in a file."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from memory_api.erasure.schemas import ErasureCounts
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
_ERASED = {
    "memories": ("memory", "memories"),
    "summaries": ("summary", "summaries"),
    "runs": ("chat", "chats"),
    "cache_entries": ("saved answer", "saved answers"),
    "contexts": ("record of what an assistant was shown", "records of what assistants were shown"),
}
ERASURES = {
    "memory_ids": "Memories that were picked out",
    "owner": "Everything that was remembered",
    "subject": "Notes that others kept",
    "run_id": "A chat",
    "provenance_ref": "Everything from one source",
    "mentions": "Everything that mentioned a name or phrase",
    "message": "A message in a chat",
    "purge": "The old wording of a corrected memory",
}
NOT_COVERED = (
    "Copies that an app took for itself. The app has to remove those.",
    "Places in chats where it was put in quite different words, or shown in a picture.",
    "Traces on the disks of this service and in its earlier snapshots, until they are cleared.",
)


def name(principal: str) -> str:
    """Without a prefix such as `user:`."""
    return re.sub(r"^[a-z]+:(?=[^/])", "", principal)


def origin(memory: MemoryView) -> str:
    provenance = memory.provenance
    if memory.kind == "summary" and provenance.source != "user":
        return "A summary made by an assistant"
    if provenance.source == "user" and provenance.speaker not in (None, "user", memory.owner):
        return f"Said by {name(provenance.speaker or '')}"
    if memory.kind == "episode" and provenance.speaker == "assistant":
        return "An assistant said this"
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


def erased(counts: ErasureCounts) -> list[str]:
    def counted(count: int, one: str, many: str) -> str:
        return f"{count:,} {one if count == 1 else many}"

    lines = [counted(n, *nouns) for kind, nouns in _ERASED.items() if (n := getattr(counts, kind))]
    if counts.runs_redacted:
        lines.append(f"Words in {counted(counts.runs_redacted, 'chat', 'chats')}")
    if others := counts.episodes_redacted + counts.memories_redacted:
        lines.append(f"Words in {counted(others, 'other memory', 'other memories')}")
    return lines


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
