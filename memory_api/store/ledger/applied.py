"""Record which ledger entries this database has applied."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from memory_api.db.pool import Connection
from memory_api.store.ledger import lines, matching
from memory_api.store.ledger.base import Expected, Ledger
from memory_api.store.ledger.errors import (
    DatabaseBehind,
    LedgerAway,
    LedgerUnusable,
    LedgerUnwritable,
)
from memory_api.store.ledger.lines import Entry, Mark
from memory_api.store.sql import Delete, Executor, Query, Select, insert, param
from memory_api.store.tables.deployment import AppliedEntry

# Held from before a transaction's entries are appended until that transaction ends.
_WRITERS_LOCK = int.from_bytes(b"memsledg")

# Beyond this many rows a request settles them, since every request reads them all.
_MOST_UNSETTLED = 200

# Changes with every kind of restore: a snapshot or a standby has another postmaster, a dump makes
# other files, and rows that are loaded again have another xmin. A standby may fall behind after it
# was checked, so its promotion counts too. While it stays the same, the database has all that was
# acknowledged, and a read need not ask a bucket.
INCARNATION = """hashtextextended(concat(
    date_part('epoch', pg_postmaster_start_time()), pg_relation_filepath('ledger_marks'),
    (SELECT xmin FROM deployment LIMIT 1), pg_is_in_recovery()
), 0)"""
# The fields of a `Progress`.
PROGRESS = f"""(
    SELECT ARRAY[
        coalesce(max(sequence) FILTER (WHERE settled), 0), count(*) FILTER (WHERE NOT settled),
        coalesce(max(sequence), 0), (array_agg(checksum ORDER BY sequence DESC))[1], {INCARNATION}
    ] FROM ledger_marks
)"""

_PROGRESS = Query(f"SELECT {PROGRESS}")
# Recovery from a backend's crash keeps the postmaster, so it must lose no commit with an entry.
_COMMIT_DURABLY = """
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_ALL = Select(AppliedEntry)
_HIGHEST = Query("SELECT coalesce(max(sequence), 0) FROM ledger_marks")
_CLAIM = Query("""
    INSERT INTO ledger_marks (sequence, settled) SELECT %(sequence)s, false
    WHERE NOT EXISTS (SELECT FROM ledger_marks WHERE settled AND sequence >= %(sequence)s)
    ON CONFLICT DO NOTHING
""")
_DELETE_BEFORE = Delete(AppliedEntry, AppliedEntry.c.sequence < param("through"))
_SETTLE = Query("""
    INSERT INTO ledger_marks (sequence, settled, checksum) VALUES (%(through)s, true, %(checksum)s)
    ON CONFLICT (sequence) DO UPDATE
    SET settled = true, checksum = coalesce(ledger_marks.checksum, excluded.checksum)
""")


class Progress(NamedTuple):
    """How far a database is, as a request learns along with its key."""

    settled: int
    unsettled: int
    highest: int
    checksum: int | None
    incarnation: int

    @property
    def newest(self) -> Mark:
        return Mark(self.highest, self.checksum)

    def is_level_with(self, ledger: Ledger, expected: Expected) -> bool:
        """`expected` is from before the database was asked. This never calls a bucket."""
        if ledger.is_remote:
            is_same = self.incarnation == expected.incarnation and self.highest >= expected.own
            return is_same and self._reaches(expected.sequence) and not ledger.is_refused
        return self.needs_nothing(expected.sequence) and matching.seems_right(ledger, self.newest)

    def needs_nothing(self, last: int) -> bool:
        """Neither a replay nor settling, if the ledger ends with that entry."""
        return self._reaches(last) and self.unsettled <= _MOST_UNSETTLED

    def _reaches(self, last: int) -> bool:
        return self.settled + self.unsettled >= last


class Applied(NamedTuple):
    settled: int  # Every entry up to this one,
    later: frozenset[int]  # and these.
    newest: Mark

    def cover(self, last: int) -> bool:
        return sum(sequence <= last for sequence in self.later) >= last - self.settled


def read(connection: Connection) -> Applied:
    rows = _ALL.all(connection)
    settled = max((row.sequence for row in rows if row.settled), default=0)
    later = frozenset(row.sequence for row in rows if row.sequence > settled)
    newest = max((Mark(row.sequence, row.checksum) for row in rows), default=Mark())
    return Applied(settled, later, newest)


def progress(connection: Connection) -> Progress:
    return Progress(*_PROGRESS.value(connection))


def highest(connection: Connection) -> int:
    """For a database that may not have been migrated yet."""
    return int(_HIGHEST.value(connection))


def claim(tx: Executor, sequence: int) -> bool:
    """False if the entry has been applied. Waits for any other process that has claimed it."""
    return bool(_CLAIM.run(tx, sequence=sequence).rowcount)


def append(
    connection: Connection, ledger: Ledger, entries: Sequence[Entry], *, for_request: bool = False
) -> int:
    """Write entries to the ledger, and note them as applied. Commit next. Returns the last number.

    One writer at a time, so that of two copies of a ledger only one can ever take an entry.
    """
    try:
        if ledger.is_remote:
            # Before the lock, so that none queue for a silent bucket, and before any write, which
            # it might take much later.
            ledger.last_mark()
        # Two statements in one trip: the second must see what the lock's last holder committed.
        locking = f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK}), ({_COMMIT_DURABLY})"
        cursor = connection.execute(f"{locking}; SELECT {PROGRESS}", prepare=False)
        cursor.nextset()
        done = Progress(*next(cursor)[0])
        is_another = done.incarnation != ledger.checked.incarnation
        matching.require(ledger, done.newest, may_be_restored=is_another)
        # Authentication does not see what a bucket took from a request that then failed.
        last_known = ledger.last_known_mark().sequence
        if for_request and ledger.is_remote and not done.needs_nothing(last_known):
            raise DatabaseBehind
        *earlier, last = ledger.append(entries)
        checksum = lines.stated_crc(ledger.line_from(last))
    except LedgerUnusable as error:
        is_refused = ledger.is_refused and not isinstance(error, LedgerAway)
        raise error.refusal() if is_refused else LedgerUnwritable from error
    rows = [AppliedEntry.new(sequence=sequence) for sequence in earlier]
    insert(connection, *rows, AppliedEntry.new(sequence=last, checksum=checksum))
    return last


@contextmanager
def without_writers(connection: Connection) -> Iterator[None]:
    """A transaction, during which no other appends."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITERS_LOCK])
        yield


def wait_for_writers(connection: Connection) -> None:
    """After this, an entry that was in the ledger before it is either applied or abandoned."""
    with without_writers(connection):
        pass


def settle(connection: Connection, through: Mark) -> None:
    """Replace the rows up to this entry by a single one, so that reading them stays quick."""
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITERS_LOCK + 1])
        _DELETE_BEFORE.run(connection, through=through.sequence)
        _SETTLE.run(connection, through=through.sequence, checksum=through.checksum)
