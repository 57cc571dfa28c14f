"""Keep the withdrawn words that a worker writes back as it was shown them, under their mask.

They come only from what the run holds now, so nothing that was erased returns. They go only where
the mask still covers them, so the writer is shown no more than it sent.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memory_api.core.errors import Invalid
from memory_api.core.json_patch import apply_patch, comparable
from memory_api.core.settings import Settings
from memory_api.runs.mask import Mask
from retention.unmasking import joined, plain, renamed, restore_all, unless_shown

_POINTERS = ("path", "from")


def patched(limits: Settings, mask: Mask, state: Any, patch: list[Any]) -> tuple[list[Any], Any]:
    """The patch to store for one that was made against the masked state, and the new state."""

    def applied(document: Any, operations: list[Any]) -> Any:
        size, depth = limits.max_state_bytes, limits.max_json_depth
        return apply_patch(document, operations, max_bytes=size, max_depth=depth)

    shown = mask.state(state)
    if not mask or shown == state:
        return patch, applied(state, patch)
    names = {_token(seen): _token(name) for seen, name in renamed(shown, state)}
    # A worker that read the state earlier has the real names. A test gets no help with a guess.
    tags = {name: seen for seen, name in names.items()}
    on_shown = [op if _is_test(op) else _repointed(op, tags) for op in patch]
    try:
        sent = applied(shown, on_shown)
    except Invalid:
        if mask.is_lifted:
            return patch, applied(state, patch)
        raise
    # On the real state, what the patch moves or copies takes its words along.
    changes, direct = [op for op in on_shown if not _is_test(op)], None
    if sum(len(names.get(token, "")) for token in _tokens(changes)) <= limits.max_body_bytes:
        changes = [_repointed(op, names) for op in changes]
        with suppress(Invalid):
            direct = applied(state, changes)
    changed = restore_all(sent, shown, state)
    if direct is not None:
        changed = joined(direct, changed, sent)
    if not mask.is_lifted:
        changed = unless_shown(sent, changed, mask.state(changed))
    if direct is not None and comparable(changed) == comparable(direct):
        return changes or patch, direct
    whole = [{"op": "replace", "path": "", "value": plain(changed)}]
    return whole, applied(None, whole)


def values(mask: Mask, sent: Any, stored: Any) -> Any:
    """For an action's values."""
    if not mask:
        return sent
    kept = plain(restore_all(sent, mask.text(stored), stored))
    return kept if mask.is_lifted else unless_shown(sent, kept, mask.text(kept))


def _is_test(operation: Any) -> bool:
    return isinstance(operation, dict) and operation.get("op") == "test"


def _token(name: str) -> str:
    return name.replace("~", "~0").replace("/", "~1")


def _pointers(operation: Any) -> dict[str, list[str]]:
    members = operation if isinstance(operation, dict) else {}
    return {m: members[m].split("/") for m in _POINTERS if isinstance(members.get(m), str)}


def _tokens(patch: list[Any]) -> Iterator[str]:
    return (token for op in patch for tokens in _pointers(op).values() for token in tokens)


def _repointed(operation: Any, names: dict[str, str]) -> Any:
    pointers = _pointers(operation).items()
    changed = {m: "/".join(names.get(token, token) for token in tokens) for m, tokens in pointers}
    return operation | changed if changed else operation
