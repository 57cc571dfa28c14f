"""Evidence recall@10 of the service's ranking code, with each signal off in turn.

    python -m benchmarks.ablation --data FOLDER [--rerank 300]

Runs in process, with no database. Each figure is followed by those of the even and the odd
histories, so that a gain on one half can be checked on the other.
"""

import argparse
import os
import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from benchmarks.datasets import LIMIT, LOADERS, History, Question, measure
from benchmarks.local_store import LocalStore
from benchmarks.vector_cache import CachedEmbedder
from memory_api.ml.embedding import Embedder, Reranker, load_embedder, load_reranker
from memory_api.ml.ranking.candidates import Owner
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scoring import DEFAULT_WEIGHTS, RERANK_CANDIDATES, Weights, blend, score


@dataclass(frozen=True)
class Search:
    half: int
    history: History
    question: Question
    query: Query
    owner: Owner

    def run(
        self, weights: Weights = DEFAULT_WEIGHTS, reranker: Reranker | None = None
    ) -> list[int]:
        (scored,) = score(self.query, [self.owner], weights)
        ids, scores = scored.memory_id, scored.score
        best = np.argsort(-scores)[:RERANK_CANDIDATES]
        if reranker:
            texts = [self.history.turns[position].text for position in ids[best]]
            best = best[np.argsort(-blend(scores[best], reranker.score(self.question.text, texts)))]
        return ids[best[:LIMIT]].tolist()


def prepare(embedder: Embedder, histories: Sequence[History]) -> list[Search]:
    searches = []
    for number, history in enumerate(histories):
        store = LocalStore(embedder, history.turns)
        for question in history.questions:
            query, candidates = store.fetch(question.text, question.asked_at)
            owner = (candidates, store.hash_terms)
            searches.append(Search(number % 2, history, question, query, owner))
    return searches


def variants() -> dict[str, Weights]:
    signals = [field.name for field in fields(Weights)]
    nothing = Weights(**dict.fromkeys(signals, 0.0))
    return {
        "All signals": DEFAULT_WEIGHTS,
        **{f"Without `{name}`": replace(DEFAULT_WEIGHTS, **{name: 0.0}) for name in signals},
        "Only `meaning`": replace(nothing, meaning=1.0),
        "Only `keywords`": replace(nothing, keywords=1.0),
    }


def cell(
    searches: Sequence[Search], weights: Weights = DEFAULT_WEIGHTS, reranker: Reranker | None = None
) -> str:
    halves = [
        [(one.question, one.run(weights, reranker)) for one in searches if one.half == half]
        for half in (0, 1)
    ]
    by_half = ", ".join(f"{measure(half).evidence:.3f}" for half in halves if half)
    return f"{measure(halves[0] + halves[1]).evidence:.3f} ({by_half})"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Recall with each ranking signal off in turn.")
    data = os.environ.get("MEMSTEWARD_TEST_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data)
    parser.add_argument("--sets", nargs="+", choices=LOADERS, default=list(LOADERS))
    parser.add_argument("--backend", choices=["onnx", "sentence-transformers"], default="onnx")
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "recall-vectors"))
    parser.add_argument("--rerank", type=int, metavar="N", help="also rerank N questions a set")
    options = parser.parse_args()

    embedder = CachedEmbedder(load_embedder(options.backend, options.model), options.cache)
    sets = [prepare(embedder, LOADERS[name](options.data)) for name in options.sets]
    print_row("Ranking", *options.sets)
    print_row(*["---"] * (len(sets) + 1))
    print_row("Questions", *(str(len(searches)) for searches in sets))
    for label, weights in variants().items():
        print_row(label, *(cell(searches, weights) for searches in sets))
    firsts = ([(one.question, one.run()[:1]) for one in searches] for searches in sets)
    print_row("All signals, recall@1", *(f"{measure(found).evidence:.3f}" for found in firsts))
    if options.rerank:
        reranker = load_reranker()
        samples = [random.Random(0).sample(one, min(options.rerank, len(one))) for one in sets]
        print_row("Sample", *map(cell, samples))
        print_row("Sample, reranked", *(cell(sample, reranker=reranker) for sample in samples))


if __name__ == "__main__":
    main()
