from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal, Self, Unpack, cast

from agents.items import TResponseInputItem
from agents.memory import (
    SessionSettings,
    await_session_mutation,
    coerce_session_settings,
    resolve_session_limit,
)

from memsteward.client import AsyncClient
from memsteward.errors import Forbidden, NotFound
from memsteward.fields import ConversationFields, SearchFields
from memsteward.openai_agents import chat, echoes, history
from memsteward.openai_agents.history import Item
from memsteward.operations import api
from memsteward.plans import Plan, T

_QUERY_CHARACTERS = 4000  # At four bytes each, this fits the service's default limit.


class Session:
    """A chat's history, whose user's messages also become the owner's memories."""

    def __init__(
        self,
        url: str,
        key: str,
        *,
        owner: str,
        session_id: str,
        remember: ConversationFields | Literal[False] | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
        **client_options: Any,
    ) -> None:
        """`remember` has more fields for the conversation. With `False`, it is only a history."""
        for name, value in (("owner", owner), ("session_id", session_id)):
            if not (isinstance(value, str) and value):
                raise ValueError(f"{name}: must be a name")
        self.owner, self.session_id = owner, session_id
        self.session_settings: SessionSettings | None = coerce_session_settings(
            session_settings or {}
        )
        self.withdrawn: list[str] = []
        """The ids of what the user has asked to forget, through this object."""
        self._remember = remember
        self._client = AsyncClient(url, key, **client_options)
        self._removed: list[Item] = []
        self._lost: list[str] = []  # From the user's latest messages.

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The latest `limit` items, oldest first."""
        self._removed = []  # A new turn begins, so what comes next is said afresh.
        limit = resolve_session_limit(limit, self.session_settings)
        return cast(list[TResponseInputItem], await self._client.perform(self._latest(limit)))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if items:
            await self._change(self._add(cast(list[Item], items)))

    async def pop_item(self) -> TResponseInputItem | None:
        """Take the latest item out of the history. Its memories stay."""
        return cast(TResponseInputItem | None, await self._change(self._pop()))

    async def clear_session(self) -> None:
        """Delete the history and the conversation's log. The memories stay."""
        await self._change(self._clear())

    async def context(
        self,
        query: str,
        *,
        max_tokens: int | None = None,
        **fields: Unpack[SearchFields],
    ) -> str:
        """The owner's memories that bear on the query, as text for the agent's instructions."""
        return await self._client.perform(self._context(query, max_tokens, fields))

    async def close(self) -> None:
        await self._client.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _change(self, plan: Plan[T]) -> T:
        """A cancelled run must not leave a turn in memory but not in the history."""
        return await await_session_mutation(self._client.perform(plan))

    def _latest(self, limit: int | None) -> Plan[list[Item]]:
        run = yield from history.find(self.owner, self.session_id)
        try:
            is_wanted = limit is None or limit > 0
            return (yield from history.latest(run, limit)) if run and is_wanted else []
        except NotFound:
            return []  # It was cleared or erased meanwhile.

    def _add(self, items: Sequence[Item]) -> Plan[None]:
        run = yield from history.find_or_start(self.owner, self.session_id)
        kept, log = dict(enumerate(self._without_echoes(items))), None
        # To undo a rewind or to compact, the SDK removes items and adds them again at once.
        said = {n: i for n, i in kept.items() if chat.is_said(i) and i not in self._removed}
        if said and self._remember is not False:
            fields = self._remember or {}
            added, screened = yield from chat.remember(
                run, self.session_id, [*said.values()], fields
            )
            if (lost := chat.lost([*said.values()], screened)) is not None:
                self._lost = lost
            kept.update(zip(said, screened, strict=True))
            self.withdrawn += added.withdrawn
            log = added.run_id
        yield from history.append(run, self._without_echoes(kept.values()), log)
        self._removed = []

    def _without_echoes(self, items: Iterable[Item]) -> list[Item]:
        return [i if i.get("role") == "user" else echoes.without(i, self._lost) for i in items]

    def _pop(self) -> Plan[Item | None]:
        run = yield from history.find(self.owner, self.session_id)
        if item := (yield from history.pop(run)) if run else None:
            self._removed.append(item)
        return item

    def _clear(self) -> Plan[None]:
        if run := (yield from history.find(self.owner, self.session_id)):
            self._removed += yield from history.latest(run, None)
            yield from history.delete(run)

    def _context(self, query: str, max_tokens: int | None, fields: SearchFields) -> Plan[str]:
        # Given the run, an erasure finds where the assistant restated these memories.
        run_id = None
        with suppress(Forbidden):  # A key that only reads has no history to search.
            run_id = (yield from history.find_or_start(self.owner, self.session_id)).id
        asked = query.strip()[-_QUERY_CHARACTERS:] or None
        found = yield from api.context(
            self.owner, asked, max_tokens=max_tokens, run_id=run_id, **fields
        )
        return found.text if found.memory_ids else ""
