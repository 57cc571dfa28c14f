"""An owner's files, each a memory whose key is its path. These are plans."""

from typing import Unpack

from anthropic.lib.tools import ToolError

from memsteward.anthropic.paths import ROOT, is_below
from memsteward.fields import MemoryChange
from memsteward.models import Memory, Written
from memsteward.operations import api
from memsteward.plans import Plan

_NAMESPACE = ["memory-tool"]
_MOST_ERASED_AT_ONCE = 1000


def find(owner: str, path: str) -> Plan[Memory | None]:
    return next(iter((yield from api.list_memories(owner, namespace=_NAMESPACE, key=path))), None)


def every(owner: str) -> Plan[dict[str, Memory]]:
    """By path, in order."""
    memories = yield from api.list_memories(owner, namespace=_NAMESPACE, page_size=500)
    files = {memory.key: memory for memory in memories if memory.key}
    return {path: files[path] for path in sorted(files) if is_below(path, ROOT)}


def text_of(file: Memory) -> str:
    return file.content or (file.value if isinstance(file.value, str) else "")


def create(owner: str, path: str, text: str) -> Plan[Memory]:
    content, value = _stored(text)
    written = yield from api.remember(owner, content, value=value, key=path, namespace=_NAMESPACE)
    return _in_force(written)


def rewrite(file: Memory, text: str) -> Plan[Memory]:
    content, value = _stored(text)
    return (yield from change(file, content=content, value=value))


def change(file: Memory, **changes: Unpack[MemoryChange]) -> Plan[Memory]:
    return _in_force((yield from api.correct(file.id, file.revision, **changes)))


def erase(files: list[Memory]) -> Plan[bool]:
    """Whether any was only withdrawn."""
    ids, withdrawn = [file.id for file in files], set[str]()
    for start in range(0, len(ids), _MOST_ERASED_AT_ONCE):
        erasure = yield from api.forget(*ids[start : start + _MOST_ERASED_AT_ONCE])
        withdrawn.update(erasure.withdrawn)
    return not withdrawn.isdisjoint(ids)


def _stored(text: str) -> tuple[str, str | None]:
    """A memory's `content` cannot be blank, so a blank file is a `value`."""
    return (text, None) if text.strip() else ("", text)


def _in_force(written: Written) -> Memory:
    if written.outcome == "review" or written.memory.status != "active":
        raise ToolError("This waits for a person's review, and has no effect until then.")
    return written.memory
