from typing import Any, Self

from memsteward.client import AsyncClient
from memsteward.fields import Names


class Connected:
    def __init__(self, url: str, key: str, *, readers: Names = (), **client_options: Any) -> None:
        """`readers` are the other principals or groups that may open the runs that this makes."""
        self._client = AsyncClient(url, key, **client_options)
        self._readers = readers

    async def close(self) -> None:
        await self._client.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
