"""Replay real runs step by step and read them back; compare a long run's costs with a short one's.

python -m benchmarks.replay --data FOLDER [--steps 5000]
"""

import argparse
import json
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from benchmarks.server import add_server_options, chosen_server, post

OWNER = "user:counter"
SHORT_RUN = 50
ROUNDS = 160

Message = dict[str, Any]


def conversations(data: Path) -> list[list[Message]]:
    return [run["traj"] for run in json.loads((data / "tau-bench/gpt-4o-airline.json").read_text())]


def reads_back_equal(client: httpx.Client, messages: list[Message]) -> bool:
    """One step a message. Compares every message, and the state at the middle and at the end."""
    run = post(client, "/v1/runs", {"owner": "user:replay", "task": "Help the customer."})
    path = f"/v1/runs/{run['id']}"
    states: list[dict[str, Any]] = [{}]
    for revision, message in enumerate(messages):
        slot = message.get("name") or message["role"]
        patch = [{"op": "add", "path": f"/{slot}", "value": message["content"]}]
        step = {"expected_revision": revision, "messages": [message], "patch": patch}
        post(client, f"{path}/steps", step)
        states.append({**states[-1], slot: message["content"]})
    logged = _get(client, f"{path}/messages", limit=500)["items"]
    return logged == [{"number": n, "message": m} for n, m in enumerate(messages, 1)] and all(
        _get(client, path, revision=revision)["state"] == states[revision]
        for revision in (len(messages) // 2, len(messages))
    )


def costs_by_length(
    client: httpx.Client, steps: int, reads: Mapping[str, Callable[[str], object]]
) -> dict[str, tuple[float, float]]:
    """Median seconds near step 50 and beyond `steps`, taken in turns so that both share any load.

    The short runs are several, to keep each near its 50th step. After each step, each of `reads`
    is timed on the run's id.
    """
    long = _grown(client, steps)
    shorts = [_grown(client, SHORT_RUN - 8) for _ in range(ROUNDS // 16)]
    seconds: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for turn in range(ROUNDS):
        for side, run in enumerate([shorts[turn % len(shorts)], long]):
            started = time.perf_counter()
            run.update(_append(client, run))
            seconds["append a step"][side].append(time.perf_counter() - started)
            for name, read in reads.items():
                started = time.perf_counter()
                read(run["id"])
                seconds[name][side].append(time.perf_counter() - started)
    return {name: (median(early), median(late)) for name, (early, late) in seconds.items()}


def report_costs(costs: dict[str, tuple[float, float]], steps: int) -> bool:
    """Whether nothing costs the long run more than twice what it costs a short one."""
    for name, (early, late) in costs.items():
        print(
            f"{name}: {early * 1e3:.1f} ms at step {SHORT_RUN}, {late * 1e3:.1f} ms at step "
            f"{steps}, ratio {late / early:.2f}."
        )
    return all(late <= 2 * early for early, late in costs.values())


def _grown(client: httpx.Client, steps: int) -> Any:
    run = post(client, "/v1/runs", {"owner": OWNER, "task": "Count."})
    for _ in range(steps):
        run = _append(client, run)
    return run


def _append(client: httpx.Client, run: Any) -> Any:
    step = {
        "expected_revision": run["revision"],
        "messages": [{"role": "user", "content": f"This is message {run['revision']}."}],
        "patch": [{"op": "add", "path": "/count", "value": run["revision"]}],
    }
    return post(client, f"/v1/runs/{run['id']}/steps", step)


def _get(client: httpx.Client, path: str, **params: int) -> Any:
    return client.get(path, params=params).raise_for_status().json()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--steps", type=int, default=5000, help="The length of the long run.")
    add_server_options(parser)
    options = parser.parse_args()
    runs = conversations(options.data)

    with chosen_server(options) as server, server.client() as client:
        reads = {
            "read the state": lambda run_id: _get(client, f"/v1/runs/{run_id}"),
            "read 40 messages": lambda run_id: _get(
                client, f"/v1/runs/{run_id}/messages", limit=40
            ),
        }
        is_flat = report_costs(costs_by_length(client, options.steps, reads), options.steps)
        equal = Counter(reads_back_equal(client, messages) for messages in runs)
        print(f"{equal[True]} of {len(runs)} runs ({sum(map(len, runs))} steps) read back equal.")
    if equal[False] or not is_flat:
        sys.exit("A run differs, or a long run costs more than twice what a short one does.")


if __name__ == "__main__":
    main()
