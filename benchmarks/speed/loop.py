"""A chat program's two calls, each against a search of the same owner."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean, median
from uuid import uuid4

import httpx

from benchmarks import conversations
from benchmarks.server import post
from benchmarks.speed.bench import Bench, Figure, against, medians, milliseconds, search

_TOKENS = 2000


def _context(client: httpx.Client, owner: str, query: str) -> int:
    body = {"owners": [owner], "query": query, "max_tokens": _TOKENS}
    built = post(client, "/v1/context", body)
    assert built["tokens"] > 0.9 * _TOKENS
    return len(built["memory_ids"])


def context(bench: Bench) -> Iterator[Figure]:
    shown: list[int] = []
    with bench.server() as server, server.client() as client:
        plain, full = medians(
            [
                lambda pair: search(client, *pair),
                lambda pair: shown.append(_context(client, *pair)),
            ],
            bench.asked(bench.chats(client)),
        )
    detail = f"{against(full, plain)}, with {fmean(shown):.0f} memories"
    yield Figure("A full context, against a search", full / plain, detail, most=2)


def turn(bench: Bench) -> Iterator[Figure]:
    """The owner is new, since the turns change it. They are another history's, so none is known."""
    history, other = replace(bench.histories[0], name=uuid4().hex), bench.histories[-1]
    said = [conversations.as_message(each)["content"] for each in other.turns]
    rounds = list(zip(list(pairwise(said))[::2], history.questions, strict=False))
    taken = []
    with bench.server() as server, server.client() as client:
        owner = conversations.converse(client, history)
        for (message, reply), question in rounds[: bench.questions]:
            messages = [
                {"role": "user", "content": message},
                {"role": "assistant", "content": reply},
            ]
            body = {"owner": owner, "conversation": "today", "messages": messages}
            calls = [
                partial(post, client, "/v1/conversations", body),
                partial(_context, client, owner, question.text),
                partial(search, client, owner, question.text),
            ]
            taken.append([milliseconds(call) for call in calls])
    saved, full, plain = map(median, zip(*taken, strict=True))
    yield Figure("A short turn, against a search", saved / plain, against(saved, plain), most=4)
    yield Figure(
        "A context just after a turn, against a search", full / plain, against(full, plain)
    )
