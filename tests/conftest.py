import gc
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx
import pytest

# The workers fill the cores already. Set before NumPy is imported, and inherited by commands.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
# By default the collector walks the libraries' million objects again and again.
gc.set_threshold(50_000, 20, 20)

pytest.register_assert_rewrite("tests.harness")

from benchmarks.faults import seaweed  # noqa: E402
from memory_api.core.errors import NotFound  # noqa: E402
from memory_api.governance.tenants import delete_tenant  # noqa: E402
from memory_api.interfaces import server  # noqa: E402
from memory_api.store import services  # noqa: E402
from tests.harness import kms  # noqa: E402
from tests.harness.apps import reused_app  # noqa: E402
from tests.harness.embedders import default_embedder, load_shared_embedder  # noqa: E402
from tests.harness.postgres import (  # noqa: E402
    create_database,
    create_empty_database,
    dropping_databases,
    throwaway_server,
)
from tests.harness.service import serving  # noqa: E402


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A slow test runs only if `-m` chooses it, or an argument names it or its file."""
    for item in items:
        if {"chromium", "kms_server", "object_store", "public_data"} & set(item.fixturenames):
            item.add_marker("slow")
    if not config.option.markexpr:
        named = {Path(argument.partition("::")[0]).resolve() for argument in config.args}
        slow = [i for i in items if i.get_closest_marker("slow") and i.path.resolve() not in named]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]
    # The longest files start first, or one worker would finish them alone.
    long = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in long)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _loaded_once():
    """Every service and command in this process shares the model, apps and TLS contexts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(services, "load_embedder", load_shared_embedder)
        patch.setattr(server, "create_app", reused_app)
        # Each new client would read the whole certificate store, even for plain HTTP.
        patch.setattr(
            "httpx._transports.default.create_ssl_context", cache(httpx.create_ssl_context)
        )
        yield


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("MEMSTEWARD_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MEMSTEWARD_TEST_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def object_store(tmp_path_factory):
    """The endpoint of a real S3-compatible server."""
    if not seaweed.program():
        pytest.skip("SeaweedFS's `weed` is not on PATH, and MEMSTEWARD_TEST_WEED does not name it")
    with seaweed.running(tmp_path_factory.mktemp("seaweed")) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def kms_server():
    with kms.running() as endpoint:
        yield endpoint


@pytest.fixture
def kms_key(kms_server, monkeypatch):
    """The ARN of a new KMS key, with boto3's settings in the environment."""
    for name, value in kms.environment(kms_server).items():
        monkeypatch.setenv(name, value)
    return kms.new_key()


@pytest.fixture
def bucket_url(object_store, monkeypatch):
    """An empty prefix in a bucket, with boto3's settings in the environment."""
    for name, value in seaweed.environment(object_store).items():
        monkeypatch.setenv(name, value)
    return seaweed.new_url()


@pytest.fixture(scope="session")
def embedder():
    return default_embedder()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """A superuser's URL of a server on which tests may create databases."""
    if url := os.environ.get("MEMSTEWARD_TEST_DATABASE_URL"):
        yield url
    else:
        home = tmp_path_factory.mktemp("postgres")
        with throwaway_server(
            home, synchronous_commit="off", full_page_writes="off", wal_init_zero="off"
        ) as url:
            yield url


@pytest.fixture(autouse=True)
def _databases_dropped():
    with dropping_databases():
        yield


@pytest.fixture
def own_database(postgres):
    """For a test that needs a deployment of its own."""
    return create_database(postgres)


@pytest.fixture
def empty_database(postgres):
    """Without even the tables."""
    return create_empty_database(postgres)


@pytest.fixture(scope="session")
def service(postgres, tmp_path_factory):
    """One service for all tests, which keep apart by tenant."""
    with serving(tmp_path_factory.mktemp("home"), create_database(postgres)) as running:
        yield running


@pytest.fixture
def clock(service):
    return service.clock


@pytest.fixture
def admin(service):
    """The admin of a new tenant."""
    client = service.new_tenant()
    yield client
    client.close()
    # Or every later pass of the background jobs would visit it.
    with suppress(NotFound):
        delete_tenant(service.services, client.tenant)


@pytest.fixture
def agent(admin):
    """An agent of that tenant that reaches every owner."""
    return admin.agent()


@pytest.fixture
def alice(admin):
    """The user whose memories most tests write."""
    return admin.user()


@pytest.fixture
def small_batches(service, monkeypatch):
    """Makes a handful of rows take the sweeper, or a change of policy, several batches."""
    settings = service.services.settings.model_copy(update={"sweep_batch_size": 3})
    monkeypatch.setattr(service.services, "settings", settings)
