import psycopg
import pytest

from memory_api.db import pipeline
from memory_api.db.pipeline import Pipeline

KEPT = "SELECT statement FROM pg_prepared_statements"


@pytest.fixture
def connection(service):
    with service.services.database.connection() as connection:
        yield connection


def test_queued_statements_share_a_round_trip_and_each_has_its_own_rows(connection, monkeypatch):
    trips, wait = [], connection.wait
    monkeypatch.setattr(connection, "wait", lambda steps: (trips.append(1), wait(steps))[1])
    for n in (1, 2, 3, 4, 2**40, None):
        queue = Pipeline(connection)
        first = queue.queue("SELECT %(n)s::bigint, '100%%', %(n)s::bigint + 1", {"n": n})
        second = queue.queue("SELECT generate_series(1, 3)")
        assert (list(second), second.rowcount) == ([(1,), (2,), (3,)], 3)
        assert first.fetchone() == (n, "100%", n and n + 1)
    assert len(trips) == 6


def test_after_a_failure_nothing_more_runs_and_the_connection_still_serves(connection):
    for _ in range(5):
        queue = Pipeline(connection)
        queue.queue("SELECT 1 / %(n)s", {"n": 0})
        later = queue.queue("SELECT 'later'")
        with pytest.raises(psycopg.errors.DivisionByZero):
            queue.send()
        with pytest.raises(RuntimeError):
            later.fetchall()
        for _ in range(3):
            assert list(Pipeline(connection).queue("SELECT 1 / %(n)s", {"n": 1})) == [(1,)]


def test_more_than_a_socket_holds_goes_both_ways_at_once(connection):
    queue, block = Pipeline(connection), bytes(range(256)) * 1024
    results = [queue.queue("SELECT %(block)s::bytea", {"block": block}) for _ in range(40)]
    assert all(result.fetchone() == (block,) for result in results)


def test_a_connection_keeps_only_the_statements_that_it_used_last(connection, monkeypatch):
    monkeypatch.setattr(pipeline, "_MOST_KEPT", 3)
    connection.forget_statements()
    queue = Pipeline(connection)
    results = [(n, queue.queue(f"SELECT {n}")) for n in range(8) for _ in range(4)]
    assert all(result.fetchone() == (n,) for n, result in results)
    assert sorted(connection.execute(KEPT)) == [("SELECT 5",), ("SELECT 6",), ("SELECT 7",)]
