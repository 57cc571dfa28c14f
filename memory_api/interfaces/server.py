"""Serve the application over HTTP."""

import platform
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

import uvicorn

from memory_api.core import metrics
from memory_api.core.errors import SetupError
from memory_api.interfaces.app import create_app
from memory_api.interfaces.http import running
from memory_api.interfaces.workers.child import prepare
from memory_api.interfaces.workers.count import default_count
from memory_api.interfaces.workers.first import FirstProcess
from memory_api.ops.worker import beside_server
from memory_api.store.services import Services


def listen(host: str, port: int) -> socket.socket:
    """Comes before the slow steps of a start: a busy port fails at once, and early calls wait."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # Naming the protocol is what makes the event loop turn off Nagle's delay.
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(2048)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host} port {port} ({error.strerror}): choose another with "
            "--host or --port."
        ) from None
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(services: Services, listener: socket.socket, workers: int | None) -> None:
    """Until SIGTERM or SIGINT. Requests under way are finished first."""
    children = (workers or default_count(services)) - 1 if _can_share(workers) else 0
    if children:
        first = FirstProcess(services, listener, children)
        prepare(services)
        # The jobs end last, so that they chain the children's last audit entries.
        with metrics.shared_with_children(), beside_server(services), closing(first):
            first.run([])
    else:
        server = running.Server(create_app(lambda: nullcontext(services)))
        prepare(services)
        with beside_server(services):
            server.run([listener])


def _can_share(workers: int | None) -> bool:
    """macOS lacks the kind of socket by which the first process passes connections on."""
    if platform.system() != "Linux" and (workers or 1) > 1:
        raise SetupError("Several processes need Linux: leave out --workers, or use a container.")
    return platform.system() == "Linux"


@contextmanager
def serving_privately(services: Services) -> Iterator[str]:
    """Serve on a free loopback port, in a thread and with no background jobs. Gives the URL."""
    server = uvicorn.Server(running.config(create_app(lambda: nullcontext(services))))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()
