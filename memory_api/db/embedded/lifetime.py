"""Share one database among the processes that use a home. It runs while any of them does."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from memory_api.core.errors import SetupError
from memory_api.db.embedded import postgres
from memory_api.db.embedded.account import Account
from memory_api.db.embedded.install import IMPORT_ROOT, installed_prefix
from memory_api.db.embedded.layout import Layout, is_locked, locked

START_SECONDS = 300  # Recovery from a crash can take minutes.
SUPERVISOR_EXIT_SECONDS = 2


@contextmanager
def running(home: Path, *, adopt: bool = False) -> Iterator[str]:
    """Use the home's database, installing, creating and starting it if need be.

    Yields a superuser libpq URL. The last user to leave stops the database, unless
    `start_detached` left it running; `adopt` ends that exception.
    """
    layout = Layout(home)
    with _explained(layout):
        _prepare_run_folder(layout)
    prefix = installed_prefix()
    with ExitStack() as membership:
        membership.callback(_stop_unless_wanted, layout)
        with _explained(layout):
            with locked(layout.gate):
                membership.enter_context(locked(layout.users, shared=True))
                _ensure_supervised(layout, prefix)
            _wait_until_ready(layout)
            if adopt:
                layout.detached.unlink(missing_ok=True)
        yield layout.url


def start_detached(home: Path) -> str:
    """The database's URL. If it is not in use, it stays up until it is stopped or adopted."""
    layout = Layout(home)
    with _explained(layout):
        _prepare_run_folder(layout)
        with locked(layout.gate):
            in_use = layout.has_users()
        with running(home) as url:
            if not in_use:
                layout.detached.touch()
            return url


def stop(home: Path) -> None:
    """Stop a database that was left running. Refuses while any process uses it."""
    layout = Layout(home)
    with _explained(layout):
        if not layout.run.exists():
            return
        _prepare_run_folder(layout)
        with locked(layout.gate):
            if layout.has_users():
                raise SetupError(
                    "The embedded database is in use; stop the server and other commands first."
                )
            layout.detached.unlink(missing_ok=True)
        _stop_unless_wanted(layout)


@contextmanager
def _explained(layout: Layout) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot use {error.filename or layout.home} ({error.strerror}); "
            "set MEMSTEWARD_HOME to a folder that you can write to, or MEMSTEWARD_DATABASE_URL."
        ) from error


def _prepare_run_folder(layout: Layout) -> None:
    layout.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    layout.run.mkdir(mode=0o700, exist_ok=True)
    # Root could go on, but would take the data folder away from its owner.
    if (owner := layout.run.stat().st_uid) != os.geteuid():
        raise SetupError(
            f"The database in {layout.home} belongs to user {owner}; run as that user."
        )


def _ensure_supervised(layout: Layout, prefix: Path) -> None:
    layout.failure.unlink(missing_ok=True)
    if is_locked(layout.supervisor):
        return
    postgres.create_if_missing(layout, prefix)
    if not postgres.is_alive(layout):
        layout.detached.unlink(missing_ok=True)  # Left from before a reboot, or copied here.
    with locked(layout.supervisor) as lock:
        module = "memory_api.db.embedded.supervisor"
        subprocess.run(
            [sys.executable, "-m", module, layout.home, prefix, str(lock)],
            cwd=IMPORT_ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock],
            start_new_session=True,
        )


def _wait_until_ready(layout: Layout) -> None:
    from psycopg import pq  # Imported late to keep it out of the supervisor's memory.

    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        # A ping before the server calls itself ready would put a failure in its log.
        if postgres.status(layout) == "ready":
            answer = pq.PGconn.ping(layout.url.encode())
            if answer == pq.Ping.NO_ATTEMPT:
                raise SetupError(
                    "A PG* environment variable, such as PGSERVICE, is not valid; unset it."
                )
            if answer == pq.Ping.OK:
                postgres.check_socket_folder(layout.sockets, Account.for_server())
                return
        with suppress(FileNotFoundError):
            raise SetupError(layout.failure.read_text(errors="replace"))
        if not is_locked(layout.supervisor):
            raise SetupError("The embedded database's supervisor ended early; start again.")
        time.sleep(postgres.POLL_SECONDS)
    raise SetupError(f"The embedded database was not ready in {START_SECONDS} s; see {layout.log}.")


def _stop_unless_wanted(layout: Layout) -> None:
    # If the home has been deleted, the supervisor ends the server by itself.
    with _explained(layout), suppress(FileNotFoundError):
        deadline = time.monotonic() + SUPERVISOR_EXIT_SECONDS
        while True:
            with locked(layout.gate):
                if layout.is_wanted():
                    return
                postgres.stop(layout)
                if not is_locked(layout.supervisor) or time.monotonic() > deadline:
                    return
            time.sleep(postgres.POLL_SECONDS)  # The supervisor needs the gate to leave.
