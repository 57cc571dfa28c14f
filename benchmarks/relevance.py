"""What `min_relevance` drops, on questions asked of the right owner and of the wrong one.

python -m benchmarks.relevance --data FOLDER [--set longmemeval]
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import httpx

from benchmarks.datasets import LOADERS, Question
from benchmarks.recall import Loaded, ask, load
from benchmarks.server import add_server_options, chosen_server

CUT_OFF = 0.35
"""The one that the manual recommends."""


@dataclass(frozen=True)
class Effect:
    nothing_for_wrong_owner: float
    evidence_kept: float
    """Of the evidence that a search finds with no cut-off."""


def effect(client: httpx.Client, owners: Sequence[Loaded], cut_off: float = CUT_OFF) -> Effect:
    """Each question is asked of its own history, and of the next one."""

    def found(owner: Loaded, question: Question, floor: float | None) -> set[int]:
        return set(ask(client, owner, question, min_relevance=floor)[1])

    empty, kept = [], []
    for own, other in zip(owners, [*owners[1:], owners[0]], strict=True):
        for question in own.history.questions:
            empty.append(not found(other, question, cut_off))
            left = found(own, question, cut_off)
            kept += [turn in left for turn in question.evidence & found(own, question, None)]
    return Effect(fmean(empty), fmean(kept))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--set", choices=LOADERS, default="locomo")
    parser.add_argument("--histories", type=int, help="Load only the first few.")
    add_server_options(parser)
    options = parser.parse_args()
    with chosen_server(options) as server, server.client() as client:
        histories = LOADERS[options.set](options.data)[: options.histories]
        owners = [load(client, history) for history in histories]
        for cut_off in (0.3, CUT_OFF, 0.4, 0.5):
            print(cut_off, effect(client, owners, cut_off))


if __name__ == "__main__":
    main()
