"""The checkpointer's work as plans, which its sync and async methods both carry out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from memsteward.fields import RecordPut
from memsteward.langgraph import codec, layout, pruning, records
from memsteward.langgraph.layout import Stored, Write
from memsteward.langgraph.threads import Thread, Threads, namespace, unless_gone
from memsteward.operations import api
from memsteward.plans import Plan
from memsteward.redactable import FIXED

_STRUCTURAL_METADATA = ("run_id", "source")


@dataclass(frozen=True)
class Saving:
    threads: Threads
    serde: SerializerProtocol

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Plan[RunnableConfig]:
        values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        described = get_checkpoint_metadata(config, metadata)
        stored = Stored(
            ns=namespace(config),
            id=checkpoint["id"],
            parent_id=get_checkpoint_id(config),
            checkpoint={name: v for name, v in checkpoint.items() if name != "channel_values"},
            values={
                channel: codec.encode(self.serde, value)
                for channel, value in values.items()
                if type(value) in (type(None), bool, int, float) or channel not in versions
            },
            metadata=self._encoded_metadata(described),
            run_id=str(described["run_id"]) if described.get("run_id") else None,
        )
        puts: list[RecordPut] = [
            {"name": name, "value": codec.encode(self.serde, values[channel])}
            for channel, name in stored.value_names().items()
            if channel in new_versions and channel in values
        ]
        position = layout.position(stored.id)
        puts.append({"name": stored.name, "value": stored.record_value(), "position": position})
        thread = yield from self.threads.named_by(config)
        yield from self.threads.writing(
            thread,
            lambda run_id: records.put_in_order(run_id, puts),
            continues=stored.parent_id is not None,
        )
        return self.threads.config_for(config, thread, stored.ns, stored.id)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, path: str
    ) -> Plan[None]:
        task = (layout.WRITES, namespace(config), config["configurable"]["checkpoint_id"], task_id)
        puts: list[RecordPut] = [
            {
                "name": layout.name(*task, WRITES_IDX_MAP.get(channel, index)),
                "value": Write.record_value(channel, path, codec.encode(self.serde, value)),
                # An error, interrupt or resume replaces the last. Other writes are made once.
                "if_absent": channel not in WRITES_IDX_MAP,
            }
            for index, (channel, value) in enumerate(writes)
        ]
        if puts:
            # In one batch, since a task with any write counts as done.
            yield from self.threads.writing(
                (yield from self.threads.named_by(config)),
                lambda run_id: api.change_records(run_id, put=puts),
                continues=True,
            )

    def delete_thread(self, thread_id: str) -> Plan[None]:
        if run := (yield from self.threads.with_id(str(thread_id))):
            yield from unless_gone(api.delete_run(run.id))

    def prune(self, thread_ids: Sequence[str], strategy: str) -> Plan[None]:
        if strategy not in ("keep_latest", "delete"):
            raise ValueError("strategy: must be keep_latest or delete")
        for thread_id in _ids(thread_ids):
            if strategy == "delete":
                yield from self.delete_thread(thread_id)
            elif run := (yield from self.threads.with_id(thread_id)):
                yield from unless_gone(
                    pruning.delete_checkpoints(run.id, pruning.all_but_the_latest)
                )

    def delete_for_runs(self, run_ids: Sequence[str]) -> Plan[None]:
        wanted = set(_ids(run_ids))

        def made_by_them(checkpoints: list[Stored]) -> list[Stored]:
            return [checkpoint for checkpoint in checkpoints if checkpoint.run_id in wanted]

        for run in (yield from self.threads.every()) if wanted else ():
            yield from unless_gone(pruning.delete_checkpoints(run.id, made_by_them))

    def copy_thread(self, source_id: str, target_id: str) -> Plan[None]:
        source = yield from self.threads.with_id(str(source_id))
        if source is None:
            return
        goes_by_id = self.threads.owner_by_id(str(source_id)) == source.owner
        owner = self.threads.owner_by_id(str(target_id)) if goes_by_id else None
        target = yield from self.threads.started(Thread(owner or source.owner, str(target_id)))
        yield from records.copy(source.id, target)

    def _encoded_metadata(self, metadata: Mapping[str, Any]) -> Any:
        encoded = codec.encode(self.serde, metadata)
        for name in _STRUCTURAL_METADATA:
            if isinstance(encoded.get(name), str):
                encoded[name] = {FIXED: encoded[name]}
        if parents := encoded.get("parents"):
            encoded["parents"] = {ns: {FIXED: parent} for ns, parent in parents.items()}
        return encoded


def _ids(ids: Sequence[str]) -> list[str]:
    if isinstance(ids, str):
        raise TypeError("Give a list of ids, not one id.")
    return [str(one) for one in ids]
