import pytest

from tests.harness.deployments import Deployment


@pytest.fixture
def deployment(tmp_path, postgres):
    running = Deployment(tmp_path / "home", postgres)
    yield running
    running.stop()
