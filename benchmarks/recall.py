"""Evidence recall through the API, before and after one owner is erased.

python -m benchmarks.recall --data FOLDER [--set longmemeval] [--rerank]
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

import httpx
import psycopg

from benchmarks.datasets import LIMIT, LOADERS, History, Question, Turn, measure
from benchmarks.server import add_server_options, chosen_server, post
from memory_api.core.ids import Ref

BATCH = 500

Answer = tuple[Question, list[int]]

# The events feed must go on naming each erased id, so that agents can drop their copies.
_TABLES_BY_SPACE = """
    SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class ON oid = attrelid
    WHERE attname = 'space' AND relkind IN ('r', 'p') AND NOT relispartition
      AND relname <> 'events'
"""


@dataclass(frozen=True)
class Loaded:
    owner: str
    history: History
    # A turn that repeats another in every field is a duplicate, and shares its memory.
    turns_of_memory: dict[str, list[int]]


def as_memory(owner: str, turn: Turn) -> dict[str, Any]:
    return {
        "owner": owner,
        "content": turn.text,
        "kind": "episode",
        "provenance": {"speaker": turn.speaker, "episode": turn.episode},
        "observed_at": turn.observed_at.isoformat(),
    }


def load(client: httpx.Client, history: History) -> Loaded:
    owner = f"benchmark:{uuid4().hex}"
    turns_of_memory = defaultdict(list)
    for start in range(0, len(history.turns), BATCH):
        memories = [as_memory(owner, turn) for turn in history.turns[start : start + BATCH]]
        results = post(client, "/v1/memories/batch", {"memories": memories})["results"]
        for position, result in enumerate(results, start):
            if result["memory"]:
                turns_of_memory[result["memory"]["id"]].append(position)
    return Loaded(owner, history, dict(turns_of_memory))


def ask(client: httpx.Client, loaded: Loaded, question: Question, **options: Any) -> Answer:
    search = {"query": question.text, "owners": [loaded.owner], "limit": LIMIT, **options}
    if question.asked_at:
        search["asked_at"] = question.asked_at.isoformat()
    results = post(client, "/v1/search", search)["results"]
    return question, [loaded.turns_of_memory[result["memory"]["id"]][0] for result in results]


def ask_all(
    client: httpx.Client, histories: Sequence[Loaded], rerank: bool
) -> tuple[list[Answer], list[float]]:
    answers, seconds = [], []
    for loaded in histories:
        for question in loaded.history.questions:
            started = time.perf_counter()
            answers.append(ask(client, loaded, question, rerank=rerank))
            seconds.append(time.perf_counter() - started)
    return answers, seconds


def count_rows(database_url: str, loaded: Loaded) -> int:
    space = Ref.parse(next(iter(loaded.turns_of_memory)), "mem").space
    with psycopg.connect(database_url) as connection:
        return sum(
            rows
            for (table,) in connection.execute(_TABLES_BY_SPACE).fetchall()
            for (rows,) in connection.execute(
                f"SELECT count(*) FROM {table} WHERE space = %s", [space]
            )
        )


def erase(client: httpx.Client, owner: str) -> dict[str, Any]:
    erasure: dict[str, Any] = post(client, "/v1/erasures", {"owner": owner})
    while erasure["status"] == "in_progress":
        time.sleep(0.05)
        erasure = client.get(f"/v1/erasures/{erasure['id']}").raise_for_status().json()
    return erasure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--set", choices=LOADERS, default="locomo")
    parser.add_argument("--rerank", action="store_true", help="Slow, so it skips the erasure.")
    add_server_options(parser)
    options = parser.parse_args()
    histories = LOADERS[options.set](options.data)

    with chosen_server(options) as server, server.client() as client:
        started = time.perf_counter()
        first, *others = everyone = [load(client, history) for history in histories]
        turns = sum(len(history.turns) for history in histories)
        print(
            f"Loaded {turns} turns, at {(time.perf_counter() - started) * 1e3 / turns:.2f} ms each."
        )

        answers, seconds = ask_all(client, everyone, options.rerank)
        recall = measure(answers)
        print(
            f"{recall.questions} questions: evidence recall@{LIMIT} {recall.evidence:.3f}, "
            f"any {recall.any:.3f}, all {recall.all:.3f}; "
            f"median search {median(seconds) * 1000:.1f} ms."
        )
        if options.rerank:
            return

        before = server.database_url and count_rows(server.database_url, first)
        counts = erase(client, first.owner)["counts"]
        after = server.database_url and count_rows(server.database_url, first)
        print(f"Erased one owner's {counts['memories']} memories.", end=" ")
        print(f"Its rows: {before} before, {after} after." if before else "Rows not counted.")
        unchanged = ask_all(client, others, False)[0] == answers[len(first.history.questions) :]
        print(f"The others' results are {'the same' if unchanged else 'NOT the same'}.")
        if after or not unchanged:
            sys.exit(1)


if __name__ == "__main__":
    main()
