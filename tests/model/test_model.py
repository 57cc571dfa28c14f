"""The service agrees with the reference model on who sees what.

For a long run, which prints what it did:

    MEMSTEWARD_TEST_OPERATIONS=100000 MEMSTEWARD_TEST_SEED=2 pytest tests/model -m slow -s
"""

import os
from collections import Counter
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.stateful import run_state_machine_as_test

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
]

# A failure comes with its requests. Shrinking it would replay them for minutes.
ROUND = settings(
    max_examples=2,
    stateful_step_count=50,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture
def own_service(postgres, tmp_path):
    """The machine takes over its clock."""
    with serving(tmp_path, create_database(postgres)) as service:
        yield service


@pytest.fixture(autouse=True)
def no_constants(monkeypatch):
    # Hypothesis also draws the constants of imported modules, so any edit would change the run.
    monkeypatch.setattr(HypothesisProvider, "_maybe_draw_constant", lambda *_, **__: None, False)


def play(service, totals, round_, length=ROUND):
    machine = seed(f"{SEED}/{round_}")(lambda: Machine(service, totals))
    run_state_machine_as_test(machine, settings=length)
    print(f"{totals['changes']} changes and {totals['reads']} reads agree", flush=True)


def test_a_short_run_agrees_with_the_model(own_service):
    totals = Counter()
    play(own_service, totals, "short", settings(ROUND, max_examples=1, stateful_step_count=30))
    assert totals["changes"] and totals["reads"]


@pytest.mark.slow
def test_every_way_of_reading_agrees_with_the_model(own_service):
    totals = Counter()
    for round_ in count(1):
        play(own_service, totals, round_)
        operations = totals["changes"] + totals["reads"]
        missed = [state for state in STATES if not totals[state]]
        print(f"Not yet reached: {missed}\n" if missed else "", end="")
        # Another version of Hypothesis draws otherwise from the same seed, and may need longer.
        if operations >= OPERATIONS * (5 if missed else 1):
            break
    print(*(f"{times:7} {name}" for name, times in sorted(totals.items())), sep="\n")
    assert not missed
