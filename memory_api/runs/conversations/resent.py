"""Tell the messages that a conversation knows from new ones, by keyed hashes.

Known turns form a tree, since a history can be edited: each names the turn that it followed. A
system prompt is no turn, because programs rewrite it and put it before any part of the history.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from memory_api.runs.conversations.gaps import Gaps
from memory_api.runs.conversations.marks import Mark
from memory_api.store import queries
from memory_api.store.payload import origin_hash
from memory_api.store.tables.conversations import KnownMessage
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

# Of the turns with the same words, an overlap may start at the first or at one of the latest.
_MOST_STARTS = 200
# No detector takes letters alone for a card number or a key.
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class Sending(NamedTuple):
    """What a request tells of its first turn, which the hashes leave in doubt."""

    from_start: bool = False  # It is being answered again, if no user has spoken since.
    is_afresh: bool = False  # It is being said now, though the same words were erased.


class New(NamedTuple):
    """A message that the conversation does not know, and where it goes."""

    number: int
    follows: int | None
    origin: str
    gaps: Gaps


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
        texts = {hashed for mark in marks for hashed in (mark.text, mark.outline)}
        ids = {mark.id for mark in marks if mark.id}
        self.run, rows = queries.conversations.find(tx, space, conversation, texts, ids)
        self.last = rows[-1] if rows else None
        self._last_turn = next((row for row in reversed(rows) if row.follows is not None), None)
        self._by_number = {row.number: row for row in rows}
        self._by_id = {row.id_hash: row for row in rows if row.id_hash}
        self._by_text: dict[bytes, list[KnownMessage]] = defaultdict(list)
        self._after: dict[int | None, list[KnownMessage]] = defaultdict(list)
        self._gapped: dict[bytes, dict[Gaps, None]] = defaultdict(dict)  # By outline.
        for row in rows:
            self._by_text[_text_of(row)].append(row)
            self._after[row.follows].append(row)
            if row.gaps:
                self._gapped[row.text_hash][tuple(row.gaps)] = None

    @cached_property
    def known(self) -> dict[int, KnownMessage]:
        """By their index in the request."""
        prompts = {
            index: same[0]
            for index, mark in enumerate(self._marks)
            if not mark.is_turn and (same := self._saying(mark))
        }
        return prompts | self._known_turns()

    def unknown(self) -> list[int]:
        """The other indexes, less those of a message that the request has twice."""
        first: dict[bytes | int, int] = {}
        for index, mark in enumerate(self._marks):
            if index not in self.known:
                first.setdefault((mark.id or index) if mark.is_turn else mark.text, index)
        return list(first.values())

    def new(self, gaps: Mapping[int, Gaps]) -> dict[int, New]:
        """Place those of the messages at these indexes that are not known."""
        found, last = dict[int, New](), self._last_turn
        number = self.last.number if self.last else 0
        before = (last.number, _text_of(last)) if last else (0, b"")
        for index, mark in enumerate(self._marks):
            if (row := self.known.get(index)) and mark.is_turn:
                before = (row.number, _text_of(row))
            if row or index not in gaps:
                continue
            number += 1
            text = mark.outside(gaps[index])
            place: list[str | int] = [before[1].hex(), text.hex()]
            if self._sending.is_afresh and self._erased(self._saying(mark)):
                place.append(number)  # The erased one may have followed the same words.
            chained = (mark.id or self._tx.keys.digest("turn", *place)) if mark.is_turn else text
            origin = f"conversation/{chained[:16].hex().translate(_DIGITS_AS_LETTERS)}"
            follows = before[0] if mark.is_turn else None
            found[index] = New(number, follows, mark.named_origin or origin, gaps[index])
            before = (number, text) if mark.is_turn else before
        return found

    def _saying(self, mark: Mark) -> list[KnownMessage]:
        """The rows with its words, whatever their secrets were. Oldest first."""
        if not (gapped := [*self._gapped.get(mark.outline, ())]):
            return self._by_text[mark.text]
        texts = map(mark.outside, [(), *gapped[:1], *gapped[1:][-_MOST_STARTS:]])
        rows = {row.number: row for text in texts for row in self._by_text.get(text, ())}
        return [row for _, row in sorted(rows.items()) if self._has_secrets(mark, row)]

    def _fits(self, mark: Mark, row: KnownMessage) -> bool:
        if mark.id and row.id_hash:
            return mark.id == row.id_hash
        return mark.says(row) and self._has_secrets(mark, row)

    def _has_secrets(self, mark: Mark, row: KnownMessage) -> bool:
        """Unlike "my password is expired". An erased row needs none, as detectors change."""
        if not (row.gaps and row.detected) or mark.detected(tuple(row.gaps)) >= row.detected:
            return True
        return row.number in self._erased_with_secrets

    @cached_property
    def _erased_with_secrets(self) -> set[int]:
        rows = [row for row in self._by_number.values() if row.detected]
        return {row.number for row in self._erased(rows)}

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
            same = self._saying(first)
            ends = same[:1] + same[1:][-_MOST_STARTS:]
            ends = [row for row in ends if row.number > reached and self._fits(first, row)]
        length = 1
        while start + length < len(turns) and (
            further := [
                row
                for end in ends
                for row in self._after[end.number]
                if self._fits(turns[start + length], row)
            ]
        ):
            ends, length = further, length + 1
        chain = ends[-1:]
        while chain and len(chain) < length:
            chain.append(self._by_number[chain[-1].follows or 0])
        return chain[::-1]

    def _opening(self, turns: Sequence[Mark]) -> list[KnownMessage]:
        """The known turn that a request starts with, if there is cause to think it sent again."""
        same = [row for row in self._saying(turns[0]) if self._fits(turns[0], row)]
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


def _text_of(row: KnownMessage) -> bytes:
    return row.rest_hash or row.text_hash


def row_for(tx: Transaction, run: Run, mark: Mark, new: New) -> KnownMessage:
    return KnownMessage.new(
        space=run.space,
        tenant_id=run.tenant_id,
        conversation=run.external_hash,
        number=new.number,
        follows=new.follows,
        text_hash=mark.outline if new.gaps else mark.text,
        gaps=list(new.gaps) or None,
        rest_hash=mark.outside(new.gaps) if new.gaps else None,
        detected=mark.detected(new.gaps) or None,
        id_hash=mark.id,
        origin_hash=origin_hash(tx.keys, run.space, new.origin),
        run_id=run.id,
    )
