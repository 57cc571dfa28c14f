"""A small program that keeps Postgres up while it is wanted, and stops it when it is not.

It has a session of its own, so that Ctrl-C reaches Postgres only once its users have left.
"""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memory_api.core.errors import SetupError
from memory_api.db.embedded import postgres
from memory_api.db.embedded.layout import Layout, locked

CHECK_SECONDS = 0.5
RETRY_SECONDS = 1.0
FAILURE = re.compile(rb"(?:[\d-]+ [\d:.]+ \w+ (?:FATAL|PANIC): |postgres:) +(.+)")
MAX_LOG_BYTES = 1_000_000


class Supervisor:
    def __init__(self, layout: Layout, prefix: Path, lock: int) -> None:
        self.layout = layout
        self.prefix = prefix
        self.lock = lock
        self.server: subprocess.Popen[bytes] | None = None
        self.server_ended = threading.Event()
        self.next_start = 0.0

    def run(self) -> None:
        # A failed check, as on a full disk, must not leave the server unwatched.
        while self._home_exists():
            with suppress(OSError, SetupError), locked(self.layout.gate):
                if not self.layout.is_wanted():
                    postgres.stop(self.layout)
                    if self.server:
                        self.server.wait()
                    # Under the lock, or a new user could count on a supervisor that is leaving.
                    os.close(self.lock)
                    return
                if postgres.status(self.layout) == "stopping":
                    # After a plain `kill` it would wait for ever for pooled connections to close.
                    postgres.stop(self.layout)
                if not postgres.is_alive(self.layout) and time.monotonic() >= self.next_start:
                    self._start()
            self.server_ended.wait(CHECK_SECONDS)
            self.server_ended.clear()
        if self.server:
            self.server.send_signal(signal.SIGQUIT)
            self.server.wait()
        with suppress(OSError):
            self.layout.sockets.rmdir()

    def _home_exists(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self.lock), self.layout.supervisor.stat())
        except OSError:
            return False

    def _start(self) -> None:
        self.next_start = time.monotonic() + RETRY_SECONDS
        try:
            self.server = postgres.start(self.layout, self.prefix)
        except SetupError as error:
            self._report(str(error))
        except OSError as error:
            self._report(f"The embedded database did not start ({error}).")
        else:
            threading.Thread(target=self._watch, args=[self.server], daemon=True).start()

    def _watch(self, server: subprocess.Popen[bytes]) -> None:
        with server:
            cause = record_failures(server.stderr or [], self.layout.log)
        # A server that was stopped or killed from outside has not failed: it is started again.
        if server.returncode not in (0, -signal.SIGKILL):
            cause = cause or f"it ended with status {server.returncode}"
            self._report(f"The embedded database in {self.layout.data} did not start ({cause}).")
        self.server_ended.set()

    def _report(self, sentence: str) -> None:
        with suppress(OSError):
            draft = self.layout.failure.with_suffix(".new")
            draft.write_bytes(os.fsencode(sentence))
            draft.replace(self.layout.failure)


def record_failures(output: Iterable[bytes], log: Path) -> str | None:
    """Copy the lines that report a failure to the log, and return the last one's message.

    Nothing else is kept: no setting stops Postgres from printing the running statement when it
    panics, as it does on a full disk.
    """
    message = None
    for line in output:
        if failure := FAILURE.match(line):
            message = failure[1].decode(errors="replace")
            # Reading must go on when the disk is full, or Postgres would block on the pipe.
            with suppress(OSError):
                is_full = log.exists() and log.stat().st_size > MAX_LOG_BYTES
                with log.open("wb" if is_full else "ab") as file:
                    file.write(line)
    return message


def main(home: str, prefix: str, lock: str) -> None:
    os.chdir("/")
    # The parent returns at once, so the user who started us has no child to wait for.
    if os.fork() == 0:
        Supervisor(Layout(Path(home)), Path(prefix), int(lock)).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
