"""The real service on a real database: in this process with a movable clock, or as a command."""

import io
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import httpx
import psycopg

from memory_api.core.clock import system_clock
from memory_api.core.settings import Settings
from memory_api.db import embedded
from memory_api.governance.tenants import create_tenant
from memory_api.interfaces.cli.main import main
from memory_api.interfaces.server import serving_privately
from memory_api.ops.startup import check_embedder, open_services
from memory_api.store.maintenance import citus
from memory_api.store.services import Services
from tests.harness.api import Api
from tests.harness.citus import workers

CHECKOUT = Path(__file__).parents[2]


class MovableClock:
    """Runs with real time, and can be put forward."""

    def __init__(self):
        self._ahead = timedelta()

    def __call__(self):
        return system_clock() + self._ahead

    def advance(self, **duration):
        self._ahead += timedelta(**duration)


@dataclass
class Service:
    """No background job runs by itself: call `worker.run_jobs(service.services)`."""

    services: Services
    url: str
    clock: MovableClock

    def new_tenant(self):
        """A client with the admin key of a new tenant."""
        name = f"tenant-{uuid4().hex}"
        key = create_tenant(self.services, name).secret
        return Api(self.url, key, self.services.tenant_named(name))

    def sql(self, statement, params=None):
        """Run as the superuser, past row security."""
        with psycopg.connect(self.services.database.url, autocommit=True) as connection:
            cursor = connection.execute(statement, params)
            return cursor.fetchall() if cursor.description else None

    def dump(self, *options):
        command = [embedded.program("pg_dump"), *options, self.services.database.url]
        return subprocess.run(command, capture_output=True, check=True).stdout


@contextmanager
def serving(home, database_url, *, clock=None, **settings):
    clock = clock or MovableClock()
    given = Settings(home=home, database_url=database_url, **settings)
    with open_services(given, clock=clock) as services:
        check_embedder(services)
        if workers(services.database.url):
            citus.distribute(services.database.url)
        with serving_privately(services) as url:
            yield Service(services, url, clock)


class Command:
    """The `memsteward` command, on one home."""

    def __init__(self, home, database_url=None, **settings):
        # The client's tests switch OpenTelemetry off, as soon as they are collected.
        settings_of_ours = ("MEMSTEWARD_", "OTEL_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(settings_of_ours)}
        given = {"home": home, "database_url": database_url or "", **settings}
        self.environment = {
            **inherited,
            "MEMSTEWARD_POSTGRES_PREFIX": os.environ.get("MEMSTEWARD_POSTGRES_PREFIX", ""),
            "PYTHONPATH": str(CHECKOUT),
            **{f"MEMSTEWARD_{name.upper()}": str(value) for name, value in given.items()},
        }

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "memory_api", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment, text=True, **{**pipes, **options})

    def run(self, *arguments):
        """In this process, which saves the seconds that a new one spends on imports."""
        streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        with (
            patch.dict(os.environ, self.environment, clear=True),
            patch.object(sys, "argv", ["memsteward", *map(str, arguments)]),
            patch.object(sys, "excepthook"),  # Typer replaces it.
            patch.object(signal, "signal"),
            patch.object(logging.root, "handlers", []),  # Or the command would not set up its log.
            redirect_stdout(streams[0]),
            redirect_stderr(streams[1]),
        ):
            try:
                status = main()
            except SystemExit as ending:
                status = ending.code
            finally:
                logging.captureWarnings(False)
            if isinstance(status, str):
                print(status, file=sys.stderr)
                status = 1
        output, errors = (stream.buffer.getvalue().decode() for stream in streams)
        return subprocess.CompletedProcess(arguments, status or 0, output, errors)

    def run_as_process(self, *arguments):
        with self.start(*arguments) as process:
            try:
                output, errors = process.communicate(timeout=300)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    @contextmanager
    def server(self, *arguments):
        """Gives the process and its URL, once it is ready. The rest of its output is unread."""
        # A later `--workers` counts instead. Each more process takes seconds to start.
        with self.start("serve", "--port", 0, "--workers", 1, *arguments) as process:
            try:
                line = process.stdout.readline()
                assert " http://" in line, process.stderr.read()
                url = next(word for word in line.split() if word.startswith("http://"))
                httpx.get(
                    f"{url}/readyz", timeout=120, verify=False, trust_env=False
                ).raise_for_status()
                yield process, url
            finally:
                process.terminate()
                process.wait(60)


def eventually(condition, seconds=60):
    """Wait for another process or thread to make the condition true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result
