"""A process that serves the connections which the first process passes to it."""

import asyncio
import gc
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memory_api.core import child_process
from memory_api.core.logs import configure_logging
from memory_api.core.settings import Settings
from memory_api.interfaces.app import create_app
from memory_api.interfaces.http.running import Server
from memory_api.memory.search import index
from memory_api.ops.redaction_process import RedactionProcesses
from memory_api.ops.startup import load_models, open_services
from memory_api.store.services import Services

# What a child tells the first process.
READY, LEAVING, ENDED_ONE, WORK_WAITS = b"r", b"l", b"e", b"w"

# A request waits this long for a busy thread after each of its reads and writes.
# Python's own 5 ms lets one large batch slow every search tenfold.
_THREAD_SWITCH_SECONDS = 0.0005


def prepare(services: Services) -> None:
    """For any process that serves."""
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    services.growth.analyzes = True
    services.apart = RedactionProcesses(services)
    # Or a request that makes many objects has the collector walk all that the start has made.
    gc.collect()
    gc.freeze()


class _Child(Server):
    def __init__(self, settings: Settings, channel: socket.socket, buckets: int) -> None:
        super().__init__(create_app(self._opened, buckets))
        self._settings, self._channel = settings, channel

    async def main_loop(self) -> None:
        loop = asyncio.get_running_loop()
        # The event loop makes what it watches non-blocking, and news must wait rather than be lost.
        loop.add_reader(self._channel, self._receive)
        self._channel.setblocking(True)
        self._tell(READY)
        await super().main_loop()
        self._tell(LEAVING)
        loop.remove_reader(self._channel)

    def connection_ended(self) -> None:
        self._tell(ENDED_ONE)

    @contextmanager
    def _opened(self) -> Iterator[Services]:
        with open_services(self._settings) as services, index.sweeping(services):
            load_models(services)
            prepare(services)
            threading.Thread(target=self._report_work, args=[services], daemon=True).start()
            yield services

    def _report_work(self, services: Services) -> None:
        while services.work_waits.wait():
            services.work_waits.clear()
            self._tell(WORK_WAITS)

    def _receive(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            # Not `socket.recv_fds`, which ignores its flags in Python 3.11.
            room, flags = socket.CMSG_LEN(4), socket.MSG_DONTWAIT | socket.MSG_CMSG_CLOEXEC
            _, passed, _, _ = self._channel.recvmsg(1, room, flags)
            if passed and passed[0][2]:
                self.adopt(socket.socket(fileno=int.from_bytes(passed[0][2], sys.byteorder)))
            else:
                self.connection_ended()  # This process has too many files open.

    def _tell(self, news: bytes) -> None:
        with suppress(OSError):
            self._channel.send(news)


def main() -> None:
    settings, channel, buckets = child_process.receive()
    configure_logging(settings)
    _Child(settings, socket.socket(fileno=channel), buckets).run([])
