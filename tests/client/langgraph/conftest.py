from contextlib import ExitStack

import pytest

from memsteward.langgraph import Checkpointer, Store
from tests.harness.api import ALICE


@pytest.fixture
def adapt(agent):
    """Makes a `Checkpointer` or a `Store`, by default with the agent's key."""
    with ExitStack() as stack:

        def adapted(adapter, owner=ALICE, api=agent, **options):
            made = adapter(api.url, api.key, owner=owner, verify=False, trust_env=False, **options)
            return stack.enter_context(made)

        yield adapted


@pytest.fixture
def saver(adapt):
    return adapt(Checkpointer)


@pytest.fixture
def store(adapt):
    return adapt(Store)
