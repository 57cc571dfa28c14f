"""Many clients at once, reading and writing, against one server process and then two.

python -m benchmarks.soak --data FOLDER [--seconds 300] [--clients 64]
"""

import argparse
import http.client
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles
from typing import Any

from benchmarks import recall
from benchmarks.datasets import load_locomo
from benchmarks.server import Server, resident_megabytes, throwaway_server

_MIX = {"search": 60, "read": 10, "write": 15, "correct": 5, "erase": 10}


class Client:
    """On http.client, which leaves most of the CPU to the server."""

    def __init__(self, server: Server, loaded: recall.Loaded, seed: int) -> None:
        self._connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        self._headers = {"Authorization": f"Bearer {server.key}"}
        self._loaded = loaded
        self._random = random.Random(seed)
        self._mine: list[dict[str, Any]] = []
        self.seconds: list[float] = []
        self.errors: Counter[int] = Counter()

    def work_until(self, deadline: float) -> None:
        while time.monotonic() < deadline:
            (action,) = self._random.choices(list(_MIX), list(_MIX.values()))
            self._do(action if self._mine or action == "search" else "write")

    def _do(self, action: str) -> None:
        owner, history = self._loaded.owner, self._loaded.history
        text = f"{self._random.choice(history.turns).text} ({self._random.getrandbits(24)})"
        if action == "search":
            query = self._random.choice(history.questions).text
            self._call("POST", "/v1/search", query=query, owners=[owner])
        elif action == "write":
            self._keep(self._call("POST", "/v1/memories", owner=owner, content=text))
        elif action == "read":
            self._call("GET", f"/v1/memories/{self._random.choice(self._mine)['id']}")
        elif action == "correct":
            memory = self._mine.pop()
            change = {"expected_revision": memory["revision"], "content": text}
            self._keep(self._call("PATCH", f"/v1/memories/{memory['id']}", **change))
        else:
            self._call("DELETE", f"/v1/memories/{self._mine.pop(0)['id']}")

    def _keep(self, reply: Any) -> None:
        if reply:
            self._mine.append(reply["memory"])

    def _call(self, method: str, path: str, **body: Any) -> Any:
        started = time.perf_counter()
        encoded = json.dumps(body).encode() if body else None
        self._connection.request(method, path, encoded, self._headers)
        response = self._connection.getresponse()
        reply = response.read()
        self.seconds.append(time.perf_counter() - started)
        if response.status >= 300:
            self.errors[response.status] += 1
            return None
        return json.loads(reply)


def soak(options: argparse.Namespace, workers: int) -> int:
    with throwaway_server("--workers", str(workers)) as server:
        assert server.pid
        with server.client() as http_client:
            owners = [recall.load(http_client, history) for history in load_locomo(options.data)]
        clients = [Client(server, owners[n % len(owners)], n) for n in range(options.clients)]
        deadline = time.monotonic() + options.seconds
        with ThreadPoolExecutor(len(clients)) as pool:
            working = [pool.submit(client.work_until, deadline) for client in clients]
            memory = []
            for _ in range(5):
                time.sleep(options.seconds / 5)
                memory.append(sum(resident_megabytes(server.pid)))
        for client_work in working:
            client_work.result()
    seconds = [taken for client in clients for taken in client.seconds]
    errors = sum((client.errors for client in clients), Counter[int]())
    print(
        f"{workers} process(es): {len(seconds) / options.seconds:.0f} requests a second, "
        f"99th percentile {quantiles(seconds, n=100)[98] * 1000:.0f} ms, errors {dict(errors)}, "
        f"MB after each fifth: {' '.join(f'{size:.0f}' for size in memory)}"
    )
    return errors.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    sys.exit(1 if sum(soak(options, workers) for workers in options.workers) else 0)


if __name__ == "__main__":
    main()
