"""Lay out a run and its best memories as one text within a token budget. No I/O happens here.

The essentials are the task, open obligations and the state's identifiers. Then come the newest
message and the identifiers of long collections; state, memories and messages share the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memory_api.core.chat_messages import Message
from memory_api.core.credentials import mask_json, mask_text
from memory_api.core.errors import Invalid
from memory_api.core.json_text import to_json
from memory_api.ml.token_count import TOKEN, count_tokens, price
from memory_api.runs.contexts.compaction import StateView, Transcript, line_cost, shorten
from memory_api.runs.contexts.selection import Block, Offer, fill
from policies import fence

LATEST_MESSAGES = 40
_ARGUMENT_TOKENS = 60
_FRAME_TOKENS = line_cost(fence.NOTICE) + count_tokens(fence.END)


@dataclass(frozen=True)
class Obligation:
    """An action that is not settled yet."""

    key: str
    tool: str
    status: str
    args: Any = None


@dataclass(frozen=True)
class ShownRun:
    """`messages` are the last `LATEST_MESSAGES` (number, message) pairs, oldest first."""

    task: str = ""
    state: Any = None
    obligations: Sequence[Obligation] = ()
    messages: Sequence[tuple[int, Message]] = ()
    message_count: int = 0


@dataclass(frozen=True)
class Layout:
    """`memory_ids` names the memories that are in `text`, whole or cut, in their order there."""

    text: str
    tokens: int
    memory_ids: list[str]


def lay_out(memories: Offer, max_tokens: int, run: ShownRun | None = None) -> Layout:
    """Build the context. With nothing to show, the text is empty.

    Raises `Invalid` (`budget_too_small`, with `needed_tokens`) if a run's essentials do not fit.
    """
    if run is None:
        block = fill(memories, max_tokens - _FRAME_TOKENS - 1)
        if block.text:
            return _framed([], block)
        # In a small budget, a fenced memory is worth more than the lines around the fence.
        block = fill(memories, max_tokens)
        return Layout(block.text, math.ceil(block.price / TOKEN), list(block.memory_ids))

    head = _task_and_obligations(run)
    state = None if run.state in (None, {}) else StateView(mask_json(run.state))
    transcript = Transcript(run.messages[-LATEST_MESSAGES:], run.message_count)
    room = max_tokens - _FRAME_TOKENS - _cost(*head)
    for_state = state.essential_tokens if state else 0
    for_messages = transcript.essential_tokens
    if room < for_state + for_messages:
        needed = max_tokens - room + for_state + for_messages
        raise Invalid(
            f"max_tokens: the task, open obligations and identifiers need {needed} tokens",
            code="budget_too_small",
            needed_tokens=needed,
        )

    for_messages = transcript.newest_within(room - for_state) or for_messages
    if state:
        for_state = _state_share(state, room - for_messages)
    spare = room - for_state - for_messages
    # Each part takes what it needs of its share, and what is left goes round again.
    messages = transcript.render(for_messages + spare // 2)
    block = fill(memories, room - for_state - _cost(messages) - 1)
    messages = transcript.render(max(for_messages, room - for_state - block.cost))
    shown_state = state.render(room - block.cost - _cost(messages)) if state else ""
    return _framed([*head, shown_state], block, messages)


def _state_share(state: StateView, room: int) -> int:
    share = state.essential_tokens + (room - state.essential_tokens) // 3
    if whole := state.whole_within(share):
        return whole
    identifiers = state.identifiers_within(room)
    return max(share, identifiers) if identifiers else state.whole_within(room) or share


def _task_and_obligations(run: ShownRun) -> list[str]:
    entries = [(fence.label("task", "this run"), mask_text(run.task))] if run.task else []
    for action in run.obligations:
        args = "" if action.args is None else to_json(mask_json(action.args))
        call = f"{mask_text(action.tool)}({shorten(args, _ARGUMENT_TOKENS)})"
        heading = fence.label("obligation", action.status)
        entries.append((heading, f"{mask_text(action.key)}: {call}"))
    return [f"{heading} {fence.defuse(text)}" for heading, text in entries]


def _cost(*parts: str) -> int:
    return sum(line_cost(part) for part in parts if part)


def _framed(before: list[str], block: Block, after: str = "") -> Layout:
    """The block's price is known, so its text is not counted again."""
    if not (any(before) or block.text or after):
        return Layout("", 0, [])
    first = "\n".join(filter(None, [fence.NOTICE, *before]))
    last = "\n".join(filter(None, [after, fence.END]))
    parts = [first, block.text, last] if block.text else [first, last]
    total = price(first) + block.price + price(last) + TOKEN * (len(parts) - 1)
    return Layout("\n".join(parts), math.ceil(total / TOKEN), list(block.memory_ids))
