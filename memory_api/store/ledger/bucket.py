"""The ledger in a bucket: the same lines as in the file, with no copy on any disk.

An append is one conditional write of the head, so it is whole or absent, and of two that race only
one succeeds. A head that has grown long is first copied to a segment, which never changes.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain, takewhile
from typing import TypeVar

import psycopg

from memory_api.core.bucket import Bucket, BucketAway, Stored
from memory_api.core.errors import SetupError, Unavailable
from memory_api.db.job_locks import JobLock, holding
from memory_api.store.ledger import lines
from memory_api.store.ledger.base import Ledger, Renewal
from memory_api.store.ledger.errors import LedgerAway, LedgerUnusable, LedgerUnwritable
from memory_api.store.ledger.head import HEAD, SEGMENT_NAME, SEGMENTS, Head, split
from memory_api.store.ledger.lines import Entry, Mark
from memory_api.store.ledger.outages import Breaker, twice_if_quick

_T = TypeVar("_T")

SEGMENT_BYTES = 64 * 1024
_FETCHED_AT_ONCE = 8
_ATTEMPTS = 4

_IF_MISSING = (
    "check MEMSTEWARD_LEDGER_URL, or bring the ledger there with `memsteward ledger move`, or run "
    "`memsteward ledger reset` to go on without it"
)
_IN_DOUBT = (
    "The erasure ledger's bucket stopped answering. If it took this change, the change will be "
    "carried out whole once the bucket is back. Retry then."
)


class _InDoubt(BucketAway):
    """The head was sent, and may have been taken."""


class BucketLedger(Ledger):
    is_remote = True

    def __init__(self, bucket: Bucket) -> None:
        super().__init__(bucket.url)
        self._bucket = bucket
        self._breaker = Breaker()
        self._head: Head | None = None  # As last seen. Another server may have appended since.
        self._remembering = threading.Lock()

    @property
    def is_away(self) -> bool:
        return self._breaker.has_failed

    def exists(self) -> bool:
        return self._call(lambda: self._bucket.get(HEAD)) is not None

    def begin(self) -> None:
        self._call(lambda: self._bucket.put_if_absent(HEAD, Head.of_new_series(1).encode()))

    def require_creatable(self) -> None:
        self._call(self._bucket.check_writable)

    def check(self) -> None:
        self._fetch()
        self._call(self._bucket.check_writable)

    def append(self, entries: Sequence[Entry]) -> range:
        try:
            head = self._head or self._fetch()
            for _ in range(_ATTEMPTS):
                known = head.mark.sequence
                with self._breaker.calling():
                    longer = self._extended(head, lines.encode_all(entries, head.last_line))
                    if self._swap(head.version, longer):
                        return range(known + 1, known + 1 + len(entries))
                if (head := self._fetch()).mark.sequence < known:
                    break  # It was put back to an older copy.
        except _InDoubt as error:
            raise LedgerUnwritable(_IN_DOUBT) from error
        except (BucketAway, LedgerUnusable) as error:
            raise LedgerUnwritable from error
        raise LedgerUnwritable

    def replace_lines(self, new: Iterable[bytes]) -> None:
        self._replace(self._call(lambda: self._bucket.get_stored(HEAD)), iter(new))

    def last_mark(self) -> Mark:
        return self._fetch().mark

    def last_known_mark(self) -> Mark:
        return head.mark if (head := self._head) else Mark()

    def line_from(self, sequence: int) -> bytes:
        if (head := self._head) and head.sealed < sequence <= head.mark.sequence:
            with self._parsing():
                return next(x for x in split(head.tail) if lines.sequence_of(x) >= sequence)
        return super().line_from(sequence)

    def lines_after(self, sequence: int) -> Generator[bytes, None, None]:
        head, previous = self._fetch(), 0
        with self._parsing():
            for line in self._lines_of(head, sequence):
                number = lines.sequence_of(line)
                # The first may come later only if the ledger itself begins there.
                if number > (previous + 1 if previous else max(sequence + 1, head.first)):
                    raise LedgerUnusable(self.location, f"lacks entries before {number}")
                previous = number
                if number > sequence:
                    yield line

    def read_note(self, name: str) -> bytes | None:
        return self._call(lambda: self._bucket.get(name))

    def write_note(self, name: str, data: bytes) -> None:
        try:
            self._call(lambda: self._bucket.put(name, data))
        except LedgerAway as error:
            raise LedgerUnwritable from error

    def remove_note(self, name: str) -> None:
        self._call(lambda: self._bucket.delete(name))

    def note_names(self, starting: str) -> list[str]:
        return self._call(lambda: list(self._bucket.names(starting)))

    @contextmanager
    def notes_locked(self, database_url: str) -> Iterator[None]:
        try:
            with ExitStack() as held:
                try:
                    held.enter_context(holding(database_url, JobLock.CHECKPOINTS))
                except SetupError as error:
                    raise Unavailable from error
                yield
        except psycopg.OperationalError as error:  # The lock's own connection was lost.
            raise Unavailable from error

    def _verify_lines(self) -> None:
        self._require_unbroken(self._lines_of(self._fetch(), 0))

    def _rewrite(self, first: int, beginning: Entry, done: Renewal) -> None:
        stored = self._call(lambda: self._bucket.get_stored(HEAD))
        try:
            old = self._lines_of(Head.decode(stored or Stored(b"", "")), 0)
        except ValueError:
            tail = split(stored.data)[1:] if stored else []
            old = chain(self._read(self._longest_series()), tail)
        self._replace(stored, self._renewed(old, first, beginning, done))

    def _replace(self, stored: Stored | None, new: Iterator[bytes]) -> None:
        stale = self.note_names(SEGMENTS)
        opening = next(new, b"")
        head = replace(Head.of_new_series(lines.sequence_of(opening) or 1), tail=opening)
        with self._explained():
            for line in new:
                head = self._extended(head, line)
            if not self._swap(stored.version if stored else None, head):
                raise LedgerUnusable(self.location, "was changed meanwhile", "run this again")
        with suppress(LedgerAway):  # No head names them any more.
            for name in stale:
                self.remove_note(name)

    def _extended(self, head: Head, data: bytes) -> Head:
        """Whoever extends this head writes the same segment, so no write can spoil one."""
        if len(head.tail) < SEGMENT_BYTES:
            return replace(head, tail=head.tail + data)
        last = head.mark.sequence
        twice_if_quick(lambda: self._bucket.put(head.segment(last), head.tail))
        return replace(head, sealed=last, tail=data)

    def _swap(self, version: str | None, head: Head) -> bool:
        """Write the head over that version. False if another writer came first."""
        twice_if_quick(self._bucket.require_conditional_writes)
        try:
            written = self._bucket.put_over(HEAD, head.encode(), version)
        except BucketAway as error:
            if error.was_refused:
                raise
            written = self._settle_lost_answer(version, head.encode())
        if written:
            with self._remembering:
                self._head = replace(head, version=written)
        return bool(written)

    def _settle_lost_answer(self, version: str | None, data: bytes) -> str | None:
        """The first write may be still on its way, but of it and a second only one can succeed."""
        try:
            for may_repeat in (True, False):
                stored = twice_if_quick(lambda: self._bucket.get_stored(HEAD))
                if stored and stored.data == data:
                    return stored.version
                if (stored.version if stored else None) != version:
                    return None
                if may_repeat:
                    with suppress(BucketAway):
                        if written := self._bucket.put_over(HEAD, data, version):
                            return written
        except BucketAway as error:
            raise _InDoubt(self.location, error.cause) from None
        raise _InDoubt(self.location, "a write was not answered")

    def _fetch(self) -> Head:
        before = self._head
        known = Stored(before.encode(), before.version) if before else None
        stored = self._call(lambda: self._bucket.get_stored(HEAD, known=known))
        if stored is None:
            raise LedgerUnusable(self.location, "is missing", _IF_MISSING)
        if before and stored is known:
            return before
        with self._parsing():
            head = Head.decode(stored)
            _ = head.mark
        with self._remembering:
            if self._head is before:  # Or a slow answer could replace a later one.
                self._head = head
        return head

    def _lines_of(self, head: Head, after: int) -> Iterator[bytes]:
        """From the start of the segment that holds the next line."""
        if after < head.sealed:

            def listed() -> list[str]:
                names = self._bucket.names(f"{SEGMENTS}{head.series}/", after=head.segment(after))
                return list(takewhile(head.segment(head.sealed).__ge__, names))

            yield from self._read(self._call(listed))
        yield from split(head.tail)

    def _read(self, names: list[str]) -> Iterator[bytes]:
        # The first goes alone, since often no more is wanted.
        yield from split(self.read_note(names[0]) or b"") if names else ()
        with ThreadPoolExecutor(_FETCHED_AT_ONCE) as pool:
            for start in range(1, len(names), _FETCHED_AT_ONCE):
                for data in pool.map(self.read_note, names[start : start + _FETCHED_AT_ONCE]):
                    yield from split(data or b"")

    def _longest_series(self) -> list[str]:
        """For a ledger that has lost its head. Any other is left from an interrupted rewrite."""
        found = [m for name in self.note_names(SEGMENTS) if (m := SEGMENT_NAME.fullmatch(name))]
        best = max(found, key=lambda m: (int(m["last"]) - int(m["first"]), m[0]), default=None)
        return [m[0] for m in found if best and m["series"] == best["series"]]

    def _call(self, repeatable: Callable[[], _T]) -> _T:
        with self._explained():
            return self._breaker.call(repeatable)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BucketAway as error:
            raise LedgerAway(self.location, f"cannot be used ({error.cause})") from None

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except ValueError:
            raise LedgerUnusable(self.location, "has a damaged line") from None
