"""A request that never finishes arriving does not keep its connection, or its memory."""

import json
import select
import socket
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from memory_api.interfaces import server
from memory_api.interfaces.http import running
from tests.harness.api import ALICE

HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"


@pytest.fixture(scope="module")
def impatient(service):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "IDLE_SECONDS", 0.5)
        with server.serving_privately(service.services) as url:
            yield url


@contextmanager
def connected(url):
    with socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), 60) as wire:
        yield wire


def until_closed(wire, drip):
    """All that the server says while it is sent `drip` twenty times a second."""
    said = b""
    with suppress(ConnectionError):
        for _ in range(600):
            if not select.select([wire], [], [], 0.05)[0]:
                wire.sendall(drip)
            elif chunk := wire.recv(65536):
                said += chunk
            else:
                break
        else:
            pytest.fail("the connection stayed open")
    return said


def head_of(route, admin, length):
    lines = [f"POST {route} HTTP/1.1", f"Authorization: Bearer {admin.key}"]
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()


@pytest.mark.parametrize("route", ["/v1/memories", "/mcp"])
def test_a_body_that_trickles_gets_408_and_changes_nothing(service, admin, monkeypatch, route):
    settings = service.services.settings.model_copy(update={"max_upload_seconds": 0.3})
    monkeypatch.setattr(service.services, "settings", settings)
    write = json.dumps({"owner": ALICE, "content": "Likes tea."}).encode()
    with connected(service.url) as wire:
        wire.sendall(head_of(route, admin, 100_000) + write)
        head, _, body = until_closed(wire, b" ").partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 408") and json.loads(body)["code"] == "too_slow"
    assert admin.items("/v1/memories") == []


@pytest.mark.parametrize(
    ("opening", "drip", "replies"),
    [
        (b"", b"", 0),
        (b"GET /healthz HTTP/1.1\r\nA: ", b"a", 0),
        (HEALTH + b"GET /healthz HTTP/1.1\r\nA: ", b"a", 1),
        (HEALTH, b"\r\n", 1),
        (b"POST /v1/search HTTP/1.1\r\nContent-Length: 100000\r\n\r\n", b" ", 1),
    ],
    ids=["silence", "a head", "a second head", "blank lines", "a refused body"],
)
def test_a_stranger_cannot_hold_a_connection_open(impatient, opening, drip, replies):
    with connected(impatient) as wire:
        wire.sendall(opening)
        assert until_closed(wire, drip).count(b"HTTP/1.1 ") == replies


def test_a_body_may_take_longer_than_a_head(impatient, admin):
    search = json.dumps({"owners": [ALICE]}).encode()
    with connected(impatient) as wire:
        wire.sendall(head_of("/v1/search", admin, len(search) + 25) + search)
        for _ in range(25):  # One more would begin a bad request, if the search took a while.
            time.sleep(0.05)
            wire.sendall(b" ")
        assert until_closed(wire, b"").startswith(b"HTTP/1.1 200")
