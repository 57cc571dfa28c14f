"""Ask the service whether a copy of a memory may still be kept."""

import json
import re
from dataclasses import dataclass
from hashlib import sha256
from itertools import takewhile

from memsteward.client import Client
from memsteward.errors import NotFound
from memsteward.models import Memory

MEMORY_ID = re.compile(r"mem_[a-z2-7]{39}")
_ERASABLE = {"id", "content", "value", "key", "tags", "metadata"}


@dataclass(frozen=True)
class Original:
    memory: Memory | None = None
    """None if it is out of use, or closed to the key."""
    versions: frozenset[str] = frozenset()
    """Those whose copies may stay. A change of tags or labels outdates none."""
    never_changed: bool = False
    """Whether a copy may stay whenever it was made."""


def version_of(memory: Memory) -> str:
    """A digest and not the revision's number, which a redaction leaves as it is."""
    return sha256(_text_of(memory).encode()).hexdigest()[:32]


def look_up(client: Client, memory_id: str) -> Original:
    """By its history: to get the memory would count as a use, and put off its expiry."""
    try:
        revisions = (each for each in client.history(memory_id) if each.status == "active")
        # The earlier revisions of a withdrawn memory still show as active.
        if (now := next(revisions, None)) is None or now.superseded_at:
            return Original()
        earlier = takewhile(lambda r: (r.content, r.value) == (now.content, now.value), revisions)
        alike = [now, *earlier]
    except NotFound:
        return Original()
    is_redacted = any("[erased]" in _text_of(revision) for revision in alike)
    never_changed = len(alike) == now.revision and not is_redacted
    return Original(now, frozenset(map(version_of, alike)), never_changed)


def _text_of(memory: Memory) -> str:
    return json.dumps(memory.model_dump(include=_ERASABLE), sort_keys=True)
