"""Find what a memory was promoted from, which is redacted however short it is.

If the memory does not quote it word for word, all of its text goes.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memory_api.core.errors import Damaged, Invalid
from memory_api.erasure.redaction.erased_words import Promoted
from memory_api.store import queries
from memory_api.store.promotion_origin import MessageOrigin, StateOrigin
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.runs import Run, Snapshot, Step
from memory_api.store.transaction import Transaction
from retention.members import places
from retention.quotes import MARKER, Quotes, Span, blank
from retention.shapes import Path, StringValue, string_values


def locate(tx: Transaction, run: Run, promoted: list[Promoted]) -> "list[_Message | _StateValue]":
    """Call before any of the run is rewritten."""
    found: list[_Message | _StateValue] = []
    for place, quotes in promoted:
        # A place that can no longer be read has nothing to show either.
        with suppress(Damaged, Invalid):
            if isinstance(place, MessageOrigin):
                found.append(_Message(place.number, quotes))
            else:
                found.append(_StateValue(tx, run, place, quotes))
    return found


class _Message:
    def __init__(self, number: int, quotes: Quotes) -> None:
        self._number, self._quotes = number, quotes

    def spans(self, row: Sealed, payload: Any) -> list[Span]:
        if not (isinstance(row, Step) and row.first_message <= self._number <= row.message_count):
            return []
        index = self._number - row.first_message
        within = f"/messages/{index}"
        quoted = self._quotes.find(payload, row.shape, forced=True, within=within)
        if quoted and self._is_quoted_in_text(payload["messages"][index]):
            return quoted
        return blank(payload, row.shape, within=within)

    def _is_quoted_in_text(self, message: Any) -> bool:
        """And not merely in the speaker's name, say."""
        said = [v.text for v in string_values(message, "message") if _is_said(v)]
        return self._quotes.has_whole(said)


class _StateValue:
    """The same strings at the same place, in each snapshot and patch that wrote them."""

    def __init__(self, tx: Transaction, run: Run, place: StateOrigin, quotes: Quotes) -> None:
        patches = (
            queries.run_log.step_at(tx, run, place.revision).patch_count if place.revision else 0
        )
        found = list(places(queries.run_log.state_after(tx, run, patches), _steps(place.pointer)))
        self._quotes = quotes if all(isinstance(value, str) for _, value in found) else None
        self._ignores_place = _moves_values(tx, run)
        self._strings = {
            self._identity((*steps, *path), text)
            for steps, value in found
            for path, text, _ in string_values(value)
            if text not in ("", MARKER)
        }

    def spans(self, row: Sealed, payload: Any) -> list[Span]:
        spans = []
        for number, path, text in _state_strings(row, payload):
            if self._identity(path, text) in self._strings:
                quotes = self._quotes
                quoted = quotes.find(text, forced=True) if quotes and quotes.has_whole(text) else []
                spans += [span._replace(string=number) for span in quoted or blank(text)]
        return spans

    def _identity(self, path: Path, text: str) -> tuple[Path, str]:
        # An item's index changes as others are added, so any index stands for every other.
        place = tuple("-" if str(step).isdigit() else step for step in path)
        return () if self._ignores_place else place, text


def _is_said(value: StringValue) -> bool:
    is_name = value.path in (("name",), ("data", "name"), ("kwargs", "name"))
    return value.shape != "fixed" and not is_name


def _state_strings(row: Sealed, payload: Any) -> Iterator[tuple[int, Path, str]]:
    """Each string's number in the payload, and the place in the state that it is written to."""
    if isinstance(row, Snapshot | Step):
        for number, (path, text, _) in enumerate(string_values(payload)):
            match path:
                case ("state", *inside):
                    yield number, tuple(inside), text
                case ("patch", index, "value", *inside):
                    yield number, (*_steps(payload["patch"][index]["path"]), *inside), text


def _moves_values(tx: Transaction, run: Run) -> bool:
    return any(
        operation["op"] in ("move", "copy")
        for rows in queries.run_log.sealed_rows(tx, run)
        for _, payload in unseal_intact(tx, [row for row in rows if isinstance(row, Step)])
        for operation in payload["patch"]
    )


def _steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
