"""The process that accepts every connection, serves its share, and keeps the others running."""

import asyncio
import logging
import pickle
import socket
import subprocess
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass

from memory_api.core import child_process, metrics
from memory_api.interfaces.app import create_app
from memory_api.interfaces.http import throttle
from memory_api.interfaces.http.running import GRACE_SECONDS, Server
from memory_api.interfaces.workers import child as children
from memory_api.store.services import Services

log = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 60
_ACCEPTED_AT_ONCE = 64


@dataclass(eq=False)
class _Child:
    process: subprocess.Popen[bytes]
    channel: socket.socket
    pause: float  # Before it was started.
    has_started: bool = False
    takes_more: bool = False
    connections: int = 0

    def end(self, seconds: float = 0) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self.process.kill()
        self.process.wait()
        self.channel.close()
        with suppress(OSError):
            assert self.process.stdin
            self.process.stdin.close()
        metrics.forget_process(self.process.pid)


class FirstProcess(Server):
    """Run it with no sockets, and then close it, which waits for its `count` children."""

    def __init__(self, services: Services, listener: socket.socket, count: int) -> None:
        self._buckets = throttle.new_buckets()
        super().__init__(create_app(lambda: nullcontext(services), self._buckets))
        self._services, self._listener, self._count = services, listener, count
        self._children: list[_Child] = []
        self._connections = 0

    async def main_loop(self) -> None:
        for _ in range(self._count):
            self._start_child()
        self._listener.setblocking(False)
        self._listen()
        await super().main_loop()
        asyncio.get_running_loop().remove_reader(self._listener)
        self._listener.close()
        for child in self._children:
            (child.process.terminate if child.has_started else child.process.kill)()

    def close(self) -> None:
        for child in self._children:
            # Nothing reads its news any more, and it must not wait to be heard.
            child.channel.close()
        for child in self._children:
            child.end(0 if self.force_exit or not self.should_exit else GRACE_SECONDS + 5)

    def connection_ended(self) -> None:
        self._connections -= 1

    def is_crowded(self) -> bool:
        """As it is when clients have connected before a child was ready."""
        return any(c.takes_more and self._connections > c.connections + 2 for c in self._children)

    def _listen(self) -> None:
        if not self.should_exit:
            asyncio.get_running_loop().add_reader(self._listener, self._accept)

    def _accept(self) -> None:
        for _ in range(_ACCEPTED_AT_ONCE):
            try:
                connection, _ = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:
                log.error("A connection cannot be accepted (%s).", error.strerror)
                loop = asyncio.get_running_loop()
                loop.remove_reader(self._listener)
                loop.call_later(1, self._listen)
                return
            if not self._pass_on(connection):
                self._connections += 1
                self.adopt(connection)

    def _pass_on(self, connection: socket.socket) -> bool:
        """A tie stays here, so that a lone client always meets the same caches."""
        ready = (child for child in self._children if child.takes_more)
        child = min(ready, key=lambda child: child.connections, default=None)
        if child is None or child.connections >= self._connections:
            return False
        try:
            socket.send_fds(child.channel, [b"."], [connection.fileno()])
        except OSError:
            return False
        child.connections += 1
        connection.close()
        return True

    def _start_child(self, pause: float = 0) -> None:
        if self.should_exit:
            return
        try:
            child = self._spawn(pause)
        except OSError as error:
            log.error("A worker process cannot be started (%s).", error.strerror)
            self._start_later(pause)
        else:
            self._children.append(child)
            asyncio.get_running_loop().add_reader(child.channel, self._hear, child)

    def _start_later(self, last_pause: float) -> None:
        pause = min(max(1, 2 * last_pause), _LONGEST_PAUSE_SECONDS)
        asyncio.get_running_loop().call_later(pause, self._start_child, pause)

    def _spawn(self, pause: float) -> _Child:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, ExitStack() as on_failure:
            on_failure.enter_context(ours).setblocking(False)
            shared = (theirs.fileno(), self._buckets)
            process = subprocess.Popen(
                child_process.command(children.__name__),
                stdin=subprocess.PIPE,
                pass_fds=shared,
                start_new_session=True,  # Ctrl-C is for this process, which passes it on.
            )
            on_failure.pop_all()
        assert process.stdin
        with suppress(BrokenPipeError):  # Its end is noticed on the channel.
            # Settings go through the pipe, since they may hold the master key.
            process.stdin.write(pickle.dumps((self._services.settings, *shared)))
            process.stdin.flush()
        return _Child(process, ours, pause)

    def _hear(self, child: _Child) -> None:
        while True:
            try:
                news = child.channel.recv(1)
            except BlockingIOError:
                return
            except OSError:
                news = b""
            if not news:
                self._replace(child)
                return
            if news == children.ENDED_ONE:
                child.connections -= 1
            elif news == children.WORK_WAITS:
                self._services.work_waits.set()
            else:
                child.has_started, child.takes_more = True, news == children.READY

    def _replace(self, child: _Child) -> None:
        asyncio.get_running_loop().remove_reader(child.channel)
        child.takes_more = False
        if not self.should_exit:
            self._children.remove(child)
            child.end()
            log.error("A worker process has ended, and another will take its place.")
            self._start_later(0 if child.has_started else child.pause)
