"""Whether what is erased or restricted through one server is gone at once from another.

python -m benchmarks.two_servers [--rounds 3000]

Two servers share a database. In each round one writes a memory and the other finds it, which puts
it in that one's index. The first then takes it away, and the other is asked at once. Its results
and their scores must be what they were before the write. Meanwhile more searches of the same owner
run on both. The servers swap places in every round. Exits 1 on any fault.
"""

import argparse
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import httpx

from benchmarks.server import Server, post, server_in

OWNER = "user:two-servers"
_QUESTION = {"owners": [OWNER], "query": "Where is the spare key hidden?"}
_KEPT = [f"The spare {thing} is in the shed." for thing in ("key", "tyre", "bulb", "rope", "tent")]

Removal = Callable[[httpx.Client, str], httpx.Response]


def _changing(**fields: Any) -> Removal:
    body = {"expected_revision": 1, **fields}
    return lambda admin, id_: admin.patch(f"/v1/memories/{id_}", json=body)


REMOVALS: dict[str, Removal] = {
    "erased": lambda admin, id_: admin.post("/v1/erasures", json={"memory_ids": [id_]}),
    "sensitivity raised": _changing(sensitivity="restricted"),
    "deleted": lambda admin, id_: admin.delete(f"/v1/memories/{id_}"),
    "readers narrowed": _changing(readers=["agent:other"]),
    "purposes narrowed": _changing(purposes=["billing"]),
}


def run(servers: Sequence[Server], rounds: int) -> Counter[str]:
    """Counts the faults of each kind. The two servers come with an admin's key."""
    with ExitStack() as stack:
        admins = [stack.enter_context(server.client()) for server in servers]
        key = post(admins[0], "/v1/keys", {"role": "agent", "principal": "agent:reader"})["key"]
        agents = [stack.enter_context(replace(server, key=key).client()) for server in servers]
        for content in _KEPT:
            post(admins[0], "/v1/memories", {"owner": OWNER, "content": content})
        before = _search(agents[0])
        faults, stopping = Counter[str](), threading.Event()

        def keep_searching() -> None:
            while not stopping.is_set():
                for agent in agents:
                    _search(agent)

        meanwhile = stack.enter_context(ThreadPoolExecutor(1)).submit(keep_searching)
        try:
            for number in range(rounds):
                writer, reader = admins[number % 2], agents[1 - number % 2]
                faults.update(_round(writer, reader, number, before))
        finally:
            stopping.set()
        meanwhile.result()
    return faults


def _round(
    writer: httpx.Client, reader: httpx.Client, number: int, before: dict[str, float]
) -> list[str]:
    content = f"The spare key is hidden under pot {number}."
    id_ = post(writer, "/v1/memories", {"owner": OWNER, "content": content})["memory"]["id"]
    was_found = id_ in _search(reader)
    how = list(REMOVALS)[number % len(REMOVALS)]
    REMOVALS[how](writer, id_).raise_for_status()
    found = _search(reader)
    checks = {
        "not found after its write": not was_found,
        f"{how}, but found": id_ in found,
        f"{how}, but swayed the scores": found != before,
        f"{how}, but in a context": content in post(reader, "/v1/context", _QUESTION)["text"],
        f"{how}, but read by id": reader.get(f"/v1/memories/{id_}").status_code != 404,
    }
    return [fault for fault, is_there in checks.items() if is_there]


def _search(client: httpx.Client) -> dict[str, float]:
    results = post(client, "/v1/search", _QUESTION)["results"]
    return {result["memory"]["id"]: result["score"] for result in results}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3000)
    rounds = parser.parse_args().rounds
    with (
        tempfile.TemporaryDirectory() as home,
        server_in(home) as first,
        server_in(home, key=first.key) as second,
    ):
        faults = run([first, second], rounds)
    print(f"{rounds:,} rounds, {faults.total():,} faults")
    for fault, count in faults.most_common():
        print(f"{count:,}: {fault}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
