"""One memory as a line of a context: who said it, and all of it or the part that matched."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from memory_api.core.credentials import mask_text
from memory_api.core.memo import Memo
from memory_api.ml.token_count import MOST_CHARACTERS, TOKEN, clip, price
from memory_api.runs.contexts.compaction import CUT
from policies import fence
from retention.sentences import sentences

_SHORTEST_EXCERPT_TOKENS = 20
# The prices of texts in which there was nothing to mask or escape, by `Recalled.stamp`.
_PLAIN = Memo[bytes, int](50_000)


class Line(NamedTuple):
    text: str
    price: int  # With its line break.
    is_cut: bool = False


class Attribution(NamedTuple):
    """The start of a line, which many lines of a context share."""

    text: str
    price: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, speaker: str, notes: tuple[str, ...] = ()) -> "Attribution":
        text = fence.attribution(mask_text(speaker), notes)
        return cls(text, price(text), notes)


@dataclass(eq=False)
class Recalled:
    """`at` is in the time zone to show, and `position` orders what was said at the same time.

    `said_in` names the episodes of which it is a sentence. `passage` finds the part of a long text
    that matched, and `appeal` rates a sentence of it. No other text ever has the same `stamp`.
    """

    id: str
    text: str
    attribution: Attribution
    at: datetime
    position: int = 0
    is_episode: bool = False
    is_from_chat: bool = False
    said_in: frozenset[str] = frozenset()
    passage: Callable[[], str | None] = lambda: None
    appeal: Callable[[str], float] = lambda _: 0
    stamp: bytes = b""

    def whole(self, room: int) -> Line | None:
        """Its line, if that is within `room` tenths of a token."""
        body, cost = self.text, _PLAIN.get(self.stamp)
        if cost is None:
            if len(self._masked) * TOKEN > room * MOST_CHARACTERS:
                return None
            body, cost = self._body
        cost += self.attribution.price + TOKEN
        return Line(f"{self.attribution.text} {body}", cost) if cost <= room else None

    def excerpt(self, room: int) -> Line | None:
        """As much around what matched as is within `room`, unless that is too little to read."""
        tokens = (room - price(f"{self.attribution.text}{CUT}{CUT}")) // TOKEN - 2
        if tokens < _SHORTEST_EXCERPT_TOKENS:
            return None
        rest = self._masked[self._start(tokens) :]
        readable = fence.indented(rest[: (tokens + 1) * MOST_CHARACTERS])
        kept = clip(readable, tokens)
        before, after = len(rest) < len(self._masked), kept != readable
        text = f"{self.attribution.text}{CUT * before} {kept}{CUT * after}"
        return Line(text, price(text) + TOKEN, is_cut=True)

    @cached_property
    def _masked(self) -> str:
        return mask_text(self.text).strip()

    @cached_property
    def _body(self) -> tuple[str, int]:
        body = fence.indented(self._masked)
        cost = price(f" {body}")
        if self.stamp and body == self.text:
            _PLAIN.keep(self.stamp, cost)
        return body, cost

    def _start(self, tokens: int) -> int:
        """Of the passage if all of it fits, or else shortly before its best sentence."""
        first, last = self._passage_span
        passage = self._masked[first:last]
        if clip(passage, tokens) == passage:
            return first
        spans = list(sentences(passage))
        appeals = [self.appeal(passage[start:end]) for start, end in spans]
        best = appeals.index(max(appeals))
        # What follows a match is as likely to hold the answer, so most of the room goes to it.
        lead = (tokens * TOKEN - price(passage[slice(*spans[best])])) // 3
        while best and (lead := lead - price(passage[spans[best - 1][0] : spans[best][0]])) > 0:
            best -= 1
        return first + spans[best][0]

    @cached_property
    def _passage_span(self) -> tuple[int, int]:
        """In the masked text, since a passage by itself may hold too little of a key to mask."""
        passage = self.passage()
        if not passage:
            return 0, len(self._masked)
        first = self._masked.find(passage)
        if first < 0:
            first = len(mask_text(self.text.partition(passage)[0]).lstrip())
        return first, first + len(passage)
