"""A proxy on loopback that ends TLS, as one in front of a deployment does."""

import asyncio
import ssl
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import trustme


@contextmanager
def https_in_front_of(url):
    """Gives the port. Nobody trusts its certificate, so a browser must be told to accept it."""
    behind, context = urlsplit(url), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("localhost").configure_cert(context)

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection(behind.hostname, behind.port)
        with suppress(asyncio.CancelledError):  # Python 3.11 would log it.
            await asyncio.gather(_copy(reader, requests), _copy(answers, writer))

    async def serve():
        server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        port.set_result(server.sockets[0].getsockname()[1])
        await asyncio.wrap_future(stop)
        server.close()

    port, stop = Future(), Future()
    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    thread.start()
    try:
        yield port.result(60)
    finally:
        stop.set_result(None)
        thread.join()


async def _copy(reader, writer):
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
    writer.close()
