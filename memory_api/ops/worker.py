"""Background jobs. Each keeps its state in the database, so many processes may run them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from memory_api.core.logs import log_failure
from memory_api.governance.audit.chain import chaining
from memory_api.governance.retention import sweeper
from memory_api.memory.search import index
from memory_api.ops.conversion import convert
from memory_api.ops.scrub import scrub_if_due
from memory_api.store.services import Services

_STOP_WAIT_SECONDS = 5
_CONVERSION_RETRY_SECONDS = 60


def run_jobs(services: Services, stopping: Callable[[], bool] = lambda: False) -> None:
    # First, and with no job run if it fails: a restored database may lack a hold.
    services.catch_up(services)
    sweeper.sweep(services, stopping)
    if not stopping():
        scrub_if_due(services)


@contextmanager
def beside_server(services: Services) -> Iterator[None]:
    jobs = working(services) if services.settings.jobs_in_server else nullcontext()
    with index.sweeping(services), jobs:
        yield


@contextmanager
def working(services: Services) -> Iterator[None]:
    """Run the jobs in a thread: now, at each interval, and whenever a request leaves work."""
    stopping = threading.Event()

    def loop() -> None:
        while not stopping.is_set():
            services.work_waits.clear()
            try:
                run_jobs(services, stopping.is_set)
            except Exception as error:
                log_failure("A pass of the background jobs", error)
            if not stopping.is_set():
                services.work_waits.wait(services.settings.sweep_interval_seconds)

    def converting() -> None:
        """Apart from the jobs, which it could hold up for hours."""
        while not stopping.is_set():
            try:
                convert(services, stopping.is_set)
            except Exception as error:
                log_failure("The conversion of stored data", error)
            stopping.wait(_CONVERSION_RETRY_SECONDS)

    threads = [
        threading.Thread(target=loop, name="worker", daemon=True),
        threading.Thread(target=converting, name="conversion", daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        with chaining(services):
            yield
    finally:
        stopping.set()
        services.work_waits.set()
        for thread in threads:
            thread.join(_STOP_WAIT_SECONDS)
