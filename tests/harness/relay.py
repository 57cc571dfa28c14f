"""A relay in front of the tests' object store, which counts calls and can fail them."""

import re
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

_REQUEST = re.compile(rb"(GET|PUT|DELETE|HEAD) (/\S*) HTTP/1.1\r\n")


class Relay(socketserver.ThreadingTCPServer):
    """`fate` is given each call's method and object, and returns what is to befall it.

    None lets it pass. "cut" hangs up, "silence" never answers, and "unanswered" hangs up once
    the store has carried it out.
    """

    daemon_threads = True

    def __init__(self, store):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.store = (urlsplit(store).hostname, urlsplit(store).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.calls = []
        self.mend()

    def mend(self):
        self.fate = lambda method, name: None

    def fail_all(self, fate):
        self.fate = lambda method, name: fate

    def fail_next_append(self, fate, *, then=None):
        """`then` befalls every call after it."""

        def deciding(method, name):
            if (method, name) != ("PUT", "head"):
                return None
            self.fail_all(then)
            return fate

        self.fate = deciding


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client, fate = self.server, self.request, None
        with suppress(OSError), socket.create_connection(relay.store) as store:
            for end in (client, store):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                sender = select.select([client, store], [], [])[0][0]
                if not (data := sender.recv(1 << 16)):
                    return
                if sender is store:
                    if fate == "unanswered" and not data.startswith(b"HTTP/1.1 100"):
                        return
                    client.sendall(data)
                    continue
                if found := _REQUEST.match(data):
                    relay.calls.append(
                        call := (found[1].decode(), found[2].decode().split("/")[-1])
                    )
                    fate = relay.fate(*call)
                if fate == "cut":
                    return
                if fate != "silence":
                    store.sendall(data)


@contextmanager
def relaying(store):
    with Relay(store) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
