"""Ten times the input should cost about ten times as much, up to each limit.

python -m benchmarks.growth [WORD ...]    # Only the cases with one of these words in their name.

A cost is processor time, the least of a few tries. For a request it includes that of Postgres.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psycopg

from benchmarks import growth_cases
from benchmarks.growth_cases import Case
from benchmarks.server import Server, processor_seconds, throwaway_server

MOST_GROWTH = 20  # Quadratic growth gives 100.
_TRIES = 3
_ENOUGH_SECONDS = 1.5


def _meter(server: Server) -> Callable[[], float]:
    """Processor time so far, of the server and its database connections."""
    latest: dict[int, float] = {}

    def read() -> float:
        assert server.pid and server.database_url
        with psycopg.connect(server.database_url) as connection:
            query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'memsteward'"
            pids = [pid for (pid,) in connection.execute(query)]
        for pid in (server.pid, *pids):
            with suppress(OSError):  # The connection has just closed.
                latest[pid] = processor_seconds(pid)
        return sum(latest.values())

    return read


def _cost(case: Case, size: int, meter: Callable[[], float]) -> float:
    costs: list[float] = []
    while len(costs) < _TRIES and sum(costs) < _ENOUGH_SECONDS:
        act = case.prepare(size)
        before = meter()
        act()
        costs.append(meter() - before)
    return min(costs)


def _measured(folder: Path) -> Iterator[tuple[Case, Callable[[], float]]]:
    for case in growth_cases.in_process(folder):
        yield case, time.process_time
    with throwaway_server(jobs_in_server="false") as server, server.client() as client:
        meter = _meter(server)
        for case in growth_cases.requests(client):
            yield case, meter


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words, steepest = parser.parse_args().words or [""], 0.0
    with tempfile.TemporaryDirectory() as folder:
        for case, meter in _measured(Path(folder)):
            if any(word in case.name for word in words):
                small, large = (_cost(case, size, meter) for size in (case.size // 10, case.size))
                steepest = max(steepest, large / small)
                print(
                    f"{case.name:44} {case.size:>9,}  {large:7.3f} s  "
                    f"{large / small:5.1f} times a tenth of it",
                    flush=True,
                )
    return 0 if steepest <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
