"""Tell the messages that a conversation knows from new ones, by keyed hashes alone.

Known turns form a tree, since a history can be edited: each names the turn that it followed. A
system prompt is no turn, because programs rewrite it and put it before any part of the history.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_api.core.chat_messages import (
    Message,
    id_of,
    name_of,
    origin_of,
    parts_of,
    role_of,
    tool_calls_of,
)
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.store import queries
from memory_api.store.payload import origin_hash
from memory_api.store.tables.conversations import KnownMessage
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from policies.fence import without_recalled

# Of the turns with the same words, an overlap may start at the first or at one of the latest.
_MOST_STARTS = 200
# No detector takes letters alone for a card number or a key.
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class Mark(NamedTuple):
    """What identifies a message."""

    text: bytes
    id: bytes | None
    is_turn: bool
    named_origin: str | None

    def fits(self, row: KnownMessage) -> bool:
        return self.id == row.id_hash if self.id and row.id_hash else self.text == row.text_hash


class Sending(NamedTuple):
    """What a request tells of its first turn, which the hashes leave in doubt."""

    from_start: bool = False  # It is being answered again, if no user has spoken since.
    is_afresh: bool = False  # It is being said now, though the same words were erased.


class New(NamedTuple):
    """A message that the conversation does not know, and where it goes."""

    number: int
    follows: int | None
    origin: str


def mark_of(keys: TenantKeys, space: UUID, conversation: str, message: Message) -> Mark:
    """A program may send a message again in another form, or without the context pasted in it."""
    texts = [(part.source, without_recalled(part.text).strip()) for part in parts_of(message)]
    calls = [(call.name, call.arguments) for call in tool_calls_of(message)]
    said = [text for text in texts if text[1]] + calls or message
    role, named = role_of(message), origin_of(message)
    id_ = named or id_of(message)
    return Mark(
        keys.digest("message", space, conversation, role, name_of(message), said),
        keys.digest("message id", space, conversation, id_) if id_ else None,
        role not in ("system", "developer"),
        named,
    )


class History:
    """What a conversation knows of the messages of one request."""

    def __init__(
        self,
        tx: Transaction,
        space: UUID,
        conversation: bytes,
        marks: Sequence[Mark],
        sending: Sending,
    ) -> None:
        self._tx, self._space, self._marks = tx, space, marks
        self._sending = sending
        texts, ids = {mark.text for mark in marks}, {mark.id for mark in marks if mark.id}
        self.run, rows = queries.conversations.find(tx, space, conversation, texts, ids)
        self.last = rows[-1] if rows else None
        self._last_turn = next((row for row in reversed(rows) if row.follows is not None), None)
        self._by_number = {row.number: row for row in rows}
        self._by_id = {row.id_hash: row for row in rows if row.id_hash}
        self._by_text: dict[bytes, list[KnownMessage]] = defaultdict(list)
        self._after: dict[int | None, list[KnownMessage]] = defaultdict(list)
        for row in rows:
            self._by_text[row.text_hash].append(row)
            self._after[row.follows].append(row)

    def new(self, wanted: Callable[[int], bool] = lambda _: True) -> dict[int, New]:
        """The `wanted` messages that are not known, by their index in the request."""
        known, found = self._known_turns(), dict[int, New]()
        number = self.last.number if self.last else 0
        before = (
            (self._last_turn.number, self._last_turn.text_hash) if self._last_turn else (0, b"")
        )
        seen: set[bytes] = set()
        for index, mark in enumerate(self._marks):
            if row := known.get(index):
                before = (row.number, row.text_hash)
                continue
            identity = mark.id if mark.is_turn else mark.text
            is_known = identity in seen or (not mark.is_turn and self._by_text[mark.text])
            if is_known or not wanted(index):
                continue
            seen.update([identity] if identity else [])
            number += 1
            place: list[str | int] = [before[1].hex(), mark.text.hex()]
            if self._sending.is_afresh and self._erased(self._by_text[mark.text]):
                place.append(number)  # The erased one may have followed the same words.
            chained = identity or self._tx.keys.digest("turn", *place)
            origin = f"conversation/{chained[:16].hex().translate(_DIGITS_AS_LETTERS)}"
            found[index] = New(
                number, before[0] if mark.is_turn else None, mark.named_origin or origin
            )
            before = (number, mark.text) if mark.is_turn else before
        return found

    def _known_turns(self) -> dict[int, KnownMessage]:
        """Two turns in a row are an overlap. One alone may be a second "yes"."""
        indexes = [index for index, mark in enumerate(self._marks) if mark.is_turn]
        turns = [self._marks[index] for index in indexes]
        known: dict[int, KnownMessage] = {}
        position = reached = 0
        while position < len(turns):
            overlap = self._longest(turns, position, reached)
            if len(overlap) == 1 and turns[position].id not in self._by_id:
                overlap = self._opening(turns) if position == 0 else []
            known.update(zip(indexes[position : position + len(overlap)], overlap, strict=True))
            reached = overlap[-1].number if overlap else reached
            position += len(overlap) or 1
        return known

    def _longest(self, turns: Sequence[Mark], start: int, reached: int) -> list[KnownMessage]:
        """The longest chain of known turns after `reached` that the request has from `start`."""
        first = turns[start]
        if first.id in self._by_id:
            ends = [self._by_id[first.id]]
        else:
            same = self._by_text[first.text]
            ends = same[:1] + same[1:][-_MOST_STARTS:]
            ends = [row for row in ends if row.number > reached and first.fits(row)]
        length = 1
        while start + length < len(turns) and (
            further := [
                row
                for end in ends
                for row in self._after[end.number]
                if turns[start + length].fits(row)
            ]
        ):
            ends, length = further, length + 1
        chain = ends[-1:]
        while chain and len(chain) < length:
            chain.append(self._by_number[chain[-1].follows or 0])
        return chain[::-1]

    def _opening(self, turns: Sequence[Mark]) -> list[KnownMessage]:
        """The known turn that a request starts with, if there is cause to think it sent again."""
        same = [row for row in self._by_text[turns[0].text] if turns[0].fits(row)]
        if self._sending.is_afresh:
            is_retry = self.run and same[-1] is self._last_turn and not self._erased(same[-1:])
            return same[-1:] if is_retry else []
        kept = (self.run and self.run.conversation) or {}
        is_answered_again = self._sending.from_start and same[-1].number == kept.get("last_said")
        if same[-1] is self._last_turn or is_answered_again:
            return same[-1:]
        # A history that was cut in the middle keeps its first message.
        if len(turns) > 2 and len(self._longest(turns, 1, same[0].number)) > 1:
            return same[:1]
        # In doubt, what was erased stays so.
        return self._erased(same)[:1]

    def _erased(self, rows: Sequence[KnownMessage]) -> list[KnownMessage]:
        erased = queries.origins.erased_hashes(self._tx, self._space, [r.origin_hash for r in rows])
        return [row for row in rows if row.origin_hash in erased]


def row_for(tx: Transaction, run: Run, mark: Mark, new: New) -> KnownMessage:
    return KnownMessage.new(
        space=run.space,
        tenant_id=run.tenant_id,
        conversation=run.external_hash,
        number=new.number,
        follows=new.follows,
        text_hash=mark.text,
        id_hash=mark.id,
        origin_hash=origin_hash(tx.keys, run.space, new.origin),
        run_id=run.id,
    )
