"""mem0's `agent_id`, `app_id` and `run_id` are kept as the name of a conversation."""

import json
from collections.abc import Mapping
from typing import Any

from memory_api.memory.schemas import MemoryView

SCOPE_IDS = ("agent_id", "app_id", "run_id")
WILDCARD = "*"

_PREFIX = "mem0:"


def conversation_for(ids: Mapping[str, Any]) -> str:
    return _PREFIX + json.dumps(ids_among(ids), ensure_ascii=False, separators=(",", ":"))


def ids_in(conversation: str | None) -> dict[str, str] | None:
    """None for a conversation that another interface named."""
    if not (conversation and conversation.startswith(_PREFIX + "{")):
        return None
    try:
        return ids_among(json.loads(conversation.removeprefix(_PREFIX)))
    except (ValueError, RecursionError):
        return None


def ids_of(memory: MemoryView) -> dict[str, str]:
    """An import of mem0's listing leaves them in the metadata."""
    named = ids_in(memory.provenance.episode)
    return ids_among(memory.metadata) if named is None else named


def ids_among(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: fields[name] for name in SCOPE_IDS if isinstance(fields.get(name), str)}
