from typing import Any, Self

from memsteward.client import AsyncClient, Client


class Connected:
    """What each adapter has: a client for its sync methods, and one for the async ones."""

    def __init__(self, url: str, key: str, **client_options: Any) -> None:
        self._client = Client(url, key, **client_options)
        self._async_client = AsyncClient(url, key, **client_options)

    def shares_service_with(self, other: "Connected") -> bool:
        return self._client.acts_as(other._client)

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        self.close()
        await self._async_client.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
