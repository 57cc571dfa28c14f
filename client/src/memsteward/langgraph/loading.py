"""Read checkpoints back, as plans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    Checkpoint,
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
    get_checkpoint_id,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from memsteward.langgraph import codec, history, records
from memsteward.langgraph.layout import Stored, Write
from memsteward.langgraph.threads import Thread, Threads, namespace, unless_gone
from memsteward.models import Record
from memsteward.operations import api
from memsteward.plans import Pages, Plan

_LISTED_AT_ONCE = 50


@dataclass(frozen=True)
class Loading:
    threads: Threads
    serde: SerializerProtocol

    def get_tuple(self, config: RunnableConfig) -> Plan[CheckpointTuple | None]:
        thread = yield from self.threads.named_by(config)

        def read(run_id: str) -> Plan[CheckpointTuple | None]:
            while stored := (yield from _addressed(run_id, config)):
                if tuples := (yield from self.tuples(config, thread, run_id, [stored])):
                    return tuples[0]
            return None

        return (yield from self.threads.reading(thread, read))

    def delta_histories(
        self, config: RunnableConfig, channels: Sequence[str]
    ) -> Plan[dict[str, DeltaChannelHistory]]:
        def read(run_id: str) -> Plan[history.Trace | None]:
            stored = yield from _addressed(run_id, config)
            return (yield from history.load(run_id, stored, channels)) if stored else None

        histories: dict[str, DeltaChannelHistory] = {name: {"writes": []} for name in channels}
        thread = yield from self.threads.named_by(config)
        if channels and (found := (yield from self.threads.reading(thread, read))):
            for channel, traced in found.histories.items():
                writes = [Write.of(found.records[name]) for name in traced["writes"]]
                histories[channel]["writes"] = self._pending(writes)
                if "seed_name" in traced:
                    traced["seed"] = found.records[traced["seed_name"]].value
                if "seed" in traced:
                    histories[channel]["seed"] = codec.decode(self.serde, traced["seed"])
        return histories

    def tuples(
        self, config: RunnableConfig | None, thread: Thread, run_id: str, stored: Sequence[Stored]
    ) -> Plan[list[CheckpointTuple]]:
        """Each checkpoint is read again with its values, and left out if it was just pruned."""
        names = [n for c in stored for n in (c.writes_folder, *c.value_names().values(), c.name)]
        found = yield from records.read(run_id, names)
        writes = records.writes_by_folder(found.values())
        return [
            CheckpointTuple(
                self.threads.config_for(config, thread, c.ns, c.id),
                cast(Checkpoint, {**c.checkpoint, "channel_values": self._values(c, found)}),
                codec.decode(self.serde, c.metadata),
                self.threads.config_for(config, thread, c.ns, c.parent_id) if c.parent_id else None,
                self._pending(writes[c.writes_folder]),
            )
            for c in stored
            if c.name in found
        ]

    def _values(self, stored: Stored, found: Mapping[str, Record]) -> dict[str, Any]:
        shared = {c: found[name].value for c, name in stored.value_names().items() if name in found}
        return {c: codec.decode(self.serde, v) for c, v in {**stored.values, **shared}.items()}

    def _pending(self, writes: Sequence[Write]) -> list[PendingWrite]:
        return [(w.task_id, w.channel, codec.decode(self.serde, w.value)) for w in writes]


class Listing:
    """The checkpoints that `list` asks for, a page at a time: by thread, then newest first."""

    def __init__(
        self,
        loading: Loading,
        config: RunnableConfig | None,
        metadata: Mapping[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> None:
        self._loading, self._config, self._metadata = loading, config, metadata or {}
        self._given = (config or {}).get("configurable", {})
        self._before = get_checkpoint_id(before) if before else None
        self._left = limit
        self._unread: list[tuple[Thread, str, Pages[Record]]] | None = None

    def next_page(self) -> Plan[list[CheckpointTuple] | None]:
        """None at the end."""
        if self._unread is None:
            self._unread = yield from self._runs()
        if not self._unread or (self._left is not None and self._left <= 0):
            return None
        return (yield from unless_gone(self._page(*self._unread.pop()))) or []

    def _runs(self) -> Plan[list[tuple[Thread, str, Pages[Record]]]]:
        threads = self._loading.threads
        if self._config and "thread_id" in self._given:
            thread = yield from threads.named_by(self._config)
            runs = yield from api.list_runs(thread.owner, external_id=thread.external_id)
        else:
            runs = yield from threads.every(self._config)
        ns, up_to = self._given.get("checkpoint_ns"), self._given.get("checkpoint_id")
        return [
            (
                Thread.of(run),
                run.id,
                records.newest_checkpoints(run.id, ns, _LISTED_AT_ONCE, up_to or self._before),
            )
            for run in reversed(runs)
        ]

    def _page(
        self, thread: Thread, run_id: str, pages: Pages[Record]
    ) -> Plan[list[CheckpointTuple]]:
        page, rest = yield from pages.page()
        wanted = [stored for stored in map(Stored.of, page) if self._wants(stored)][: self._left]
        tuples = yield from self._loading.tuples(self._config, thread, run_id, wanted)
        is_found = tuples and self._given.get("checkpoint_id")
        if rest and not is_found and self._unread is not None:
            self._unread.append((thread, run_id, rest))
        if self._left is not None:
            self._left -= len(tuples)
        return tuples

    def _wants(self, stored: Stored) -> bool:
        if self._given.get("checkpoint_id") not in (None, "", stored.id):
            return False
        if self._before and stored.id >= self._before:
            return False
        metadata = codec.decode(self._loading.serde, stored.metadata) if self._metadata else {}
        return all(metadata.get(name) == value for name, value in self._metadata.items())


def _addressed(run_id: str, config: RunnableConfig) -> Plan[Stored | None]:
    """The checkpoint that the config names, or else the latest."""
    ns = namespace(config)
    if checkpoint_id := get_checkpoint_id(config):
        return (yield from records.checkpoint(run_id, ns, checkpoint_id))
    found, _ = yield from records.newest_checkpoints(run_id, ns, 1).page()
    return Stored.of(found[0]) if found else None
