import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from memory_api import embedded
from tests.harness.api import ok
from tests.harness.checks import at_once
from tests.harness.embedders import Rotated
from tests.harness.service import create_database, eventually, serving

_CONNECTIONS = """
    SELECT pid, state FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'memsteward' ORDER BY pid
"""


@pytest.fixture(scope="module")
def service(postgres, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with serving(home, create_database(postgres), pool_size=2) as running:
        yield running


def hang_up(client, request):
    """Send this much of a request, and leave without the answer."""
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        head = f"Host: test\r\nAuthorization: Bearer {client.key}\r\n"
        connection.sendall(request.replace("\r\n", f"\r\n{head}", 1).encode())


def test_failed_and_abandoned_calls_leak_no_connection(service, admin):
    memory = admin.remember("Likes tea.")
    gone = admin.remember("Plays chess.")
    admin.erase(memory_ids=[gone["id"]])

    def calls(rounds):
        for _ in range(rounds):
            ok(admin.read(memory))
            ok(admin.read(gone), 404)
            hang_up(admin, "GET /v1/memories HTTP/1.1\r\n\r\n")
            hang_up(admin, "GET /v1/export?owner=user:alice HTTP/1.1\r\n\r\n")
            hang_up(admin, "POST /v1/memories HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")

    def settled():
        rows = service.sql(_CONNECTIONS)
        return all(state == "idle" for _, state in rows) and rows

    at_once(*[partial(calls, 2)] * 4)
    before = eventually(settled)
    at_once(*[partial(calls, 15)] * 4)
    assert eventually(settled) == before and len(before) == 2
    with service.steward.database.connection(), service.steward.database.connection():
        pass  # Both are back in the pool, or this would time out.


def test_reads_answer_while_writes_wait_for_a_slow_model(service, admin, monkeypatch):
    memory = admin.remember("Likes tea.")
    embedding, released = threading.Barrier(5, timeout=60), threading.Event()
    slow = Rotated(on_batch=lambda _: (embedding.wait(), released.wait(60)))
    slow.revision = service.steward.embedder.revision
    monkeypatch.setattr(service.steward, "embedder", slow)
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(admin.remember, f"Has {n} cats.") for n in range(4)]
        try:
            embedding.wait()
            assert ok(admin.read(memory)) == memory
            assert admin.search("tea") == [memory]
            assert not any(write.done() for write in writes)
        finally:
            released.set()
        assert len({write.result()["id"] for write in writes}) == 4


def test_a_restart_of_postgres_under_load_gives_503_and_loses_nothing(tmp_path):
    statuses, acknowledged, stopping = Counter(), set(), threading.Event()

    def load(admin, name):
        number = 0
        while not stopping.is_set():
            reply = admin.write(content := f"Note {(number := number + 1)} by {name}.")
            statuses[reply.status_code] += 1
            if reply.is_success:
                acknowledged.add(content)

    url = embedded.start_detached(tmp_path / "database")
    try:
        with (
            serving(tmp_path, url, pool_timeout_seconds=0.5) as service,
            service.new_tenant() as admin,
            ThreadPoolExecutor(3) as pool,
        ):
            loads = [pool.submit(load, admin, name) for name in "abc"]
            try:
                eventually(lambda: statuses[201] > 5)
                embedded.stop(tmp_path / "database")
                eventually(lambda: statuses[503] > 5)
                assert [admin.get(p).status_code for p in ("/healthz", "/readyz")] == [200, 503]
                before = statuses[201]
                assert embedded.start_detached(tmp_path / "database") == url
                eventually(lambda: statuses[201] > before + 5)
            finally:
                stopping.set()
            assert [each.exception() for each in loads] == [None] * 3
            assert set(statuses) == {201, 503}
            assert acknowledged <= {memory["content"] for memory in admin.items("/v1/memories")}
    finally:
        embedded.stop(tmp_path / "database")
