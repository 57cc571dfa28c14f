"""Kill the server, the worker and Postgres with SIGKILL under load, then check what is left.

python -m benchmarks.faults [--kills 100] [--bucket]

It kills only what it started, on a throwaway home, and exits 1 on any violation. Linux only.
"""

import argparse
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from benchmarks.faults import seaweed
from benchmarks.faults.calling import Caller
from benchmarks.faults.checks import Inspection
from benchmarks.faults.deployment import Deployment, Stuck, deployed, wait_for
from benchmarks.faults.journal import Journal
from benchmarks.faults.killing import Kills, kill_under_load
from benchmarks.faults.restoring import Rollback

_FAULTS_SHOWN = 5


def trial(deployment: Deployment, options: argparse.Namespace) -> dict[str, list[str]]:
    key = json.loads(deployment.run("tenants", "create", "faults", "--json").stdout)["key"]
    journal, started = Journal(), time.monotonic()
    servers = itertools.cycle(range(len(deployment.urls)))
    rollback = Rollback(deployment, journal)
    with ExitStack() as callers:

        def new_caller() -> Caller:
            """Of each server in turn."""
            server = next(servers)
            caller = Caller(lambda: deployment.urls[server], key, journal)
            return callers.enter_context(closing(caller))

        def at_halfway() -> None:
            if options.bucket:
                rollback.take_dump(new_caller())

        receipt_keys = new_caller().send("GET", "/.well-known/jwks.json").content
        limits = {name: getattr(options, name) for name in ("kills", "clients", "seconds", "seed")}
        kills = kill_under_load(deployment, journal, new_caller, at_halfway=at_halfway, **limits)
        _describe(kills, journal, time.monotonic() - started)
        with suppress(Stuck):  # The check of the receipts names those that never finish.
            wait_for("the erasures to finish", lambda: not deployment.unfinished_erasures())
        violations = Inspection(
            new_caller(),
            journal,
            deployment.database_url,
            deployment.ledger_place,
            receipt_keys,
            lambda: deployment.run("audit", "verify"),
        ).violations()
        if rollback.has_dump:
            violations["restore"] = list(rollback.restore([new_caller() for _ in deployment.urls]))
    if kills.made.total() < options.kills:
        violations["time"] = [f"{options.seconds:.0f} s were not enough for {options.kills} kills"]
    return violations


@contextmanager
def _bucket(home: Path) -> Iterator[str]:
    with seaweed.running(home / "seaweed") as endpoint:
        os.environ.update(seaweed.environment(endpoint))
        yield seaweed.new_url()


def _describe(kills: Kills, journal: Journal, seconds: float) -> None:
    print(f"{kills.made.total()} kills in {seconds:.0f} s")
    for victim, count in sorted(kills.made.items()):
        print(f"  {victim}: {count}, {kills.in_an_erasure[victim]} with an erasure unfinished")
    print("Requests")
    for outcome, count in sorted(Counter(journal.outcomes).items()):
        print(f"  {outcome}: {count}")
    print(
        f"Acknowledged: {len(journal.writes)} revisions, {len(journal.steps)} steps, "
        f"{len(journal.erasures)} erasures of {len(journal.erased)} memories, "
        f"{len(journal.grants)} grants"
    )


def conclude(violations: dict[str, list[str]]) -> int:
    """Print them, and return the exit status."""
    print("Violations")
    for check, faults in violations.items():
        print(f"  {check}: {len(faults)}")
        for fault in faults[:_FAULTS_SHOWN]:
            print(f"    {fault}")
    return int(any(violations.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--clients", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=3600, help="Fail if it takes longer.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", action="store_true", help="Keep the home, even if all is well.")
    parser.add_argument(
        "--bucket",
        action="store_true",
        help="Two servers that share only Postgres and SeaweedFS, and a restore at the end.",
    )
    options = parser.parse_args()
    if options.bucket and not seaweed.program():
        parser.error("--bucket needs SeaweedFS: put `weed` on PATH, or in MEMSTEWARD_TEST_WEED")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its processes end too.
    home = Path(tempfile.mkdtemp(prefix="memsteward-faults-"))
    try:
        with (
            _bucket(home) if options.bucket else nullcontext() as ledger_url,
            deployed(home, ledger_url) as deployment,
        ):
            status = conclude(trial(deployment, options))
    except Stuck as error:
        status = conclude({"recovery": [str(error)]})
    if status or options.keep:
        print(f"The database, the ledger and the processes' log are kept in {home}")
    else:
        shutil.rmtree(home)
    sys.exit(status)


if __name__ == "__main__":
    main()
