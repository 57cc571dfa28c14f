import os
from contextlib import ExitStack

import pytest

from memory_api.store.ledger import bucket
from tests.harness.api import Api
from tests.harness.deployments import Deployment
from tests.harness.relay import relaying
from tests.harness.service import serving


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(bucket, "SEGMENT_BYTES", 600)


@pytest.fixture
def relay(object_store, bucket_url, monkeypatch):
    with relaying(object_store) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", running.url)
        yield running


@pytest.fixture
def deployment(tmp_path, postgres, bucket_url, relay):
    running = Deployment(tmp_path / "home", postgres, ledger_url=bucket_url)
    yield running
    running.stop()


@pytest.fixture
def on_second_server(deployment, tmp_path):
    """Gives a client with the same key, on another server whose home has only the master key."""
    home = tmp_path / "second"
    home.mkdir()
    os.link(deployment.home / "master.key", home / "master.key")
    with ExitStack() as running:
        second = running.enter_context(
            serving(home, deployment.database_url, **deployment.settings)
        )
        yield lambda client: running.enter_context(Api(second.url, client.key, client.tenant))
