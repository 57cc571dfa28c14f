"""The service agrees with the reference model on who sees what.

For a long run, which prints what it did. Each tenant takes the next seed, and replays from it:

    MEMSTEWARD_TEST_OPERATIONS=100000 MEMSTEWARD_TEST_SEED=1000 pytest tests/model -m slow -s
"""

import os
from collections import Counter
from contextlib import closing
from itertools import count

import pytest

from tests.harness.postgres import create_database
from tests.harness.service import serving
from tests.model.machine import Machine

OPERATIONS = int(os.environ.get("MEMSTEWARD_TEST_OPERATIONS", 3000))
SEED = int(os.environ.get("MEMSTEWARD_TEST_SEED", 1))

# A run that met none of these would agree for no good reason.
STATES = [
    "a model's change waits",
    "a person's earlier words wait",
    "approved",
    "brought back",
    "change waits",
    "copy dropped by a correction",
    "episode out of an agent's reach",
    "episode redacted",
    "erased by mentions",
    "erased with a source",
    "expired this instant",
    "expired with a source",
    "kept by a hold",
    "kept out by a label",
    "key no longer valid",
    "labels followed a source",
    "late write redacted",
    "mention redacted",
    "one sentence redacted",
    "outlived a source",
    "promoted",
    "quote redacted",
    "rejected",
    "revoked",
    "sent back to review",
    "short quote redacted",
    "user's late message spared",
    "withdrawn",
    "withdrawn and rejected",
    "withdrawn in a cascade",
    "withdrawn quote hidden",
    "withdrawn quote returned",
    "withdrawn quote said afresh",
    "withdrawn quote shown to admin",
    "withdrawn quote shown to user",
]


@pytest.fixture
def own_service(postgres, tmp_path):
    """The machine takes over its clock."""
    with serving(tmp_path, create_database(postgres)) as service:
        yield service


def play(service, totals, seed, steps=50):
    with closing(Machine(service, totals)) as machine:
        machine.live(seed, steps)
    print(f"Seed {seed}: {totals['changes']} changes and {totals['reads']} reads agree", flush=True)


def test_a_short_run_agrees_with_the_model(own_service):
    totals = Counter()
    play(own_service, totals, SEED, steps=20)
    assert totals["changes"] and totals["reads"]


@pytest.mark.slow
def test_every_way_of_reading_agrees_with_the_model(own_service):
    totals = Counter()
    for seed in count(SEED):
        play(own_service, totals, seed)
        operations = totals["changes"] + totals["reads"]
        missed = [state for state in STATES if not totals[state]]
        print(f"Not yet reached: {missed}\n" if missed else "", end="")
        if operations >= OPERATIONS * (5 if missed else 1):
            break
    print(*(f"{times:7} {name}" for name, times in sorted(totals.items())), sep="\n")
    assert not missed
