"""Link the memories of our own export again, to their successors and episodes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memory_api.core.ids import Ref
from memory_api.memory import succession
from memory_api.ops.imports.items import Item
from memory_api.store import queries
from memory_api.store.transaction import Transaction


class _Link(NamedTuple):
    """Between two former ids."""

    start: str
    end: str
    is_part: bool


class Links:
    """A link is made in the transaction that brings its second end, so a break loses none.

    None is made between two memories that were there already, since it may have been removed.
    """

    def __init__(self) -> None:
        self.new_ids: dict[str, Ref] = {}  # By former id.
        self._stored: set[str] = set()
        self._waiting: defaultdict[str, list[_Link]] = defaultdict(list)  # By their ends.

    def note(self, item: Item, memory: Ref, *, is_new: bool) -> list[_Link]:
        """The links that have both their ends now, for `make`."""
        if not (own := item.former_id):
            return []
        self.new_ids[own] = memory
        if is_new:
            self._stored.add(own)
        ready = self._waiting.pop(own, [])
        for end, is_part in ((item.former_successor, False), (item.former_episode, True)):
            if end:
                links = ready if end in self.new_ids else self._waiting[end]
                links.append(_Link(own, end, is_part))
        return [link for link in ready if {link.start, link.end} & self._stored]

    def make(self, tx: Transaction, links: Iterable[_Link]) -> None:
        for link in links:
            start, end = self.new_ids[link.start], self.new_ids[link.end]
            if start.space != end.space or start == end:
                continue
            tx.lock([start.space])
            found = queries.memories.live_memories(tx, [start, end])
            if len(found) < 2 or any(memory.withdrawn_at for memory in found.values()):
                continue
            if not link.is_part:
                if not found[start].superseded_by:
                    succession.link(tx, found[end], [found[start]])
            elif found[end].kind == "episode" and not found[end].part_of:
                queries.conversations.set_part_of(tx, start.space, {start.id: end.id})
