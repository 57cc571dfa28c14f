"""Choose the memories that fill a budget, and set them out in one fence. No I/O happens here.

Pinned memories come first. Needs and other lasting statements have shares of their own, since a
request seldom resembles the preference that bears on it. The ranking fills the rest.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from memory_api.ml.token_count import TOKEN, price
from memory_api.runs.contexts.lines import Line, Recalled
from policies import fence

_FENCE_PRICE = price(f"{fence.OPEN}\n{fence.CLOSE}")
# About one chunk of the index. A text no longer than this is cut only for want of room.
PASSAGE_TOKENS = 200
_ROOM_FOR_DAYS = 600
_NEEDS_IN_A_LOOK_UP = 100
_SHORTEST_TO_CUT = 300  # Characters.


@dataclass(frozen=True)
class Offer:
    """What a context may show. Each list has its best first, and a memory may be in several.

    `answers` plainly match the request, and go before statements, which could take all of a small
    budget. With `oldest_first`, later memories are shown last, which suits a prompt cache.
    """

    ranked: Sequence[Recalled] = ()
    pinned: Sequence[Recalled] = ()
    needs: Sequence[Recalled] = ()
    answers: Sequence[Recalled] = ()
    statements: Sequence[Recalled] = ()
    limit: int | None = None
    oldest_first: bool = False
    is_look_up: bool = False


class Block(NamedTuple):
    text: str = ""
    price: int = 0
    memory_ids: Sequence[str] = ()

    @property
    def cost(self) -> int:
        """In tokens, with its line break."""
        return math.ceil(self.price / TOKEN) + 1 if self.text else 0


def statement_share(tokens: int) -> int:
    """Room for eight or so statements even in a small budget, and slowly more in a large one."""
    return min(tokens, 240 + tokens // 50)


def needs_share(tokens: int, is_look_up: bool) -> int:
    """A look-up asks for no advice, so a few needs do, in case the model gives some."""
    return min(tokens // 3, _NEEDS_IN_A_LOOK_UP) if is_look_up else tokens // 3


def fill(offer: Offer, tokens: int) -> Block:
    page = _filled(offer, tokens, with_days=True)
    # A heading costs nearly as much as a statement, which is seldom about its day.
    if page.is_full and tokens < _ROOM_FOR_DAYS:
        page = _filled(offer, tokens, with_days=False)
    return page.block(offer.oldest_first)


def _filled(offer: Offer, tokens: int, *, with_days: bool) -> "_Page":
    page = _Page(tokens * TOKEN - _FENCE_PRICE, offer.limit)
    page.add_within(offer.pinned, _Part.PINNED, tokens, with_days)
    most_needs = None if offer.limit is None else offer.limit // 2
    for_needs = needs_share(tokens, offer.is_look_up)
    page.add_within(offer.needs[:most_needs], _Part.NEEDS, for_needs, with_days)
    page.add_ranked(offer.answers)
    page.add_within(offer.statements, _Part.LASTING, statement_share(tokens), with_days)
    page.add_ranked(offer.ranked, with_days=with_days or not offer.oldest_first)
    page.widen()
    return page


class _Part(IntEnum):
    PINNED = 0
    NEEDS = 1
    LASTING = 2
    EPISODES = 3


class _Group(NamedTuple):
    """The lines under one heading."""

    part: _Part
    day: date | None


@lru_cache(maxsize=4096)
def _heading(group: _Group) -> Line:
    words = [] if group.part == _Part.EPISODES else [group.part.name.lower()]
    if group.day:
        words.append(group.day.isoformat())
    elif group.part == _Part.LASTING:
        words.append("oldest first")
    text = fence.label("memory", ", ".join(words))
    return Line(text, price(text) + TOKEN)


class _Entry(NamedTuple):
    memory: Recalled
    group: _Group
    line: Line


class _Page:
    """The entries chosen so far, and the room that is left, in tenths of a token."""

    def __init__(self, room: int, limit: int | None) -> None:
        self.is_full = False
        self._room, self._limit = room, limit
        self._entries: dict[str, _Entry] = {}
        self._under: Counter[_Group] = Counter()
        self._statements_of: defaultdict[str, list[str]] = defaultdict(list)

    def add_ranked(self, memories: Iterable[Recalled], *, with_days: bool = True) -> None:
        for memory in memories:
            part = _Part.EPISODES if memory.is_episode else _Part.LASTING
            self._add(memory, _Group(part, memory.at.date() if with_days else None))

    def add_within(
        self, memories: Iterable[Recalled], part: _Part, share: int, with_days: bool
    ) -> None:
        """The first may exceed the share, so that a small budget still holds one."""
        start, floor = self._room, max(self._room - share * TOKEN, 0)
        for memory in memories:
            group = _Group(part, memory.at.date() if with_days else None)
            self._add(memory, group, reserved=0 if self._room == start else floor)

    def _add(self, memory: Recalled, group: _Group, reserved: int = 0) -> None:
        if memory.id in self._entries or not self._entries.keys().isdisjoint(memory.said_in):
            return
        # An episode takes the place of its statements, but never hides a pin or a need.
        own = [self._entries[id_] for id_ in self._statements_of[memory.id] if id_ in self._entries]
        if self._limit is not None and len(self._entries) - len(own) >= self._limit:
            return
        if group.part != _Part.PINNED and any(entry.group.part == _Part.PINNED for entry in own):
            return
        room = self._room - reserved + sum(entry.line.price for entry in own)
        if not self._under[group]:
            room -= _heading(group).price
        line = _line(memory, room)
        vital = (entry.memory.text for entry in own if entry.group.part <= _Part.NEEDS)
        if line is None or (line.is_cut and not all(text in line.text for text in vital)):
            self.is_full |= not reserved
            return
        for entry in own:
            self._remove(entry)
        self._put(_Entry(memory, group, line))

    def widen(self) -> None:
        """Give what is left to the memories that were cut, best first."""
        for entry in [entry for entry in self._entries.values() if entry.line.is_cut]:
            room = self._room + entry.line.price
            line = entry.memory.whole(room)
            if line is None and self._room >= PASSAGE_TOKENS * TOKEN // 4:
                line = entry.memory.excerpt(room)
            if line and line.price > entry.line.price:
                self._room = room - line.price
                self._entries[entry.memory.id] = entry._replace(line=line)

    def block(self, oldest_first: bool) -> Block:
        if not self._entries:
            return Block()
        entries = self._in_order(oldest_first)
        lines = []
        for heading, group in groupby(entries, lambda entry: _heading(entry.group)):
            lines += [heading, *(entry.line for entry in group)]
        return Block(
            fence.fence_entries([line.text for line in lines]),
            _FENCE_PRICE + sum(line.price for line in lines),
            [entry.memory.id for entry in entries],
        )

    def _in_order(self, oldest_first: bool) -> list[_Entry]:
        """Episodes as they were said. The rest by day, with the day of the best first."""
        groups = dict.fromkeys(entry.group for entry in self._entries.values())
        first_seen = {group: n for n, group in enumerate(groups)}

        def place(entry: _Entry) -> tuple[float, ...]:
            (part, day), at = entry.group, entry.memory.at
            said = at.toordinal(), at.timestamp(), entry.memory.position
            if oldest_first or part == _Part.EPISODES:
                return part, *said
            if part == _Part.LASTING and not day:
                return part, first_seen[entry.group], *said
            # Within a day, only their order tells what a user said last.
            in_turn = said if entry.memory.is_from_chat and part != _Part.PINNED else ()
            is_replaced = "replaced" in entry.memory.attribution.notes
            return part, first_seen[entry.group], is_replaced, *in_turn

        return sorted(self._entries.values(), key=place)

    def _put(self, entry: _Entry) -> None:
        self._room -= entry.line.price + (
            0 if self._under[entry.group] else _heading(entry.group).price
        )
        self._under[entry.group] += 1
        self._entries[entry.memory.id] = entry
        for episode in entry.memory.said_in:
            self._statements_of[episode].append(entry.memory.id)

    def _remove(self, entry: _Entry) -> None:
        self._under[entry.group] -= 1
        self._room += entry.line.price + (
            0 if self._under[entry.group] else _heading(entry.group).price
        )
        del self._entries[entry.memory.id]


def _line(memory: Recalled, room: int) -> Line | None:
    """A long memory leaves half the room to those that follow it, and an excerpt leaves more."""
    passage = min(room, PASSAGE_TOKENS * TOKEN)
    if whole := memory.whole(max(passage, room // 2)):
        return whole
    if len(memory.text) < _SHORTEST_TO_CUT:
        return None
    return memory.excerpt(max(passage, room // 4))
