"""The texts of an item that nobody said, such as a tool's result, for the write policy to see."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from memsteward.openai_agents import echoes
from memsteward.openai_agents.history import Item

# Any other field may hold an image or a signature, which a false alarm would break.
_TEXTS = {"arguments", "input", "output", "text", "stdout", "stderr", "logs", "error", "code"}
_TEXTS |= {"command", "commands", "query", "queries", "diff"}
# At four bytes a character, a piece fits the service's default limit. It ends at a space if it can.
_PIECES = re.compile(r".{1,120000}(?:\s|\Z)|.{120000}", re.DOTALL)


def pieces(item: Item) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.extend(_PIECES.findall(text))
        return text

    _changed(item, note)
    return found


def with_pieces(item: Item, kept: Iterable[str]) -> Item:
    """`kept` has a text in place of each of its `pieces`."""
    rest = iter(kept)

    def replaced(text: str) -> str:
        left = "".join(next(rest) for _ in _PIECES.findall(text))
        if left == text or _is_json(left) or not _is_json(text):
            return left
        # A tool's arguments must stay JSON, though a number or all of them have gone.
        lost = list(echoes.lost(text, left))
        mended = echoes.without(text, lost) if text.strip() not in lost else text
        return "{}" if mended == text else str(mended)

    changed: Item = _changed(item, replaced)
    return changed


def _changed(value: Any, change: Callable[[str], str], name: str = "") -> Any:
    if isinstance(value, list):
        return [_changed(each, change, name) for each in value]
    if isinstance(value, dict):
        return {member: _changed(each, change, member) for member, each in value.items()}
    return change(value) if isinstance(value, str) and name in _TEXTS else value


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except ValueError:
        return False
