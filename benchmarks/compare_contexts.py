"""Other stores, with no LLM, on the measures of `benchmarks.conversations`.

python -m benchmarks.compare_contexts --data FOLDER [--peers langgraph mem0] [--only locomo]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from platformdirs import user_cache_path

from benchmarks import conversations
from benchmarks.datasets import (
    Change,
    History,
    Question,
    load_locomo,
    load_longmemeval,
    load_updates,
)
from benchmarks.peers.process import Peer, running
from benchmarks.server import throwaway_server
from memory_api.ml.token_count import TOKEN, price

_PEERS = ("langgraph", "mem0")
# More than any of the budgets holds.
_RESULTS = 150
_price = cache(price)


def filled(results: Iterable[str], tokens: int) -> str:
    """Each result that still fits, best first. Nothing is spent on a day, a role or a fence."""
    lines, room = [], tokens * TOKEN + TOKEN
    for text in results:
        if (cost := _price(text) + TOKEN) <= room:
            lines.append(text)
            room -= cost
    return "\n".join(lines)


def in_context(peer: Peer, histories: Sequence[History], tokens: int) -> Iterator[float]:
    for history in histories:
        # The assistant's turns are no evidence, and would only take the peer's budget.
        turns = [turn for turn in history.turns if turn.speaker != "assistant"]
        asked = [(q, conversations.users_evidence(history, q)) for q in history.questions]
        if asked := [(question, evidence) for question, evidence in asked if evidence]:
            peer.load(replace(history, turns=turns))
        for question, evidence in asked:
            found, _ = peer.ask(history, question, _RESULTS)
            context = filled((turns[place].text for place in found), tokens)
            yield conversations.evidence_shown(evidence, context)


def right_first(peer: Peer, cases: Sequence[Change]) -> Iterator[float]:
    for number, case in enumerate(cases):
        history = History(f"changes-{number}", case.turns, [])
        peer.load(history)
        found, _ = peer.ask(history, Question(case.question, frozenset(), ""))
        yield case.is_met_by([case.turns[place].text for place in found])


# How each part's data is read, and how it is scored.
PARTS: dict[str, tuple[Callable[[Path], Any], Callable[..., Iterator[float]]]] = {
    "locomo": (load_locomo, partial(in_context, tokens=2000)),
    "preferences": (conversations.load_preferences, partial(in_context, tokens=300)),
    "changed-facts": (load_updates, right_first),
    "longmemeval": (load_longmemeval, partial(in_context, tokens=2000)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--peers", nargs="+", choices=_PEERS, default=_PEERS)
    parser.add_argument("--only", choices=PARTS, action="append", help="May be repeated.")
    parser.add_argument("--histories", type=int, help="Load only the first few of each set.")
    parser.add_argument("--environments", type=Path, default=user_cache_path("memsteward-peers"))
    options = parser.parse_args()
    with throwaway_server() as server:
        assert server.database_url
        for name in options.peers:
            with running(name, options.environments, server.database_url, timed=False) as peer:
                for part in options.only or PARTS:
                    read, score = PARTS[part]
                    scores = list(score(peer, read(options.data)[: options.histories]))
                    print(f"{peer.name}, {part}: {fmean(scores):.3f} of {len(scores)}", flush=True)


if __name__ == "__main__":
    main()
