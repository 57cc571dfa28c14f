"""Create, start and stop the Postgres server of one home. Callers hold `Layout.gate`."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from memory_api.core.errors import SetupError
from memory_api.core.files import sync
from memory_api.db.embedded.account import Account
from memory_api.db.embedded.layout import (
    DATABASE,
    PORT,
    SOCKET_FOLDER_STEM,
    SUPERUSER,
    Layout,
    is_locked,
    locked,
    opened,
)

POLL_SECONDS = 0.01
STOP_SECONDS = 60
PID_LINE, SOCKET_FOLDER_LINE, STATUS_LINE = 0, 4, 7  # In postmaster.pid.

# Written to postgresql.conf once, so ALTER SYSTEM can change them.
TUNABLE_SETTINGS = {
    "shared_buffers": "256MB",
    "max_connections": "200",
    "max_locks_per_transaction": "512",
    "jit": "off",
    "timezone": "UTC",
}
# Given on the command line, which no configuration file overrides: promises rest on them.
FIXED_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_permissions": "0700",
    "fsync": "on",
    # Only this method empties the drive's cache there, for the data files as for the log.
    **({"wal_sync_method": "fsync_writethrough"} if sys.platform == "darwin" else {}),
    "synchronous_commit": "on",
    # A recycled segment keeps the bytes of erased rows.
    "wal_recycle": "off",
    # Even the first line of an ordinary error can quote a value.
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_destination": "stderr",
    "logging_collector": "off",
    "log_line_prefix": "%m ",
    "log_timezone": "UTC",
    "lc_messages": "C",
}
INITDB_OPTIONS = [
    f"--username={SUPERUSER}",
    "--encoding=UTF8",
    # The built-in collation does not change with the system's libraries, which would harm indexes.
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    # The socket's folder lets in only its owner and root.
    "--auth-local=trust",
    "--auth-host=reject",
    *(f"--set={name}={value}" for name, value in TUNABLE_SETTINGS.items()),
]


def create_if_missing(layout: Layout, prefix: Path) -> None:
    """Build the data folder under another name, so that it appears whole or not at all."""
    if (layout.data / "PG_VERSION").exists():
        return
    if layout.data.exists() and any(layout.data.iterdir()):
        raise SetupError(
            f"{layout.data} is not a PostgreSQL data folder; restore it or move it away."
        )
    staging = layout.data.with_name(f"{layout.data.name}.initdb")
    if staging.exists():
        with locked(staging):  # Waits for an initdb that outlived a killed start.
            shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(mode=0o700)
    account = Account.for_initdb()
    account.take(staging)
    steps = [
        ("initdb", INITDB_OPTIONS, ""),
        ("postgres", ["--single", "--exit_on_error=on", "postgres"], f"CREATE DATABASE {DATABASE}"),
    ]
    with locked(staging) as descriptor:
        for name, arguments, script in steps:
            with account.spawn(prefix / "bin" / name, arguments, staging, descriptor) as process:
                _, messages = process.communicate(script.encode())
            if process.returncode != 0:
                cause = messages.decode(errors="replace").strip().partition("\n")[0]
                raise SetupError(
                    f"Could not create the database in {layout.data} "
                    f"({cause or f'{name} ended with status {process.returncode}'})."
                )
    staging.rename(layout.data)
    with opened(layout.data.parent) as parent:
        sync(parent)


def is_alive(layout: Layout) -> bool:
    """Whether any process of the server is left. Unlike a process id, the lock cannot be stale."""
    return is_locked(layout.data)


def status(layout: Layout) -> str:
    """What the server last said of itself: `starting`, `ready`, `stopping` or nothing."""
    return _pid_file_line(layout, STATUS_LINE)


def start(layout: Layout, prefix: Path) -> subprocess.Popen[bytes]:
    account = Account.for_server()
    settings = FIXED_SETTINGS | {"unix_socket_directories": str(layout.sockets)}
    with locked(layout.data) as descriptor:
        # A home that was copied or restored may have lost its owner and mode.
        account.take(layout.data)
        layout.data.chmod(0o700)
        _remove_stale_pid_file(layout)
        _prepare_socket_folder(layout.sockets, account)
        arguments = [f"--{name}={value}" for name, value in settings.items()]
        return account.spawn(prefix / "bin" / "postgres", arguments, layout.data, descriptor)


def stop(layout: Layout) -> None:
    """Ask for a fast shutdown, then for an immediate one, and wait for the last process to end."""
    for request in (signal.SIGINT, signal.SIGQUIT):
        deadline = time.monotonic() + STOP_SECONDS
        asked = False
        while is_alive(layout) and time.monotonic() < deadline:
            # A server that has only just been started has not written its process id yet.
            if not asked and (pid := _pid_file_line(layout, PID_LINE)).isdigit():
                asked = True
                with suppress(ProcessLookupError):
                    os.kill(int(pid), request)
            time.sleep(POLL_SECONDS)
    if is_alive(layout):
        raise SetupError(f"The database does not stop; end the process named in {layout.pid_file}.")
    with suppress(OSError):
        layout.sockets.rmdir()


def check_socket_folder(folder: Path, account: Account) -> None:
    # Anyone can create names in /tmp, and could then pose as the database.
    if folder.is_symlink() or not account.owns(folder):
        raise SetupError(f"The database's socket folder {folder} is another user's; remove it.")


def _prepare_socket_folder(folder: Path, account: Account) -> None:
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        check_socket_folder(folder, account)
        folder.chmod(0o700)
        (folder / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
    else:
        account.take(folder)


def _pid_file_line(layout: Layout, index: int) -> str:
    try:
        return layout.pid_file.read_text(errors="replace").split("\n")[index].strip()
    except (FileNotFoundError, IndexError):
        return ""


def _remove_stale_pid_file(layout: Layout) -> None:
    """Postgres would refuse to start if the old id now belonged to some other process."""
    socket_folder = _pid_file_line(layout, SOCKET_FOLDER_LINE)
    # A server that someone started by hand holds no lock of ours, so Postgres must judge its file.
    if not socket_folder or socket_folder.startswith(SOCKET_FOLDER_STEM):
        layout.pid_file.unlink(missing_ok=True)
