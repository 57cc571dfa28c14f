"""How a thread lies in the records of its run.

checkpoints/NS/ID          a checkpoint, with its metadata and its numbers, booleans and nulls
values/NS/CHANNEL/VERSION  any other value of a channel, shared by the checkpoints that have it
writes/NS/ID/TASK/INDEX    a task's write
histories/NS/ID            what a checkpoint's delta channels need of its deleted ancestors
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypedDict
from urllib.parse import quote, unquote
from uuid import UUID

from langgraph.checkpoint.base import writes_sort_key

from memsteward.models import Record
from memsteward.redactable import FIXED

CHECKPOINTS, VALUES, WRITES, HISTORIES = "checkpoints", "values", "writes", "histories"


def name(*segments: object) -> str:
    return "/".join(quote(str(segment), safe=":|") for segment in segments)


def folder(*segments: object) -> str:
    return name(*segments) + "/"


def segments_of(record_name: str) -> list[str]:
    return [unquote(segment) for segment in record_name.split("/")]


def position(checkpoint_id: str) -> int:
    """The time in one of LangGraph's ids. Checkpoints with other ids stay in the order put."""
    try:
        uuid = UUID(checkpoint_id)
    except ValueError:
        return 0
    return int(uuid.hex[:12] + uuid.hex[13:16], 16) if uuid.version in (6, 7) else 0


class ChannelHistory(TypedDict, total=False):
    """Refers to records and copies none, since a copy made during an erasure could outlive it."""

    writes: list[str]  # Oldest first.
    seed_name: str
    seed: Any  # In place of `seed_name`, if the checkpoint held the value itself.


Histories = dict[str, ChannelHistory]


@dataclass(frozen=True)
class Stored:
    """A checkpoint's record."""

    ns: str
    id: str
    parent_id: str | None
    checkpoint: dict[str, Any]  # Without `channel_values`.
    values: dict[str, Any]  # Those that it holds itself, encoded.
    metadata: Any  # Encoded.
    run_id: str | None  # LangGraph's, not memsteward's.

    @classmethod
    def of(cls, record: Record) -> Self:
        _, ns, checkpoint_id = segments_of(record.name)
        words = {part: record.value[part] for part in ("values", "metadata")}
        return cls(ns, checkpoint_id, **record.value[FIXED], **words)

    def record_value(self) -> dict[str, Any]:
        fixed = {"parent_id": self.parent_id, "checkpoint": self.checkpoint, "run_id": self.run_id}
        return {FIXED: fixed, "values": self.values, "metadata": self.metadata}

    @property
    def name(self) -> str:
        return name(CHECKPOINTS, self.ns, self.id)

    @property
    def is_first(self) -> bool:
        """A thread that was started with a made-up `checkpoint_id` names that as its parent."""
        return self.parent_id is None or self.metadata.get("step") == -1

    @property
    def history_name(self) -> str:
        return name(HISTORIES, self.ns, self.id)

    @property
    def writes_folder(self) -> str:
        return folder(WRITES, self.ns, self.id)

    def value_names(self) -> dict[str, str]:
        """Where each other channel's value is. One that is empty at this version has no record."""
        return {
            channel: name(VALUES, self.ns, channel, version)
            for channel, version in self.checkpoint["channel_versions"].items()
            if channel not in self.values
        }


class Write(NamedTuple):
    name: str
    folder: str
    task_id: str
    channel: str
    value: Any  # Encoded.
    order: tuple[str, str, int]

    @classmethod
    def of(cls, record: Record) -> "Write":
        *checkpoint, task_id, index = segments_of(record.name)
        fixed = record.value[FIXED]
        order = writes_sort_key(fixed["task_path"], task_id, int(index))
        value = record.value["value"]
        return cls(record.name, folder(*checkpoint), task_id, fixed["channel"], value, order)

    @staticmethod
    def record_value(channel: str, task_path: str, value: Any) -> dict[str, Any]:
        return {FIXED: {"channel": channel, "task_path": task_path}, "value": value}
