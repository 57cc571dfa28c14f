import os

import pytest

from memsteward import Client, Retries

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["OTEL_SDK_DISABLED"] = "true"


@pytest.fixture
def connect():
    """Makes a `Client` with the key of one of the harness's clients."""
    made = []

    def connected(api, **options):
        options = {"retries": Retries(first_pause=0.001), **options}
        made.append(Client(api.url, api.key, verify=False, trust_env=False, **options))
        return made[-1]

    yield connected
    for client in made:
        client.close()


@pytest.fixture
def client(connect, agent):
    return connect(agent)
