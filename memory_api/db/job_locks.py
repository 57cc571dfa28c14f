"""Advisory locks that keep long jobs from overlapping, across all processes of a deployment."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from memory_api.db.pool import connect


class JobLock(Enum):
    COMMITS = int.from_bytes(b"mstcommt")  # Shared by commits on Citus; a backup begins alone.
    KEYS = int.from_bytes(b"mst-keys")  # Shared by backups; a rotation or a restore is alone.
    CHECKPOINTS = int.from_bytes(b"mst-ckpt")  # Only for a ledger in a bucket.
    REINDEX = int.from_bytes(b"mstindex")
    SCRUB = int.from_bytes(b"mstscrub")


@contextmanager
def holding(url: str, lock: JobLock, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Gives whether the lock was taken. It ends with the block, or with the process."""
    function = f"pg_{'' if wait else 'try_'}advisory_xact_lock{'_shared' if shared else ''}"
    with connect(url) as connection, connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        # With a bound parameter, the statement's snapshot would stay open and block a scrub.
        yield connection.execute(f"SELECT {function}({lock.value})").fetchone() != (False,)
