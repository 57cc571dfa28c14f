"""Limit how many requests of one tenant this process serves at once. The rest wait."""

from asyncio import Semaphore, get_running_loop
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from uuid import UUID

from memory_api.core.settings import MIB

REQUESTS = 24  # Of the 40 threads that serve requests.
LARGE_REQUESTS = 2  # Once parsed, a body can take 26 times its size.
LARGE_BYTES = MIB
# More busy threads than this only take the interpreter from each other, and all finish later.
BEGINNING_REQUESTS = 6
# After this long a request is probably waiting, as for a lock or a model, and another may begin.
_BEGINNING_SECONDS = 0.1


class TenantLimits:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self._any: dict[UUID, Semaphore] = defaultdict(lambda: Semaphore(REQUESTS))
        self._large: dict[UUID, Semaphore] = defaultdict(lambda: Semaphore(LARGE_REQUESTS))
        self._beginning: dict[UUID, Semaphore] = defaultdict(lambda: Semaphore(BEGINNING_REQUESTS))

    @asynccontextmanager
    async def taken(self, tenant_id: UUID, body: bytes) -> AsyncIterator[None]:
        """It takes the whole body, so that an upload which stalls holds up nobody."""
        large = self._large[tenant_id] if len(body) > LARGE_BYTES else nullcontext()
        async with large, self._any[tenant_id]:
            await self._beginning[tenant_id].acquire()
            held = [self._beginning[tenant_id]]

            def make_way() -> None:
                if held:
                    held.pop().release()

            timer = get_running_loop().call_later(_BEGINNING_SECONDS, make_way)
            try:
                yield
            finally:
                timer.cancel()
                make_way()
