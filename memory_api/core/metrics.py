"""Prometheus counts of requests and writes, summed over a server's processes."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    values,
)
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from memory_api.core.errors import SetupError

# prometheus-client reads this as it is imported, and then keeps its values in files there.
_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "memsteward-metrics-"
_WAS_LOCKED = "locked"

disable_created_metrics()  # type: ignore[no-untyped-call]


class _Metrics:
    def __init__(self) -> None:
        self.latency = Histogram(
            "memsteward_request_seconds",
            "The time to answer a request, by the template of its route.",
            ["method", "route", "status"],
            buckets=(0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
            registry=None,
        )
        self.outcomes = Counter(
            "memsteward_writes",
            "Memories put before the write policy, by outcome.",
            ["outcome"],
            registry=None,
        )
        self.index_reads = Counter(
            "memsteward_index_reads",
            "Searches of one owner, by what the index in memory needed: hit, patch or miss.",
            ["outcome"],
            registry=None,
        )
        self.index_evictions = Counter(
            "memsteward_index_evictions",
            "Owners that left the index in memory for room.",
            registry=None,
        )
        self.index_bytes = Gauge(
            "memsteward_index_bytes",
            "The size of the index in memory.",
            multiprocess_mode="livesum",
            registry=None,
        )


@cache
def _metrics() -> _Metrics:
    return _Metrics()


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _latency_of(method, route, status).observe(seconds)


def count_writes(outcomes: Iterable[str]) -> None:
    for outcome in outcomes:
        _writes_with(outcome).inc()


def count_index_read(outcome: str) -> None:
    _metrics().index_reads.labels(outcome).inc()


def count_index_eviction() -> None:
    _metrics().index_evictions.inc()


def add_index_bytes(change: int) -> None:
    _metrics().index_bytes.inc(change)


def add_to(registry: CollectorRegistry) -> None:
    if _SHARED_FOLDER in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        for metric in vars(_metrics()).values():
            registry.register(metric)


@contextmanager
def shared_with_children() -> Iterator[None]:
    """This process and each that is started meanwhile count afresh, and report their sum."""
    with _temporary_folder() as folder, _locked(Path(folder)):
        _remove_abandoned(Path(folder).parent)
        os.environ[_SHARED_FOLDER] = folder
        _start_afresh()
        try:
            yield
        finally:
            del os.environ[_SHARED_FOLDER]
            _start_afresh()


def forget_process(pid: int) -> None:
    """Its counts stay in the sums, but what it held in memory has gone."""
    mark_process_dead(pid)  # type: ignore[no-untyped-call]


def _start_afresh() -> None:
    values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
    for cached in (_metrics, _latency_of, _writes_with):
        cached.cache_clear()


def _temporary_folder() -> TemporaryDirectory[str]:
    # A container with a read-only root has no /tmp to write to, but it has shared memory.
    for parent in (None, "/dev/shm"):
        with suppress(OSError):
            return TemporaryDirectory(prefix=_PREFIX, dir=parent)
    raise SetupError(
        "Several processes need a temporary folder: set TMPDIR, or give `--workers 1`."
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    with (folder / "locking").open("w") as file:
        with suppress(OSError):  # Without locks, the folder is never taken for abandoned.
            fcntl.flock(file, fcntl.LOCK_EX)
            Path(file.name).rename(folder / _WAS_LOCKED)
        yield


def _remove_abandoned(parent: Path) -> None:
    """The folders of this user's servers that were killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid():
                with (folder / _WAS_LOCKED).open("r+") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)


@cache
def _latency_of(method: str, route: str, status: int) -> Histogram:
    return _metrics().latency.labels(method, route, status)


@cache
def _writes_with(outcome: str) -> Counter:
    return _metrics().outcomes.labels(outcome)
