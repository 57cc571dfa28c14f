import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import pytest

from memory_api.db import embedded, pgvector
from tests.harness.api import ok, problem
from tests.harness.checks import at_once, path
from tests.harness.embedders import Rotated
from tests.harness.postgres import create_database
from tests.harness.service import eventually, serving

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


def test_500_calls_leak_no_connection(service, admin):
    assert_no_leak(service, admin, 500)


@pytest.mark.slow
def test_5000_calls_of_which_some_fail_or_are_abandoned_leak_no_connection(service, admin):
    assert_no_leak(service, admin, 5000)


def assert_no_leak(service, admin, total):
    memory = admin.remember("Likes tea.")
    gone = admin.remember("Plays chess.")
    admin.erase(memory_ids=[gone["id"]])
    # Each takes a connection. Most take it for one statement, which keeps the test quick.
    answered = [(path(memory), 200), (path(gone), 404), *[("/v1/whoami", 200)] * 45]
    abandoned = [
        "GET /v1/memories HTTP/1.1\r\n\r\n",
        "GET /v1/export?owner=user:alice HTTP/1.1\r\n\r\n",
        "POST /v1/memories HTTP/1.1\r\nContent-Length: 99\r\n\r\n{",
    ]

    def calls(rounds):
        # A key each, to stay under the rate limit, and a client that costs less than httpx.
        agent = admin.agent()
        with closing(HTTPConnection(agent.base_url.host, agent.base_url.port)) as connection:
            for _ in range(rounds):
                for request in abandoned:
                    hang_up(agent, request)
                for target, status in answered:
                    connection.request("GET", target, headers=agent.headers)
                    with connection.getresponse() as reply:
                        body = reply.read()
                    assert reply.status == status, body
        return rounds * (len(abandoned) + len(answered))

    def settled():
        rows = service.sql(_CONNECTIONS)
        return all(state == "idle" for _, state in rows) and rows

    with service.services.database.connection(), service.services.database.connection():
        pass
    before = eventually(settled)
    assert sum(at_once(*[partial(calls, total // 250)] * 5)) == total
    assert eventually(settled) == before and len(before) == 2
    with service.services.database.connection(), service.services.database.connection():
        pass  # Both are back in the pool, or this would time out.


def test_an_exhausted_pool_gives_503_with_retry_after_and_then_recovers(
    service, admin, monkeypatch
):
    memory = admin.remember("Likes tea.")
    database = service.services.database
    with database.connection(), database.connection(), monkeypatch.context() as impatient:
        impatient.setattr(database._pool, "timeout", 0.05)
        for reply in at_once(
            partial(admin.read, memory),
            partial(admin.write, "Plays chess."),
            partial(admin.delete, path(memory)),
            partial(admin.get, "/v1/export?owner=user:alice"),
            partial(admin.get, "/readyz"),
        ):
            problem(reply, 503, "unavailable")
            assert reply.headers["Retry-After"] == "1"
        ok(admin.get("/healthz"))
    ok(admin.get("/readyz"))
    assert admin.items("/v1/memories") == [memory]
    admin.remember("Plays chess.")


def test_connections_that_died_while_idle_fail_no_request(service, admin):
    memory = admin.remember("Likes tea.")
    with service.services.database.connection(), service.services.database.connection():
        pass
    ended = service.sql(f"SELECT pg_terminate_backend(pid, 60000) FROM ({_CONNECTIONS}) ours")
    assert ended == [(True,)] * 2
    assert [ok(admin.read(memory)) for _ in range(3)] == [memory] * 3


def test_a_connection_that_was_being_made_at_a_reconnect_is_not_used(service, monkeypatch):
    database, register = service.services.database, pgvector.register
    stale, released = [], threading.Event()

    def hold_up(connection):
        if not released.is_set():
            stale.append(connection)
        released.wait(60)
        register(connection)

    with database.connection(), database.connection():
        monkeypatch.setattr(pgvector, "register", hold_up)
    database.reconnect()
    eventually(lambda: len(stale) == 2)
    database.reconnect()
    released.set()
    with database.connection() as one, database.connection() as other:
        assert one not in stale and other not in stale


def test_reads_answer_while_writes_wait_for_a_slow_model(service, admin, monkeypatch):
    memory = admin.remember("Likes tea.")
    embedding, released = threading.Barrier(5, timeout=60), threading.Event()
    slow = Rotated(on_batch=lambda _: (embedding.wait(), released.wait(60)))
    slow.revision = service.services.embedder.revision
    monkeypatch.setattr(service.services, "embedder", slow)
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


@pytest.mark.slow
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
