import copy
import secrets
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from memsteward.langgraph.connection import Connected
from memsteward.langgraph.loading import Listing, Loading
from memsteward.langgraph.saving import Saving
from memsteward.langgraph.threads import OwnerOf, Threads


class Checkpointer(Connected, BaseCheckpointSaver[str]):
    """Keeps each thread in a run of its owner, sealed, and as JSON that an erasure can redact."""

    def __init__(
        self,
        url: str,
        key: str,
        owner: OwnerOf[RunnableConfig],
        *,
        serde: SerializerProtocol | None = None,
        **client_options: Any,
    ) -> None:
        """`owner` is a name, or a function of the config."""
        Connected.__init__(self, url, key, **client_options)
        BaseCheckpointSaver.__init__(self, serde=serde)
        self.threads = Threads(owner)

    def for_owner(self, owner: str) -> Self:
        """The same checkpointer for one owner's threads, to delete, copy or prune them by id."""
        narrowed = copy.copy(self)
        narrowed.threads = Threads(owner)
        return narrowed

    # Made at each use, since LangGraph copies a checkpointer to give it another `serde`.
    @property
    def _saving(self) -> Saving:
        return Saving(self.threads, self.serde)

    @property
    def _loading(self) -> Loading:
        return Loading(self.threads, self.serde)

    def get_next_version(self, current: str | int | None, channel: None) -> str:
        """The random part keeps two branches of a thread from sharing a value's record."""
        return f"{int(str(current or 0).partition('.')[0]) + 1:032}.{secrets.token_hex(8)}"

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._client.perform(self._loading.get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._async_client.perform(self._loading.get_tuple(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        listing = Listing(self._loading, config, filter, before, limit)
        while (page := self._client.perform(listing.next_page())) is not None:
            yield from page

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        listing = Listing(self._loading, config, filter, before, limit)
        while (page := await self._async_client.perform(listing.next_page())) is not None:
            for found in page:
                yield found

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return self._client.perform(self._loading.delta_histories(config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await self._async_client.perform(self._loading.delta_histories(config, channels))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return self._client.perform(self._saving.put(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        plan = self._saving.put(config, checkpoint, metadata, new_versions)
        return await self._async_client.perform(plan)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        self._client.perform(self._saving.put_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        plan = self._saving.put_writes(config, writes, task_id, task_path)
        await self._async_client.perform(plan)

    def delete_thread(self, thread_id: str) -> None:
        """Deletes the thread's run. Long-term memory stays."""
        self._client.perform(self._saving.delete_thread(thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._async_client.perform(self._saving.delete_thread(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """These are LangGraph's run ids. Looks through every thread."""
        self._client.perform(self._saving.delete_for_runs(run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await self._async_client.perform(self._saving.delete_for_runs(run_ids))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        self._client.perform(self._saving.copy_thread(source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        plan = self._saving.copy_thread(source_thread_id, target_thread_id)
        await self._async_client.perform(plan)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """What delta channels need of the deleted checkpoints is kept."""
        self._client.perform(self._saving.prune(thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await self._async_client.perform(self._saving.prune(thread_ids, strategy))
