"""What the parts share: a kept home, a way to time calls, and a figure beside its target."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import httpx

from benchmarks import conversations
from benchmarks.datasets import History
from benchmarks.server import Server, post, server_in

_Item = TypeVar("_Item")
_WARM_UP = 10


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str
    least: float | None = None
    most: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.least or 0) <= self.value <= (self.most or float("inf"))

    def __str__(self) -> str:
        target = f"≥ {self.least:g}" if self.least else f"≤ {self.most:g}" if self.most else ""
        missed = "" if self.is_met else ", missed"
        return f"| {self.name} | {self.value:.2f} | {target}{missed} | {self.detail} |"


@dataclass(frozen=True)
class Bench:
    """`home` keeps what has been loaded, for the next part and the next run."""

    data: Path
    home: Path
    histories: Sequence[History]
    questions: int
    seconds: float

    @contextmanager
    def server(self, **settings: str) -> Iterator[Server]:
        key = self.home / "benchmark.key"
        known = key.read_text() if key.exists() else ""
        with server_in(str(self.home / "server"), key=known, **settings) as server:
            key.write_text(server.key)
            yield server

    def once(self, name: str, load: Callable[[], Any]) -> Any:
        return conversations.loaded_once(self.home, name, load)

    def chats(self, client: httpx.Client) -> dict[str, History]:
        """By owner, each history as a chat program would have sent it."""
        return {
            self.once(history.name, lambda h=history: conversations.converse(client, h)): history
            for history in self.histories
        }

    def asked(self, chats: dict[str, History]) -> list[tuple[str, str]]:
        """Owners with their questions, mixed."""
        pairs = [(owner, q.text) for owner, history in chats.items() for q in history.questions]
        return random.Random(0).sample(pairs, min(self.questions, len(pairs)))


def search(client: httpx.Client, owner: str, query: str) -> None:
    found = post(client, "/v1/search", {"owners": [owner], "query": query})["results"]
    assert len(found) == 10


def milliseconds(call: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def medians(calls: Sequence[Callable[[_Item], object]], items: Sequence[_Item]) -> list[float]:
    """In milliseconds. The calls take turns, so that a slow minute falls on them all."""
    chance, taken = random.Random(0), [list[float]() for _ in calls]
    for item in [*items[-_WARM_UP:], *items]:
        for number in chance.sample(range(len(calls)), len(calls)):
            taken[number].append(milliseconds(calls[number], item))
    return [median(each[-len(items) :]) for each in taken]


def against(ours: float, theirs: float) -> str:
    return f"{ours:.1f} ms against {theirs:.1f}"
