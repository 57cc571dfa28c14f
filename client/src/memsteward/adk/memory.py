import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from google.adk.events import Event
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai.types import Content, Part

from memsteward.adk import promoting
from memsteward.adk.connection import Connected
from memsteward.adk.names import owner_name
from memsteward.errors import NotFound
from memsteward.models import Memory


class MemoryService(Connected, BaseMemoryService):
    """`MemoryService(url, key)`. It works with any session service."""

    def __init__(self, url: str, key: str, *, limit: int = 10, **options: Any) -> None:
        """`limit` is the most results of a search."""
        super().__init__(url, key, **options)
        self._limit = limit

    async def add_session_to_memory(self, session: Session) -> None:
        """Keep the user's messages and their lasting statements. A message yields memories once."""
        await self._client.perform(promoting.add_session(session))

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """The same, for these events only. No key of `custom_metadata` has a meaning here."""
        owner = owner_name(app_name, user_id)
        await self._client.perform(promoting.add_events(owner, session_id, events))

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Promote each entry whole. One that is not marked as the user's counts as a model's.

        Raises `Rejected` or `HeldForReview` for the first such entry, after writing the others.
        """
        entries = [
            entry.model_copy(
                update={"custom_metadata": {**(custom_metadata or {}), **entry.custom_metadata}}
            )
            for entry in memories
        ]
        owner = owner_name(app_name, user_id)
        await self._client.perform(promoting.add_entries(owner, entries, self._readers))

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        if not query.strip():
            return SearchMemoryResponse()
        hits = await self._client.recall(owner_name(app_name, user_id), query, limit=self._limit)
        return SearchMemoryResponse(memories=[_entry(hit.memory) for hit in hits])

    async def delete_memory(
        self, *, app_name: str, user_id: str, memory_id: str | None = None
    ) -> None:
        """Erase one of this user's memories, and its quotes in their sessions."""
        if not memory_id:
            return
        with suppress(NotFound):
            if (await self._client.get_memory(memory_id)).owner == owner_name(app_name, user_id):
                await self._client.forget(memory_id)


def _entry(memory: Memory) -> MemoryEntry:
    source = memory.provenance.source
    text = memory.content or json.dumps(memory.value, ensure_ascii=False)
    details = {"kind": memory.kind, "key": memory.key, "trust": memory.trust}
    if memory.superseded_by:
        details["superseded_by"] = memory.superseded_by
    return MemoryEntry(
        id=memory.id,
        content=Content(role="user" if source == "user" else "model", parts=[Part(text=text)]),
        author=source,
        timestamp=memory.observed_at.isoformat(),
        custom_metadata=details,
    )
