"""Search in a large owner, in one that is not in memory yet, and in more than fit there."""

from collections.abc import Iterator
from functools import partial
from statistics import median

import httpx

from benchmarks import long_history, recall
from benchmarks.datasets import History
from benchmarks.speed.bench import Bench, Figure, against, medians, milliseconds, search

_SMALL, _LARGE = 400, 19_000
_TIGHT_BYTES = 4 * 2**20


def _owner_of(bench: Bench, client: httpx.Client, size: int) -> str:
    def load() -> str:
        turns, _ = long_history.load(bench.data, size)
        return recall.load(client, History("", turns, [])).owner

    return str(bench.once(f"owner-of-{size}", load))


def large(bench: Bench) -> Iterator[Figure]:
    with bench.server() as server, server.client() as client:
        owners = [_owner_of(bench, client, size) for size in (_SMALL, _LARGE)]
    questions = [question.text for question in bench.histories[0].questions][: bench.questions]
    with bench.server() as server, server.client() as client:
        in_small, in_large = (partial(search, client, owner) for owner in owners)
        in_small(questions[0])
        first = milliseconds(in_large, questions[0])
        small, big = medians([in_small, in_large], questions)
    name = f"A search among {_LARGE:,}, against {_SMALL}"
    yield Figure(name, big / small, against(big, small), most=2)
    yield Figure(
        "That owner's first search, against its later ones", first / big, against(first, big)
    )


def cold(bench: Bench) -> Iterator[Figure]:
    with bench.server() as server, server.client() as client:
        chats = bench.chats(client)
        other = _owner_of(bench, client, _SMALL)
    queries = [query for _, query in bench.asked(chats)]
    with (
        bench.server() as roomy,
        bench.server(index_cache_bytes=str(_TIGHT_BYTES)) as tight,
        roomy.client() as client,
        tight.client() as tight_client,
    ):
        medians([partial(search, client, other)], queries[:20])
        first = median(milliseconds(search, client, owner, queries[0]) for owner in chats)
        # Always in the same order, so that an owner has just been dropped when its turn comes.
        owners = list(chats)
        rounds = [(owners[n % len(owners)], query) for n, query in enumerate(queries)]
        warm, crowded = medians(
            [lambda pair: search(client, *pair), lambda pair: search(tight_client, *pair)], rounds
        )
    yield Figure("An owner's first search, against a later one", first / warm, against(first, warm))
    name = "A search among more owners than the cache holds, against fewer"
    yield Figure(name, crowded / warm, against(crowded, warm))
