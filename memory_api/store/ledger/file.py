"""The ledger file: JSON Lines, numbered without gaps, appended to under a lock by every process."""

import fcntl
import os
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from memory_api.core.files import require_writable, sync, sync_folder, written_atomically
from memory_api.store.ledger import lines
from memory_api.store.ledger.base import Ledger, Renewal
from memory_api.store.ledger.errors import LedgerUnusable, LedgerUnwritable
from memory_api.store.ledger.lines import Entry, Mark

_READ_SIZE = 1 << 20
_IF_UNWRITABLE = (
    "set MEMSTEWARD_LEDGER_URL, or MEMSTEWARD_LEDGER_DIR to a lasting folder that you can write to"
)


class FileLedger(Ledger):
    is_remote = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "entries.jsonl"
        super().__init__(str(self.path))
        self._last_seen = ((0, 0, 0), Mark())  # The file's inode, size and time, and its end then.

    def exists(self) -> bool:
        return self.path.exists()

    def begin(self) -> None:
        with self._writing(_IF_UNWRITABLE):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            sync_folder(self.folder)
            with suppress(PermissionError):
                sync_folder(self.folder.parent)

    def require_creatable(self) -> None:
        with self._writing(_IF_UNWRITABLE):
            require_writable(self.folder)

    def check(self) -> None:
        self.last_mark()
        with (
            self._writing(),
            self.path.open("r+b"),
            tempfile.TemporaryFile(dir=self.folder) as probe,
        ):
            probe.write(bytes(8192))
            probe.flush()

    def append(self, entries: Sequence[Entry]) -> range:
        try:
            with self._locked(fcntl.LOCK_EX) as file:
                end, line = _last_line(file)
                first = lines.sequence_of(line) + 1
                _write_at(file, end, lines.encode_all(entries, line))
        except (OSError, ValueError) as error:
            raise LedgerUnwritable from error
        return range(first, first + len(entries))

    def replace_lines(self, new: Iterable[bytes]) -> None:
        self.begin()
        with self._writing(), self._locked(fcntl.LOCK_EX), written_atomically(self.path) as file:
            file.writelines(new)

    def last_mark(self) -> Mark:
        with self._reading() as (_, _, last):
            return lines.mark_of(last)

    def last_known_mark(self) -> Mark:
        """It costs one `stat` unless the file has changed."""
        with suppress(OSError, LedgerUnusable):
            status = self.path.stat()
            version = (status.st_ino, status.st_size, status.st_mtime_ns)
            if version != self._last_seen[0]:
                self._last_seen = (version, self.last_mark())
        return self._last_seen[1]

    def lines_after(self, sequence: int) -> Generator[bytes, None, None]:
        with self._reading() as (file, end, _):
            position = file.seek(_start_near(file, end, sequence))
            while position < end and (line := file.readline()):
                position += len(line)
                if lines.sequence_of(line) > sequence:
                    yield line

    def read_note(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise LedgerUnusable(self.location, f"cannot be read ({error.strerror})") from None

    def write_note(self, name: str, data: bytes) -> None:
        try:
            with written_atomically(self.folder / name) as file:
                file.write(data)
        except OSError as error:
            raise LedgerUnwritable from error

    def remove_note(self, name: str) -> None:
        with self._writing():
            (self.folder / name).unlink(missing_ok=True)

    def note_names(self, starting: str) -> list[str]:
        return sorted(path.name for path in self.folder.glob(f"{starting}*"))

    @contextmanager
    def notes_locked(self, database_url: str) -> Iterator[None]:
        try:
            descriptor = os.open(self.folder / "audit.lock", os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise LedgerUnwritable from error
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _verify_lines(self) -> None:
        with self._reading() as (file, end, last):
            crc, left = 0, end - lines.ENDING_LENGTH
            while left > 0 and (block := file.read(min(left, _READ_SIZE))):
                crc, left = zlib.crc32(block, crc), left - len(block)
            if last and crc != lines.stated_crc(last):
                file.seek(0)
                self._require_unbroken(file)

    def _rewrite(self, first: int, beginning: Entry, done: Renewal) -> None:
        def old() -> Iterator[bytes]:
            with self.path.open("rb") as file:
                yield from file

        self.replace_lines(self._renewed(old(), first, beginning, done))

    @contextmanager
    def _writing(
        self, way_out: str = "make room there, and let this account write"
    ) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fault = f"cannot be written ({error.strerror})"
            raise LedgerUnusable(self.location, fault, way_out) from None

    @contextmanager
    def _reading(self) -> Iterator[tuple[BinaryIO, int, bytes]]:
        """The file, where its whole lines end, and the last of them. Writers are not held up."""
        try:
            with self._locked(fcntl.LOCK_SH) as file:
                end, last = _last_line(file)
                fcntl.flock(file, fcntl.LOCK_UN)
                file.seek(0)
                yield file, end, last
        except FileNotFoundError:
            raise LedgerUnusable(self.location, "is missing") from None
        except OSError as error:
            raise LedgerUnusable(self.location, f"cannot be read ({error.strerror})") from None
        except (ValueError, KeyError):
            raise LedgerUnusable(self.location, "has a damaged line") from None

    @contextmanager
    def _locked(self, mode: int) -> Iterator[BinaryIO]:
        while True:
            to_write = mode == fcntl.LOCK_EX
            with self.path.open("r+b", buffering=0) if to_write else self.path.open("rb") as file:
                fcntl.flock(file, mode)
                # The file may have been renewed while this process waited for its lock.
                if os.path.samestat(os.fstat(file.fileno()), self.path.stat()):
                    yield file
                    return


def _last_line(file: BinaryIO) -> tuple[int, bytes]:
    """Where the last whole line ends, and that line.

    A line without its end was cut off by a crash, and so never acknowledged.
    """
    size = file.seek(0, os.SEEK_END)
    window = 4096
    while True:
        start = file.seek(max(0, size - window))
        *whole, unfinished = file.read().split(b"\n")
        if len(whole) > 1 or start == 0:
            return size - len(unfinished), whole[-1] + b"\n" if whole else b""
        window *= 4


def _start_near(file: BinaryIO, end: int, sequence: int) -> int:
    """The start of a line that is not past the one after `sequence`, by bisection."""
    low, high = 0, end
    while high - low > 4096:
        middle = file.seek((low + high) // 2)
        start = middle + len(file.readline())
        if start < end and lines.sequence_of(file.readline()) <= sequence:
            low = start
        else:
            high = middle
    return low


def _write_at(file: BinaryIO, end: int, data: bytes) -> None:
    try:
        file.truncate(end)
        file.seek(end)
        if file.write(data) != len(data):
            raise OSError("short write")
        sync(file.fileno())
    except OSError:
        # The caller is told that nothing changed, so a replay must not find these entries.
        file.truncate(end)
        raise
