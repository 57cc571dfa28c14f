from typing import Any

from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types.beta import BetaCacheControlEphemeralParam, BetaMemoryTool20250818Command

from memsteward.anthropic import commands
from memsteward.anthropic.tokens import AsToken
from memsteward.client import AsyncClient, Client


class MemoryTool(BetaAbstractMemoryTool):
    """One owner's `/memories`. It acts as a token, whatever its key."""

    def __init__(
        self,
        url: str,
        key: str,
        *,
        owner: str,
        cache_control: BetaCacheControlEphemeralParam | None = None,
        **client_options: Any,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._client = Client(url, key, **client_options)
        self._owner, self._as_token = owner, AsToken(owner)

    def _carry_out(self, command: BetaMemoryTool20250818Command) -> str:
        return self._client.perform(self._as_token(commands.carry_out(self._owner, command)))

    view = create = str_replace = insert = delete = rename = _carry_out

    def clear_all_memory(self) -> str:
        """Delete every file. The owner's other memories stay."""
        return self._client.perform(self._as_token(commands.clear(self._owner)))

    def close(self) -> None:
        self._client.close()


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """The same, for the tool runner of `AsyncAnthropic`."""

    def __init__(
        self,
        url: str,
        key: str,
        *,
        owner: str,
        cache_control: BetaCacheControlEphemeralParam | None = None,
        **client_options: Any,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._client = AsyncClient(url, key, **client_options)
        self._owner, self._as_token = owner, AsToken(owner)

    async def _carry_out(self, command: BetaMemoryTool20250818Command) -> str:
        return await self._client.perform(self._as_token(commands.carry_out(self._owner, command)))

    view = create = str_replace = insert = delete = rename = _carry_out

    async def clear_all_memory(self) -> str:
        """Delete every file. The owner's other memories stay."""
        return await self._client.perform(self._as_token(commands.clear(self._owner)))

    async def close(self) -> None:
        await self._client.aclose()
