"""Keep withdrawn words out of what is shown of a run, which itself still has them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memory_api.core.chat_messages import Message, user_text
from memory_api.erasure import withdrawal
from memory_api.runs.contexts.layout import ShownRun
from memory_api.store import queries
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.quotes import Quotes, Shape, apply

_Numbered = Sequence[tuple[int, Message]]


def without_withdrawn(tx: Transaction, run: Run, shown: ShownRun) -> ShownRun:
    """An open action is shown as it will be carried out."""
    if not (said := _withdrawn(tx, run)):
        return shown
    quotes = Quotes(text for text, _ in said)
    task, state = _masked(quotes, shown.task), _masked(quotes, shown.state)
    return replace(shown, task=task, state=state, messages=_in_messages(said, shown.messages))


def messages_without_withdrawn(tx: Transaction, run: Run, messages: _Numbered) -> _Numbered:
    return _in_messages(said, messages) if (said := _withdrawn(tx, run)) else messages


def _withdrawn(tx: Transaction, run: Run) -> list[tuple[str, int]]:
    """Each text, and how many messages the run had when it was withdrawn."""
    if not (named := queries.withdrawals.named_in(tx, run.space)):
        return []
    owner = queries.owners.named_or_blank(tx, [run.space])[run.space].owner
    return [
        (fields["content"], (run.withdrawals or {}).get(memory.ref.public("mem"), [0])[0])
        for memory, fields in withdrawal.opened(tx, named)
        # Or a caller could test guesses at what its labels keep from it.
        if tx.caller.grant.can_read(owner, memory.labels(tx.keys))
        and memory.withdrawn_at
        and memory.kind != "summary"
    ]


def _in_messages(said: list[tuple[str, int]], numbered: _Numbered) -> _Numbered:
    """A user who has said it afresh is heard."""
    quotes = Quotes(text for text, _ in said)
    messages = []
    for number, message in numbered:
        theirs = quotes
        if user_text(message) and quotes.find(message, "message"):
            theirs = Quotes(text for text, reached in said if number <= reached)
        messages.append((number, _masked(theirs, message, "message")))
    return messages


def _masked(quotes: Quotes, document: Any, shape: Shape = "data") -> Any:
    return apply(document, spans) if (spans := quotes.find(document, shape)) else document
