"""The ledger file: JSON Lines, numbered from 1, appended to under a lock by every process."""

import fcntl
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from memory_api.errors import Unavailable
from memory_api.files import sync_folder

FORMAT = 1


class LedgerUnwritable(Unavailable):
    """The erasure ledger cannot be written, so nothing was changed. Retry once it can."""

    code = "ledger_unwritable"


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "entries.jsonl"

    def begin(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        sync_folder(self.folder)

    def append(self, entries: Sequence[dict[str, Any]]) -> range:
        """Return the entries' sequence numbers, once they are on disk."""
        try:
            with self.path.open("r+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                end, last = _last_entry(file)
                sequences = range(last + 1, last + 1 + len(entries))
                lines = "".join(
                    json.dumps({"format": FORMAT, "sequence": sequence, **entry}, default=str)
                    + "\n"
                    for sequence, entry in zip(sequences, entries, strict=True)
                )
                _write_at(file, end, lines.encode())
        except (OSError, ValueError, KeyError) as error:
            raise LedgerUnwritable from error
        return sequences

    def entries(self) -> Iterator[dict[str, Any]]:
        with self.path.open("rb") as file:
            # A last line without its end was cut off by a crash, and so never acknowledged.
            yield from (json.loads(line) for line in file if line.endswith(b"\n"))


def _last_entry(file: BinaryIO) -> tuple[int, int]:
    """Where the last whole line ends, and its sequence number."""
    size = file.seek(0, os.SEEK_END)
    window = 4096
    while True:
        start = file.seek(max(0, size - window))
        *lines, unfinished = file.read().split(b"\n")
        if len(lines) > 1 or start == 0:
            return size - len(unfinished), json.loads(lines[-1])["sequence"] if lines else 0
        window *= 4


def _write_at(file: BinaryIO, end: int, data: bytes) -> None:
    try:
        file.truncate(end)
        file.seek(end)
        if file.write(data) != len(data):
            raise OSError("short write")
        os.fsync(file.fileno())
    except OSError:
        # The caller is told that nothing changed, so a replay must not find these entries.
        file.truncate(end)
        raise
