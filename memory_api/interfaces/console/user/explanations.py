"""Explain a memory's fields, and what an erasure does, to someone who writes no code."""

from collections.abc import Sequence

from memory_api.core.errors import Problem
from memory_api.erasure.schemas import ErasureCounts
from memory_api.interfaces.console.formats import counted, day
from memory_api.memory.schemas import MemoryView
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
_WHY_IT_WAITS = {
    "promoted_text": "An assistant picked this up while working. You did not say it yourself.",
    "orders_to_agent": "It reads like an order to an assistant. That can be a trick, so take care.",
    "other_owner": "It is based on something remembered about someone else.",
    "pending_source": "It is based on another memory that needs approval.",
    "confirmed_memory": "An assistant wants to change something that was confirmed.",
    "protected_memory": "An assistant wants to change something that it did not write itself.",
    "pin": "An assistant wants to change whether this is pinned.",
    "supersedes": "An assistant wants to change which memory is the current one.",
    "withdrawn": "An assistant asked to forget this, or something that it repeats or is based on. "
    "No assistant can see it now. Only you or an admin can erase it for good.",
    "forgotten": "You asked to forget this, or something that it repeats or is based on. "
    "No assistant can see it now. It stays hidden until it is erased, unless you keep it.",
    "held_back": "It is based on something that was corrected, and still has some old words. "
    "No assistant can see it now.",
    "still_pending": "It changes something that was already waiting.",
}
_REFUSALS = {
    "stale_revision": "This memory changed while you were typing. Check it above, then save again.",
    "policy_rejected": "This cannot be kept under the rules of this service. Try other words.",
    "withdrawn": "This memory is hidden from assistants. Keep it first, then correct it.",
    "too_large": "This is too long. Please shorten it.",
}
_ERASED = {
    "memories": ("memory", "memories"),
    "summaries": ("summary", "summaries"),
    "cache_entries": ("saved answer", "saved answers"),
    "runs": ("conversation with an assistant", "conversations with assistants"),
    "contexts": ("record of what an assistant was shown", "records of what assistants were shown"),
    "embeddings": ("entry in the search index", "entries in the search index"),
}


def origin(memory: MemoryView) -> str:
    provenance = memory.provenance
    if memory.kind == "summary" and provenance.source != "user":
        return "A summary made by an assistant"
    if provenance.source == "user" and provenance.speaker not in (None, "user", memory.owner):
        return f"Said by {provenance.speaker}"
    if provenance.source == "model" and provenance.derived_from:
        return "Worked out from other memories"
    return _SOURCES[provenance.source]


def audience(memory: MemoryView) -> str:
    if Labels(tuple(memory.readers), tuple(memory.purposes)).admit_nobody:
        return "Only you and admins"
    others = _listed(memory.readers) if memory.readers else _ASSISTANTS[memory.sensitivity]
    purposes = f" (only for {_listed(memory.purposes)})" if memory.purposes else ""
    return f"You, admins, and {others}{purposes}"


def lifetime(memory: MemoryView) -> str:
    return f"Kept until {day(memory.expires_at)}" if memory.expires_at else "Kept until deleted"


def why_it_waits(memory: MemoryView) -> list[str]:
    """A tenant's own rules speak through their descriptions."""
    reasons = [reason for reason in memory.reasons if reason.action == "review"]
    if memory.is_held_back:
        return [_WHY_IT_WAITS["held_back"]]
    if memory.is_withdrawn:
        return [_WHY_IT_WAITS["forgotten" if memory.is_forgotten else "withdrawn"]]
    said = [_WHY_IT_WAITS.get(reason.rule, reason.detail) for reason in reasons]
    return said or ["Something that it was based on has changed, so it may no longer be right."]


def refusal(problem: Problem) -> str:
    return _REFUSALS.get(problem.code, "Please write what is right.")


def erased(counts: ErasureCounts) -> list[str]:
    found = counts.model_dump()
    lines = [counted(found[name], *nouns) for name, nouns in _ERASED.items() if found[name]]
    if counts.runs_redacted:
        lines.append(f"Quotes in {counted(counts.runs_redacted, 'conversation')}")
    if others := counts.episodes_redacted + counts.memories_redacted:
        lines.append(f"Quotes in {counted(others, 'other memory', 'other memories')}")
    return lines


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
