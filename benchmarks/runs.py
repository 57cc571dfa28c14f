"""What a step and a context cost late in a run, and what promotion keeps of real runs.

python -m benchmarks.runs [--steps 5000]
python -m benchmarks.runs --data FOLDER
"""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import httpx

from benchmarks.replay import OWNER, Message, conversations, costs_by_length, report_costs
from benchmarks.server import add_server_options, chosen_server, post

MEMORIES = 200
SAMPLE = 50


def promoted(client: httpx.Client, owner: str, messages: list[Message]) -> tuple[Any, Any]:
    """The results of promoting with no candidates, then of citing each message with text."""
    run = post(client, "/v1/runs", {"owner": owner, "task": "Help the customer."})
    path = f"/v1/runs/{run['id']}"
    post(client, f"{path}/steps", {"expected_revision": 0, "messages": messages})
    picked = post(client, f"{path}/promote", {})["results"]
    candidates = [
        {"message": number}
        for number, message in enumerate(messages, 1)
        if message["role"] != "user" and (message["content"] or "").strip()
    ]
    return picked, post(client, f"{path}/promote", {"candidates": candidates})["results"]


def is_users_own(memory: Any, messages: list[Message]) -> bool:
    message = messages[memory["provenance"]["message"] - 1]
    return message["role"] == "user" and memory["content"] in message["content"]


def wrongly_active(client: httpx.Client, owner: str, messages: list[Message]) -> int:
    listed = client.get("/v1/memories", params={"owner": owner, "limit": 500}).raise_for_status()
    return sum(not is_users_own(memory, messages) for memory in listed.json()["items"])


def measure_promotion(client: httpx.Client, runs: list[list[Message]]) -> bool:
    kept, outcomes, wrong = [], Counter[str](), 0
    for number, messages in enumerate(runs):
        picked, cited = promoted(client, f"user:{number}", messages)
        kept += [result["memory"]["content"] for result in picked if result["outcome"] == "stored"]
        outcomes.update(result["outcome"] for result in cited)
        wrong += wrongly_active(client, f"user:{number}", messages)
    print(f"{len(runs)} runs: {len(kept)} statements stored with no candidates. A sample:")
    for content in random.Random(0).sample(kept, min(SAMPLE, len(kept))):
        print(f"  {content}")
    print(f"Citing every other message: {dict(outcomes)}. Active but not the user's: {wrong}.")
    return not wrong


def measure_costs(client: httpx.Client, steps: int) -> bool:
    notes = [{"owner": OWNER, "content": f"Note {n} is about counting."} for n in range(MEMORIES)]
    post(client, "/v1/memories/batch", {"memories": notes})

    def build(run_id: str) -> object:
        return post(client, "/v1/context", {"run_id": run_id, "max_tokens": 2000})

    return report_costs(costs_by_length(client, steps, {"build a context": build}), steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="Promote the tau-bench runs in this folder.")
    parser.add_argument("--steps", type=int, default=5000, help="The length of the long run.")
    add_server_options(parser)
    options = parser.parse_args()
    with chosen_server(options) as server, server.client() as client:
        if options.data and not measure_promotion(client, conversations(options.data)):
            sys.exit("A tool's or a model's text became an active memory.")
        if not options.data and not measure_costs(client, options.steps):
            sys.exit("A long run costs more than twice what a short one does.")


if __name__ == "__main__":
    main()
