"""Keep the clients at work, and kill one process after another."""

import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from benchmarks.faults.calling import Caller
from benchmarks.faults.deployment import Deployment, wait_for
from benchmarks.faults.journal import Journal
from benchmarks.faults.load import BulkClient, MixedClient, start_run

_VICTIMS = ("server", "worker", "postgres")
_MOST_REQUESTS_PER_KILL = 500  # Of one client.
_WRITES_BETWEEN_KILLS = 4


@dataclass
class Kills:
    made: Counter[str] = field(default_factory=Counter)
    in_an_erasure: Counter[str] = field(default_factory=Counter)


def kill_under_load(
    deployment: Deployment,
    journal: Journal,
    new_caller: Callable[[], Caller],
    *,
    kills: int,
    clients: int,
    seconds: float,
    seed: int,
    at_halfway: Callable[[], None],
) -> Kills:
    shared_run, claims = start_run(new_caller(), "team:refunds"), itertools.count()
    bulk = BulkClient(new_caller(), journal, f"{seed} bulk")
    mixed = [
        MixedClient(new_caller(), journal, f"{seed} {n}", shared_run, claims)
        for n in range(clients)
    ]
    chance, done = random.Random(seed), Kills()
    victims = list(itertools.islice(itertools.cycle(_VICTIMS), kills))
    chance.shuffle(victims)
    deadline, stopping = time.monotonic() + seconds, threading.Event()
    with ThreadPoolExecutor(clients + 1) as pool:
        most = kills * _MOST_REQUESTS_PER_KILL
        working = [pool.submit(client.work, stopping, most) for client in (bulk, *mixed)]
        try:
            for number, victim in enumerate(victims, 1):
                if time.monotonic() > deadline:
                    break
                _wait_for_progress(deployment, journal, working)
                if number == kills // 2 + 1:
                    at_halfway()
                if bulk.is_ready.is_set():
                    bulk.cue.set()
                time.sleep(chance.uniform(0, 1))
                done.in_an_erasure[victim] += bool(deployment.unfinished_erasures())
                _crash(deployment, victim, chance)
                done.made[victim] += 1
                print(f"{number}/{kills} {victim}", file=sys.stderr)
            _wait_for_progress(deployment, journal, working)
        finally:
            stopping.set()
    for client_work in working:
        client_work.result()
    return done


def _crash(deployment: Deployment, victim: str, chance: random.Random) -> None:
    if victim == "server":
        deployment.crash_server()
    elif victim == "worker":
        deployment.crash_worker()
    else:
        deployment.crash_postgres(with_backends=chance.random() < 0.75)


def _wait_for_progress(
    deployment: Deployment, journal: Journal, working: list[Future[None]]
) -> None:
    """So that no kill falls on a service that is idle, or has not recovered from the last."""
    wanted = journal.outcomes.count("write") + _WRITES_BETWEEN_KILLS

    def has_progressed() -> bool:
        deployment.require_running()
        for client_work in working:
            if client_work.done():
                client_work.result()
        return journal.outcomes.count("write") >= wanted

    wait_for("writes to be acknowledged", has_progressed)
