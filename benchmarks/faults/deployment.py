"""A server, a worker and an embedded Postgres on a throwaway home, to be killed and restarted.

With a bucket there are two servers, and each process has an empty home of its own.
"""

import base64
import itertools
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from benchmarks.faults.processes import Child
from memory_api.db import embedded
from memory_api.db.embedded.layout import Layout, is_locked

PATIENCE_SECONDS = 180

# Every background job runs often, and in the worker alone, so that its kills fall in them.
_SETTINGS = {
    "jobs_in_server": "false",
    "sweep_interval_seconds": "0.5",
    "audit_interval_seconds": "0.5",
    "scrub_interval_seconds": "60",
    "pool_timeout_seconds": "3",
}


class Stuck(Exception):
    """Something did not come back, or ended without being killed."""


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Stuck(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.1)


class Deployment:
    def __init__(self, home: Path, database_url: str, ledger_url: str | None = None) -> None:
        self.home, self.database_url = home, database_url
        # Of each server. None while no process of ours has the port.
        self.urls: list[str | None] = [None] * (2 if ledger_url else 1)
        self.log = home / "processes.log"
        self.ledger_place = ledger_url or home / "ledger"
        self._pid_file = Layout(home).pid_file
        self._children: dict[str, Child] = {}
        self._victims = itertools.cycle(range(len(self.urls)))
        self._settings = {**_SETTINGS, "home": str(home)}
        if ledger_url:
            master_key = base64.b64encode(os.urandom(32)).decode()
            shared = {"database_url": database_url, "ledger_url": ledger_url}
            self._settings |= {**shared, "master_key": master_key}

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        child = self._child(arguments)
        output = child.output.read()
        child.wait()
        assert child.process.exitcode is not None
        return subprocess.CompletedProcess(arguments, child.process.exitcode, output)

    def start_server(self, number: int) -> None:
        greeting = self._start(f"serve {number}", "serve", "--host", "127.0.0.1", "--port", "0")
        self.urls[number] = next(word for word in greeting.split() if word.startswith("http://"))

    def start_worker(self) -> None:
        self._start("worker", "worker")

    def crash_server(self) -> None:
        number = next(self._victims)
        self.urls[number] = None
        self._children.pop(f"serve {number}").kill()
        self.start_server(number)

    @contextmanager
    def without_worker(self) -> Iterator[None]:
        self._children.pop("worker").kill()
        yield
        self.start_worker()

    def crash_worker(self) -> None:
        with self.without_worker():
            pass

    def crash_postgres(self, *, with_backends: bool) -> None:
        """The home's supervisor restarts it. The server and the worker must outlive it."""
        postmaster = int(self._pid_file.read_text().split()[0])
        children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
        for pid in [postmaster, *(map(int, children) if with_backends else ())]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_for("Postgres to end", lambda: not Path(f"/proc/{postmaster}").exists())
        wait_for("Postgres to come back", self._database_answers)

    def unfinished_erasures(self) -> int:
        with psycopg.connect(self.database_url) as connection:
            return connection.execute("SELECT FROM erasures WHERE completed_at IS NULL").rowcount

    def require_running(self) -> None:
        for name, child in self._children.items():
            if (status := child.process.exitcode) is not None:
                raise Stuck(f"`{name}` ended by itself, with status {status}")

    def stop(self) -> None:
        self.urls = [None] * len(self.urls)
        while self._children:
            self._children.popitem()[1].kill()

    def _start(self, name: str, *arguments: str) -> str:
        """Returns the line with which it says that it is ready."""
        child = self._children[name] = self._child(arguments)
        if not select.select([child.output], [], [], PATIENCE_SECONDS)[0]:
            raise Stuck(f"waited {PATIENCE_SECONDS} s for `{name}` to start")
        if not (greeting := child.output.readline()):
            raise Stuck(f"`{name}` did not start")
        return greeting

    def _child(self, arguments: Sequence[str]) -> Child:
        settings = self._settings
        if "ledger_url" in settings:
            settings = {**settings, "home": tempfile.mkdtemp(prefix="home-", dir=self.home)}
        return Child(arguments, settings, self.log)

    def _database_answers(self) -> bool:
        return psycopg.pq.PGconn.ping(self.database_url.encode()) == psycopg.pq.Ping.OK


@contextmanager
def deployed(home: Path, ledger_url: str | None = None) -> Iterator[Deployment]:
    with embedded.running(home) as database_url:
        deployment = Deployment(home, database_url, ledger_url)
        try:
            for number in range(len(deployment.urls)):
                deployment.start_server(number)
            deployment.start_worker()
            yield deployment
        finally:
            deployment.stop()
    # A killed server's own children may be the last to leave the database.
    wait_for("Postgres to stop", lambda: not is_locked(Layout(home).supervisor))
