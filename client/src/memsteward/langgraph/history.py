"""Find what rebuilds a delta channel: its last stored value, and the writes since."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from memsteward.langgraph import layout, records
from memsteward.langgraph.layout import Histories, Stored
from memsteward.models import Record
from memsteward.plans import Pages, Plan
from memsteward.redactable import FIXED

_FIRST_STRETCH = 32


@dataclass
class Trace:
    histories: Histories
    records: dict[str, Record] = field(default_factory=dict)  # Those that were read on the way.
    is_whole: bool = True  # False if an ancestor is missing, and no history stands for it.


class Ancestry:
    """The checkpoints of one namespace, fetched only as far back as they are asked for."""

    def __init__(
        self, run_id: str, known: Collection[Stored] = (), more: Pages[Record] | None = None
    ) -> None:
        self._run_id = run_id
        self._known = {checkpoint.id: checkpoint for checkpoint in known}
        self._more = more
        self._visited: set[str] = set()

    def above(self, checkpoint: Stored, most: int, ends: Collection[str]) -> Plan[list[Stored]]:
        """Its nearest ancestors, as far as the first whose own are replaced by a history."""
        line: list[Stored] = []
        while len(line) < most and checkpoint.history_name not in ends:
            parent = yield from self._parent(checkpoint)
            if parent is None:
                break
            line.append(checkpoint := parent)
        return line

    def _parent(self, checkpoint: Stored) -> Plan[Stored | None]:
        parent_id = checkpoint.parent_id
        if parent_id is None or parent_id in self._visited:
            return None
        self._visited.add(parent_id)
        while parent_id not in self._known and self._more:
            page, self._more = yield from self._more.page()
            self._known.update({stored.id: stored for stored in map(Stored.of, page)})
        # Where workers' clocks differ, a parent can be newer than its child.
        return self._known.get(parent_id) or (
            yield from records.checkpoint(self._run_id, checkpoint.ns, parent_id)
        )


def stored_histories(run_id: str) -> Plan[dict[str, Histories]]:
    found = yield from records.read(run_id, [layout.folder(layout.HISTORIES)])
    return {name: record.value[FIXED] for name, record in found.items()}


def trace(
    run_id: str,
    start: Stored,
    channels: Collection[str],
    ancestry: Ancestry,
    stored: dict[str, Histories],
) -> Plan[Trace]:
    """Walk up from the parent of `start`, in stretches that double, until each has its seed."""
    found = Trace({channel: {"writes": []} for channel in channels})
    unseeded, oldest, stretch = set(channels), start, _FIRST_STRETCH
    while unseeded and (line := (yield from ancestry.above(oldest, stretch, stored))):
        seeds = [name for c in line for ch, name in c.value_names().items() if ch in unseeded]
        read = yield from records.read(run_id, [*(c.writes_folder for c in line), *seeds])
        found.records.update(read)
        writes = records.writes_by_folder(read.values())
        for oldest in line:
            value_names = oldest.value_names()
            for channel in list(unseeded):
                history = found.histories[channel]
                own = [w.name for w in writes[oldest.writes_folder] if w.channel == channel]
                history["writes"][:0] = own
                if channel in oldest.values:
                    history["seed"] = oldest.values[channel]
                elif value_names.get(channel) in read:
                    history["seed_name"] = value_names[channel]
                else:
                    continue
                unseeded.remove(channel)
        stretch = min(stretch * 2, records.LARGEST_PAGE)
    if unseeded and oldest.history_name not in stored:
        found.is_whole = oldest.is_first
    for channel, earlier in stored.get(oldest.history_name, {}).items():
        if channel in unseeded:
            history = found.histories[channel]
            later = history["writes"]
            history.update(earlier)
            history["writes"] = [*earlier["writes"], *later]
    return found


def referred_to(histories: Histories) -> list[str]:
    names: list[Any] = [n for h in histories.values() for n in (h.get("seed_name"), *h["writes"])]
    return [name for name in names if name]


def load(run_id: str, start: Stored, channels: Collection[str]) -> Plan[Trace]:
    """With every record that the histories refer to."""
    stored = yield from stored_histories(run_id)
    while True:
        pages = records.newest_checkpoints(run_id, start.ns, 100, up_to=start.parent_id)
        found = yield from trace(run_id, start, channels, Ancestry(run_id, more=pages), stored)
        unread = [name for name in referred_to(found.histories) if name not in found.records]
        found.records.update((yield from records.read(run_id, unread)))
        # Pruning stores its histories before it deletes, so this shows one that came between.
        before, stored = stored, (yield from stored_histories(run_id))
        if stored != before:
            continue
        if not found.is_whole:
            raise LookupError(
                "A delta channel cannot be rebuilt, since earlier checkpoints are missing. "
                "Was the thread restored from a backup made before it was pruned?"
            )
        return found
