"""One server in several processes."""

import os
import signal
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from memory_api.core import machine
from memory_api.core.errors import TooFast
from memory_api.interfaces.http import throttle
from memory_api.interfaces.workers.count import default_count
from tests.harness.api import Api, ok
from tests.harness.service import Command, eventually, serving


def test_by_default_each_core_has_a_process_if_memory_and_connections_allow(service, monkeypatch):
    def count(cores, gigabytes, connections):
        monkeypatch.setattr(machine, "cores", lambda: cores)
        monkeypatch.setattr(machine, "memory_bytes", lambda: gigabytes * 2**30)
        monkeypatch.setattr(service.services.database, "most_connections", lambda: connections)
        return default_count(service.services)

    assert service.services.database.most_connections() > 0
    assert [count(2, 8, 100), count(64, 256, 100), count(8, 1, 100)] == [2, 5, 1]


def test_a_keys_rate_is_counted_over_all_processes():
    buckets = throttle.new_buckets()
    one, other = throttle.Throttle(1, buckets), throttle.Throttle(1, buckets)
    os.close(buckets)
    refused = 0
    for key in (uuid4() for _ in range(10)):
        one.admit(key)
        try:
            other.admit(key)
        except TooFast:
            refused += 1
    assert refused > 5  # Unless the machine stood still for a second.


def children(pid):
    return [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def clients_of(pid, url):
    """The ports from which the connections come that this process holds."""
    held = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            held.add(str(link.readlink()))
        except FileNotFoundError:
            continue
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    ours = (row for row in rows if int(row[1][-4:], 16) == urlsplit(url).port)
    return {int(row[2][-4:], 16) for row in ours if f"socket:[{row[9]}]" in held} - {0}


@contextmanager
def spread(process, url, count):
    """Asks on each connection until the child has its share, and gives those that it has."""
    with ExitStack() as stack:
        wires = [
            stack.enter_context(closing(HTTPConnection(urlsplit(url).netloc, timeout=60)))
            for _ in range(count)
        ]

        def theirs():
            for wire in wires:
                wire.request("GET", "/healthz")
                assert wire.getresponse().read() == b'{"status":"ok"}'
            ports = {port for pid in children(process.pid) for port in clients_of(pid, url)}
            found = [wire for wire in wires if wire.sock and wire.sock.getsockname()[1] in ports]
            return found if abs(2 * len(found) - count) <= 2 else None

        yield eventually(theirs, 180)


@pytest.fixture
def two(tmp_path, own_database):
    with serving(tmp_path, own_database) as service, service.new_tenant() as made:
        command = Command(tmp_path, own_database, sweep_interval_seconds=3600)
        with command.server("--workers", 2) as (process, url), Api(url, made.key) as admin:
            yield service, process, admin


@pytest.mark.slow
def test_connections_are_shared_out_and_a_child_that_dies_is_replaced(two):
    service, process, admin = two
    path = f"/v1/memories/{admin.remember('Likes tea.')['id']}"
    admin.close()
    with spread(process, admin.url, 8):
        (first,) = children(process.pid)
        os.kill(first, signal.SIGKILL)
        eventually(lambda: first not in children(process.pid))
    with spread(process, admin.url, 8) as (wire, *_):
        (second,) = children(process.pid)
        wire.request("GET", path, headers={"Authorization": f"Bearer {admin.key}"})
        assert b"Likes tea." in wire.getresponse().read()
        process.terminate()
        assert process.wait(60) == 0
    assert has_ended(second)
    reads = "SELECT sequence IS NOT NULL FROM audit_entries WHERE action = 'memory.read'"
    assert service.sql(reads) == [(True,)]


@pytest.mark.slow
def test_no_child_outlives_a_server_that_is_killed(two):
    _, process, admin = two
    ok(admin.get("/v1/whoami"))
    (child,) = children(process.pid)
    process.kill()
    eventually(lambda: has_ended(child), 120)
