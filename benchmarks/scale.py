"""Whether search slows with the size of its owner, and with what other owners have stored.

python -m benchmarks.scale --data FOLDER [--home FOLDER]

Two servers run with default settings, and each question goes to both in turn, over HTTP. With
`--home` the loaded databases are kept for the next run. Exits 1 if a target is missed.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

import httpx
import psycopg

from benchmarks import long_history, scale_data
from benchmarks.datasets import LIMIT, Question
from benchmarks.scale_data import LARGE_OWNER, SMALL, SMALL_OWNER
from benchmarks.server import Server, post, server_in
from memory_api.ml.embedding import load_embedder

FEW_OTHERS = 10_000
LARGEST_OWNER_RATIO, LARGEST_OTHERS_RATIO = 6.0, 1.3
_WARM_UP = 20

Target = tuple[httpx.Client, str]


def search(client: httpx.Client, owner: str, question: Question) -> list[str]:
    asked_at = question.asked_at and question.asked_at.isoformat()
    body = {"owners": [owner], "query": question.text, "limit": LIMIT, "asked_at": asked_at}
    return [result["memory"]["id"] for result in post(client, "/v1/search", body)["results"]]


def interleaved(targets: Sequence[Target], questions: Sequence[Question]) -> list[list[float]]:
    """Milliseconds per target and question. The order varies, so none always follows another."""
    timings: list[list[float]] = [[] for _ in targets]
    shuffler = random.Random(0)
    for question in [*questions[:_WARM_UP], *questions]:
        for number in shuffler.sample(range(len(targets)), len(targets)):
            start = time.perf_counter()
            found = search(*targets[number], question)
            timings[number].append((time.perf_counter() - start) * 1000)
            assert len(found) == LIMIT
    return [taken[-len(questions) :] for taken in timings]


def count(server: Server, table: str) -> int:
    with psycopg.connect(server.database_url) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]


def measure(few_home: Path, many_home: Path, questions: Sequence[Question]) -> list[str]:
    """Returns the targets that were missed."""
    with ExitStack() as stack:

        def serve(home: Path) -> tuple[Server, httpx.Client]:
            key = scale_data.key_file(home).read_text()
            server = stack.enter_context(server_in(str(home), key=key))
            return server, stack.enter_context(server.client())

        (few, few_client), (many, client) = serve(few_home), serve(many_home)
        stored = [count(server, "memories") for server in (few, many)]
        alone, crowded = interleaved([(few_client, SMALL_OWNER), (client, SMALL_OWNER)], questions)
        small, large = interleaved([(client, SMALL_OWNER), (client, LARGE_OWNER)], questions)

    print("| Search in | Stored in all | Median | 95th percentile |\n|---|---|---|---|")
    for owner, total, taken in [
        (f"{SMALL} memories", stored[0], alone),
        (f"{SMALL} memories", stored[1], crowded),
        (f"{SMALL} memories, in turn with the large owner", stored[1], small),
        ("The large owner", stored[1], large),
    ]:
        slow = quantiles(taken, n=20)[-1]
        print(f"| {owner} | {total:,} | {median(taken):.1f} ms | {slow:.1f} ms |")
    others_ratio, owner_ratio = median(crowded) / median(alone), median(large) / median(small)
    print("\nMost other owners' rows are copies, made in SQL, of one owner of 1,000 memories.")
    targets = {
        f"Many other memories against few: {others_ratio:.2f} (at most {LARGEST_OTHERS_RATIO})": (
            others_ratio <= LARGEST_OTHERS_RATIO
        ),
        f"The large owner against the small: {owner_ratio:.2f} (at most {LARGEST_OWNER_RATIO})": (
            owner_ratio <= LARGEST_OWNER_RATIO
        ),
    }
    print(*targets, sep="\n")
    return [target for target, is_met in targets.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--home", type=Path, help="Keeps the vectors and the two databases.")
    parser.add_argument("--large", type=int, default=100_000, help="Applies when loading.")
    parser.add_argument("--others", type=int, default=1_000_000, help="Applies when loading.")
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="Chooses the questions.")
    options = parser.parse_args()

    turns, questions = long_history.load(options.data, options.large)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.home or Path(scratch)
        sizes = {folder / "few": (0, FEW_OTHERS), folder / "many": (options.large, options.others)}
        if unfilled := [home for home in sizes if not scale_data.key_file(home).exists()]:
            texts = [turn.text for turn in turns]
            embedder = long_history.Rehearsed(load_embedder(), folder / "vectors", texts)
            for home in unfilled:
                print(f"Loading {home}", file=sys.stderr)
                scale_data.fill(home, embedder, turns, *sizes[home])
        chosen = random.Random(options.seed).sample(questions, options.questions)
        if missed := measure(*sizes, chosen):
            sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
