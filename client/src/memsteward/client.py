from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Unpack

from memsteward.drivers import Awaiting, Blocking
from memsteward.fields import RunFields
from memsteward.operations import Operations
from memsteward.run import AsyncRun, Run, find_or_start_run


class Client(Blocking, Operations):
    """`Client(url, key)`. It keeps connections open, and may be shared between threads."""

    @property
    def driver(self) -> Blocking:
        return self

    @contextmanager
    def run(self, owner: str, task: str, **fields: Unpack[RunFields]) -> Iterator[Run]:
        """Start a run, or resume the one with this `external_id`, and finish it at the end."""
        run = Run(self, self.perform(find_or_start_run(owner, task, **fields)))
        try:
            yield run
        except Exception as error:
            self.perform(run.leaving(error))
            raise
        self.perform(run.leaving(None))


class AsyncClient(Awaiting, Operations):
    """`AsyncClient(url, key)`: the methods of `Client`, for `await`, `async for`, `async with`."""

    @property
    def driver(self) -> Awaiting:
        return self

    @asynccontextmanager
    async def run(
        self, owner: str, task: str, **fields: Unpack[RunFields]
    ) -> AsyncIterator[AsyncRun]:
        """Start a run, or resume the one with this `external_id`, and finish it at the end."""
        run = AsyncRun(self, await self.perform(find_or_start_run(owner, task, **fields)))
        try:
            yield run
        except Exception as error:
            await self.perform(run.leaving(error))
            raise
        await self.perform(run.leaving(None))
