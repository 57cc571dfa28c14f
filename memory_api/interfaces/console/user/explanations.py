"""Tell someone who writes no code why a memory waits, or why a form was refused."""

from memory_api.core.errors import Problem
from memory_api.memory.schemas import MemoryView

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
    "No assistant can see it now. Only you or an admin can delete it for good.",
    "forgotten": "You asked to forget this, or something that it repeats or is based on. "
    "No assistant can see it now. It stays hidden until it is deleted, unless you bring it back.",
    "held_back": "It is based on something that was corrected, and still has some old words. "
    "No assistant can see it now.",
    "still_pending": "It changes something that was already waiting.",
}
_REFUSALS = {
    "stale_revision": "This memory changed while the page was open. Read it again, then retry.",
    "policy_rejected": "This cannot be kept under the rules of this service. Try other words.",
    "withdrawn": "This memory is hidden from assistants. Bring it back first, or delete it.",
    "too_large": "This is too long. Please shorten it.",
    "not_active": "This memory still needs your approval. Decide on that first.",
    "nothing_pending": "That has been decided already.",
    "slot_taken": "A newer memory has taken its place. Delete that one first, if you want this.",
    "preview_changed": "Nothing was deleted, because what would go has changed. Read it again.",
}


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
    if problem.status == 409:
        return _REFUSALS.get(problem.code, _REFUSALS["stale_revision"])
    return _REFUSALS.get(problem.code, "Please write what is right.")
