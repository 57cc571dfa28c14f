"""What a ledger does, whether it is in a folder or in a bucket."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, NamedTuple
from uuid import UUID

from memory_api.core.clock import microseconds
from memory_api.store.ledger import lines
from memory_api.store.ledger.errors import LedgerUnusable
from memory_api.store.ledger.lines import Entry, Mark

MOVED_TO = "moved-to"


class Expected(NamedTuple):
    """What a database must show before a request is served from it."""

    sequence: int = 0
    incarnation: int | None = None  # See `applied.INCARNATION`.
    own: int = 0  # The newest entry that this process has committed.


@dataclass
class Renewal:
    kept: int = 0
    lost: int = 0


class Ledger(ABC):
    """Numbered lines, and beside them small named notes, such as the audit checkpoints.

    Reading raises `LedgerUnusable`. So does writing, except that `append` and `write_note`, which
    requests use, raise `LedgerUnwritable`.
    """

    is_remote: ClassVar[bool]  # Then no ordinary read may wait for it.

    def __init__(self, location: str) -> None:
        self.location = location
        self.deployment: UUID | None = None  # Whose ledger it must be.
        self.is_refused = False  # By the last full check against the database.
        self.checked = Expected()  # By the last catch-up.
        self._own = 0

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def begin(self) -> None:
        """Make an empty one, if there is none."""

    @abstractmethod
    def require_creatable(self) -> None:
        """Raises as `begin` would, but makes no ledger."""

    @abstractmethod
    def check(self) -> None:
        """Raises a `SetupError` that names the mend, unless it can be read and written now."""

    @abstractmethod
    def append(self, entries: Sequence[Entry]) -> range:
        """Return the entries' sequence numbers, once they are durable."""

    @abstractmethod
    def replace_lines(self, new: Iterable[bytes]) -> None:
        """All at once."""

    @abstractmethod
    def last_mark(self) -> Mark: ...

    @abstractmethod
    def last_known_mark(self) -> Mark:
        """Costs next to nothing, and never fails."""

    @abstractmethod
    def lines_after(self, sequence: int) -> Generator[bytes, None, None]:
        """Found without reading the rest."""

    @abstractmethod
    def read_note(self, name: str) -> bytes | None: ...

    @abstractmethod
    def write_note(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def remove_note(self, name: str) -> None: ...

    @abstractmethod
    def note_names(self, starting: str) -> list[str]: ...

    @abstractmethod
    def notes_locked(self, database_url: str) -> AbstractContextManager[object]:
        """Against every other process, from reading a note to replacing it."""

    @abstractmethod
    def _verify_lines(self) -> None: ...

    @abstractmethod
    def _rewrite(self, first: int, beginning: Entry, done: Renewal) -> None:
        """Replace the lines by what `_renewed` makes of them, damaged ones and all."""

    @property
    def is_away(self) -> bool:
        """As far as is known without asking."""
        return False

    def expected(self) -> Expected:
        """For each request, before it asks the database."""
        if self.is_remote:
            return Expected(self.checked.sequence, self.checked.incarnation, self._own)
        return Expected(self.last_known_mark().sequence)

    def note_committed(self, sequence: int) -> None:
        """So that this process sees even a rollback that keeps the database's incarnation."""
        self._own = max(self._own, sequence)

    def beginning(self, now: datetime) -> Entry:
        return {"type": "begin", "at": now.isoformat(), "deployment": self.deployment}

    def begin_if_missing(self, now: datetime) -> bool:
        """For a restore into a home without a ledger. Returns whether one was begun."""
        if self.exists():
            return False
        self.renew(now)
        return True

    def renew(self, now: datetime, *, after: int = 0) -> tuple[int, int]:
        """Rewrite the ledger with its intact entries. Returns how many lines were kept and lost.

        Numbers start again from the clock, above any that the old ledger gave out, so that no
        backup's applied entries can pass for the new ones.
        """
        self.require_not_moved()
        done = Renewal()
        self._rewrite(max(microseconds(now), after + 1), self.beginning(now), done)
        return done.kept, done.lost

    def verify(self) -> None:
        self.require_not_moved()
        self._verify_lines()

    def moved_to(self) -> str | None:
        note = self.read_note(MOVED_TO)
        return note.decode(errors="replace").strip() if note else None

    def require_not_moved(self) -> None:
        if place := self.moved_to():
            self.is_refused = True
            way_out = f"set MEMSTEWARD_LEDGER_{'URL' if '://' in place else 'DIR'} to {place}"
            raise LedgerUnusable(self.location, "has been moved", way_out)

    def last_sequence(self) -> int:
        return self.last_mark().sequence

    def line_from(self, sequence: int) -> bytes:
        """The first line with at least this number, or nothing."""
        with closing(self.lines_after(sequence - 1)) as found:
            return next(found, b"")

    def entries(self, after: int = 0, *, of_types: Sequence[str] = ()) -> Iterator[Entry]:
        wanted = [f'"type": "{name}"'.encode() for name in of_types] or [b""]
        try:
            for line in self.lines_after(after):
                if any(name in line for name in wanted):
                    yield lines.decode(line)
        except (ValueError, KeyError):
            raise LedgerUnusable(self.location, "has a damaged line") from None

    def _require_unbroken(self, every_line: Iterable[bytes]) -> None:
        previous = b""
        for number, line in enumerate(every_line, 1):
            if not lines.follows(line, previous):
                raise LedgerUnusable(self.location, f"is damaged at line {number}")
            previous = line

    @staticmethod
    def _renewed(
        old: Iterable[bytes], first: int, beginning: Entry, done: Renewal
    ) -> Iterator[bytes]:
        yield (written := lines.encode(beginning, first, b""))
        previous = b""
        for line in old:
            if not lines.follows(line, previous):
                done.lost += 1
            elif (entry := lines.decode(line))["type"] != "begin":
                done.kept += 1
                del entry["sequence"]
                yield (written := lines.encode(entry, first + done.kept, written))
            previous = line
