"""memsteward over HTTP beside other stores in process: same Postgres, model, data and machine.

python -m benchmarks.compare --data FOLDER [--peers langgraph mem0 hindsight] [--chart FILE]
"""

import argparse
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Protocol

import httpx
from platformdirs import user_cache_path

from benchmarks import recall
from benchmarks.chart import Panel, bar_chart
from benchmarks.datasets import History, Question, load_locomo, measure
from benchmarks.peers.process import REQUIREMENTS, running
from benchmarks.server import throwaway_server

_WARM_UP_TURNS = 20
# The chart may be seen without the page that gives each peer's settings.
_CHART_LABELS = {"langgraph": "LangGraph", "hindsight": "Hindsight, no reranker"}


class Store(Protocol):
    name: str

    def load(self, history: History) -> float:
        """The seconds that it took."""

    def ask(self, history: History, question: Question) -> tuple[list[int], float]:
        """The positions of the turns found, and the seconds that it took."""


class Memsteward:
    name = "memsteward"

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self._loaded: dict[str, recall.Loaded] = {}

    def load(self, history: History) -> float:
        started = time.perf_counter()
        self._loaded[history.name] = recall.load(self._client, history)
        return time.perf_counter() - started

    def ask(self, history: History, question: Question) -> tuple[list[int], float]:
        started = time.perf_counter()
        _, found = recall.ask(self._client, self._loaded[history.name], question)
        return found, time.perf_counter() - started


@dataclass
class Result:
    name: str
    load_seconds: list[float] = field(default_factory=list)
    search_seconds: list[float] = field(default_factory=list)
    answers: list[recall.Answer] = field(default_factory=list)


def race(stores: list[Store], histories: list[History]) -> list[Result]:
    """The stores take turns, a conversation at a time, so that a slow minute falls on them all."""
    results = [Result(store.name) for store in stores]
    warm_up = History("warm-up", histories[0].turns[:_WARM_UP_TURNS], [])
    for store in stores:
        store.load(warm_up)
        store.ask(warm_up, histories[0].questions[0])
    for history in histories:
        for store, result in zip(stores, results, strict=True):
            result.load_seconds.append(store.load(history))
    for history in histories:
        for store, result in zip(stores, results, strict=True):
            for question in history.questions:
                found, seconds = store.ask(history, question)
                result.answers.append((question, found))
                result.search_seconds.append(seconds)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--peers", nargs="+", choices=REQUIREMENTS, default=list(REQUIREMENTS))
    parser.add_argument("--conversations", type=int, help="Only the first so many of LoCoMo's.")
    parser.add_argument("--environments", type=Path, default=user_cache_path("memsteward-peers"))
    parser.add_argument("--chart", type=Path, help="Draw the results in this SVG file.")
    options = parser.parse_args()
    histories = load_locomo(options.data)[: options.conversations]

    with ExitStack() as stack:
        server = stack.enter_context(throwaway_server())
        assert server.database_url
        stores: list[Store] = [Memsteward(stack.enter_context(server.client()))]
        for name in options.peers:
            peer = running(name, options.environments, server.database_url)
            stores.append(stack.enter_context(peer))
        results = race(stores, histories)

    turns = sum(len(history.turns) for history in histories)
    recalls = [measure(result.answers).evidence for result in results]
    loads = [sum(result.load_seconds) * 1000 / turns for result in results]
    searches = [median(result.search_seconds) * 1000 for result in results]
    print(f"{turns} turns, {len(results[0].answers)} questions\n")
    print("| Store | Evidence recall@10 | Ingest, ms a turn | Median search, ms |")
    print("|---|---|---|---|")
    for result, found, load, search in zip(results, recalls, loads, searches, strict=True):
        print(
            f"| {result.name} | {found:.3f} | {load:.1f} ({load / loads[0]:.1f}×) "
            f"| {search:.1f} ({search / searches[0]:.1f}×) |"
        )
    if options.chart:
        panels = [
            Panel("Recall@10 (higher is better)", recalls, "{:.3f}"),
            Panel("Ingest, ms a turn", loads, "{:.1f}"),
            Panel("Median search, ms", searches, "{:.1f}"),
        ]
        names = [_CHART_LABELS.get(name, name) for name in ("memsteward", *options.peers)]
        options.chart.write_text(bar_chart(names, panels))


if __name__ == "__main__":
    main()
