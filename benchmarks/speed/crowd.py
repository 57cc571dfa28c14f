"""What other clients, and another owner's erasure, do to a search."""

import http.client
import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle
from statistics import median
from uuid import uuid4

import httpx

from benchmarks.neighbours import prose
from benchmarks.server import Server, post
from benchmarks.speed.bench import Bench, Figure, against, milliseconds

Asked = Sequence[tuple[str, str]]

_ROUNDS = 3
_RUN_MEGABYTES, _MESSAGES_A_MEGABYTE = 30, 250
# Enough that some share a server process with the erasure.
_WATCHERS = 8


class _Searcher:
    """On http.client, which leaves most of the processor to the server."""

    def __init__(self, server: Server, asked: Asked) -> None:
        self._connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        self._headers = {"Authorization": f"Bearer {server.key}"}
        self._bodies = cycle(json.dumps({"owners": [o], "query": q}).encode() for o, q in asked)
        self.close = self._connection.close

    def search(self) -> None:
        self._connection.request("POST", "/v1/search", next(self._bodies), self._headers)
        response = self._connection.getresponse()
        response.read()
        assert response.status == 200, response.status


def _a_second(server: Server, asked: Asked, clients: int, seconds: float) -> float:
    def count(number: int) -> int:
        with closing(_Searcher(server, [*asked[number:], *asked[:number]])) as searcher:
            made = 0
            while time.monotonic() < started + seconds:
                searcher.search()
                made += 1
            return made

    started = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(count, range(clients))) / (time.monotonic() - started)


def clients(bench: Bench) -> Iterator[Figure]:
    with bench.server() as server, server.client() as client:
        asked = bench.asked(bench.chats(client))
        _a_second(server, asked, 16, bench.seconds)
        rounds = [
            [_a_second(server, asked, count, bench.seconds) for count in (1, 16, 64)]
            for _ in range(_ROUNDS)
        ]
    one, *many = map(median, zip(*rounds, strict=True))
    for count, rate in zip((16, 64), many, strict=True):
        name = f"Searches a second with {count} clients, against one"
        yield Figure(name, rate / one, f"{rate:.0f} against {one:.0f}", least=1.6)


def _quoted_in_a_huge_run(client: httpx.Client) -> str:
    owner, quote = f"huge:{uuid4().hex}", "My sister keeps bees behind the old brewery."
    memory = post(client, "/v1/memories", {"owner": owner, "content": quote})["memory"]
    run = post(client, "/v1/runs", {"owner": owner, "task": "Talk."})
    for step in range(_RUN_MEGABYTES):
        texts = [
            prose(10**6 // _MESSAGES_A_MEGABYTE, (step, n)) for n in range(_MESSAGES_A_MEGABYTE)
        ]
        messages = [{"role": "user", "content": text} for text in [*texts, quote]]
        post(
            client, f"/v1/runs/{run['id']}/steps", {"expected_revision": step, "messages": messages}
        )
    return str(memory["id"])


def _erase(client: httpx.Client, memory_id: str) -> None:
    erasure = client.delete(f"/v1/memories/{memory_id}").raise_for_status().json()
    while erasure["status"] == "in_progress":
        time.sleep(0.2)
        erasure = client.get(f"/v1/erasures/{erasure['id']}").raise_for_status().json()
    assert erasure["counts"]["runs_redacted"] == 1


def _times_until(searchers: Sequence[_Searcher], is_over: Callable[[int], bool]) -> list[float]:
    taken: list[float] = []
    while not is_over(len(taken)):
        taken.append(milliseconds(searchers[len(taken) % len(searchers)].search))
    return taken


def redaction(bench: Bench) -> Iterator[Figure]:
    with bench.server() as server, server.client() as client, ExitStack() as stack:
        asked, memory_id = bench.asked(bench.chats(client)), _quoted_in_a_huge_run(client)
        searchers = [
            stack.enter_context(closing(_Searcher(server, asked))) for _ in range(_WATCHERS)
        ]
        _times_until(searchers, lambda made: made >= 50 * _WATCHERS)
        erasing = stack.enter_context(ThreadPoolExecutor(1)).submit(_erase, client, memory_id)
        during = _times_until(searchers, lambda _: erasing.done())
        erasing.result()
        usual = _times_until(searchers, lambda made: made >= len(during))
    detail = (
        f"{against(max(during), max(usual))}, of {len(during)} searches each; "
        f"the medians are {median(during):.1f} and {median(usual):.1f}"
    )
    name = f"The slowest search while a run of {_RUN_MEGABYTES} MB is redacted, against without"
    yield Figure(name, max(during) / max(usual), detail, most=3)
