"""Uvicorn's settings and its server, as each process that serves requests runs them."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

import uvicorn

from memory_api.interfaces.http.protocol import HttpProtocol

IDLE_SECONDS = 75  # Longer than the minute for which proxies commonly keep a connection.
GRACE_SECONDS = 10


def config(app: Callable[..., Any]) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        # A URL can name an owner or a cache key, so requests are audited and not logged.
        access_log=False,
        log_config=None,
        server_header=False,
        http=HttpProtocol,
        ws="none",
        lifespan="on",
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )


class Server(uvicorn.Server):
    """It can be given connections that were accepted elsewhere. Only a signal stops it."""

    def __init__(self, app: Callable[..., Any]) -> None:
        super().__init__(config(app))
        self._wake: Callable[[], object] = lambda: None
        self._adoptions: set[asyncio.Task[None]] = set()

    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, which is much of what an idle server costs."""
        signalled, loop = asyncio.Event(), asyncio.get_running_loop()
        self._wake = lambda: loop.call_soon_threadsafe(signalled.set)
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                async with asyncio.timeout(1):  # For the `Date` header.
                    await signalled.wait()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        self._wake()

    def adopt(self, connection: socket.socket) -> None:
        task = asyncio.create_task(self._adopt(connection))
        self._adoptions.add(task)
        task.add_done_callback(self._adoptions.discard)

    def connection_ended(self) -> None:
        """Called once for each that was adopted."""

    def is_crowded(self) -> bool:
        """Whether a client should connect again after this reply, to reach another process."""
        return False

    async def _adopt(self, connection: socket.socket) -> None:
        protocol = _Adopted(self)
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, connection)
        except OSError:
            connection.close()
            protocol.end()


class _Adopted(HttpProtocol):
    def __init__(self, server: Server) -> None:
        super().__init__(server.config, server.server_state, server.lifespan.state)
        self._adopter, self._has_ended = server, False

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.cycle and self._adopter.is_crowded():
            self.cycle.keep_alive = False

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.end()

    def end(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._adopter.connection_ended()
