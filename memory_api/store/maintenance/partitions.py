"""Rewrite the partitions that hold deleted rows, and check that the rewrite left those out.

A `ScrubTask` (table `remains`) has the deleting transaction as its `xmin`. A rewrite sets the
partition's `relfrozenxid` to the oldest transaction whose deleted rows it had to keep.

A Citus worker numbers its own transactions. Its shards are checked against a mark: an id that it
gave out once the deletions had committed.
"""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

import psycopg

from memory_api.db.pool import Connection
from memory_api.store.maintenance.nodes import Node, Worker
from memory_api.store.planning import SUSPEND_KEPT_PLANS
from memory_api.store.sql import Query, insert
from memory_api.store.tables.deployment import ScrubTask
from memory_api.store.tables.registry import TABLES

# Not partitioned, so that a rewrite holds up every request. Erasures queue no scrub of these:
# their dead rows have nothing in the clear, once those of release 0.1.0 are gone.
WHOLE_TABLES = ("memories", "revisions", "events", "idempotency_records")
STATISTICS = "pg_statistic"  # The planner's samples of them.

_WHOLE_TABLE = Query("""
    SELECT pg_has_role(relowner, 'USAGE') OR relname = 'pg_statistic' AND (
               SELECT pg_has_role(datdba, 'USAGE') FROM pg_database
               WHERE datname = current_database()),
           (SELECT indexrelid::regclass::text FROM pg_index
            WHERE indrelid = c.oid AND indisprimary),
           pg_total_relation_size(c.oid)
    FROM pg_class c WHERE c.oid = %(table)s::regclass
""")
_POSTPONE = Query("UPDATE remains SET since = %(since)s WHERE table_name = %(table)s")
_PARTITIONS = Query("""
    SELECT oid::regclass::text, pg_get_expr(relpartbound, oid), pg_has_role(relowner, 'USAGE'),
           (SELECT quote_ident(conname) FROM pg_constraint
            WHERE conrelid = inhrelid AND contype = 'p')
    FROM pg_class JOIN pg_inherits ON inhrelid = oid
    WHERE inhparent = %(table)s::regclass ORDER BY oid
""")
_IN_PARTITION = """
    table_name = %(table)s::text AND CASE WHEN in_space IS NULL THEN true ELSE
    satisfies_hash_partition(
        %(table)s::text::regclass, %(modulus)s::int, %(remainder)s::int, in_space) END
"""
_OVERDUE = Query("""
    SELECT true FROM remains
    WHERE since <= %(before)s AND (%(table)s::text IS NULL OR table_name = %(table)s::text) LIMIT 1
""")
_NEW_TRANSACTION = Query("SELECT pg_current_xact_id()::xid::text")
_LAST_DELETION = Query(
    "SELECT xmin::text FROM remains WHERE table_name IS NOT NULL ORDER BY age(xmin) LIMIT 1"
)
_PENDING = Query(
    f"SELECT true FROM remains WHERE {_IN_PARTITION} AND age(xmin) >= age(%(through)s::xid) LIMIT 1"
)
_DELETE_DONE = Query(f"""
    DELETE FROM remains WHERE {_IN_PARTITION} AND age(xmin) >= age(%(through)s::xid)
    AND age(xmin) > (SELECT age(relfrozenxid) FROM pg_class WHERE oid = %(name)s::regclass)
""")
_REWRITTEN = Query("""
    SELECT name FROM unnest(%(names)s::text[]) AS name JOIN pg_class ON oid = to_regclass(name)
    WHERE age(relfrozenxid) < age(%(through)s::xid)
""")

# A transaction in another database of the server counts only once it has written. Autovacuum is
# known by having no user, since only a privileged login is shown a process's type.
_OLDER_READERS = Query("""
    SELECT 'the open transaction or snapshot of process ' || pid FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL AND (
        age(backend_xid) >= age(%(through)s::xid)
        OR age(backend_xmin) >= age(%(through)s::xid)
            AND coalesce(datname = current_database(), true))
    UNION ALL
    SELECT 'the prepared transaction ' || quote_literal(gid) FROM pg_prepared_xacts
    WHERE age(transaction) >= age(%(through)s::xid)
    UNION ALL
    SELECT 'the replication slot ' || slot_name FROM pg_replication_slots
    WHERE age(xmin) >= age(%(through)s::xid)
""")


@dataclass(frozen=True)
class Partition:
    table: str
    name: str
    modulus: int
    remainder: int
    is_owned: bool
    primary_key: str
    whole_bytes: int = 0  # Its size, if it is a whole table.


def every(connection: Connection) -> list[Partition]:
    found = []
    for table in (table.__table__.fullname for table in TABLES if table.rules.scrubbed):
        for name, bound, is_owned, key in _PARTITIONS.run(connection, table=table).fetchall():
            modulus, remainder = map(int, re.findall(r"\d+", bound))
            found.append(Partition(table, name, modulus, remainder, is_owned, key))
    return found


def whole_tables(connection: Connection) -> list[Partition]:
    return [
        Partition(table, table, 1, 0, *row)
        for table in (*WHOLE_TABLES, STATISTICS)
        for row in _WHOLE_TABLE.run(connection, table=table).fetchall()
    ]


def postpone(connection: Connection, partition: Partition, since: datetime) -> None:
    """The schedule comes back to it an interval after that time."""
    _POSTPONE.run(connection, table=partition.table, since=since)


def has_task_since(connection: Connection, before: datetime, table: str | None = None) -> bool:
    """Whether any part of a scrub, or that table's, has been waiting since then."""
    return bool(_OVERDUE.value(connection, before=before, table=table))


def last_deletion(connection: Connection, *, everything: bool) -> str | None:
    """The id of the last transaction that left rows to scrub or, for `everything`, a new id."""
    through: str | None = (_NEW_TRANSACTION if everything else _LAST_DELETION).value(connection)
    return through


def needs_rewrite(connection: Connection, partition: Partition, through: str) -> bool:
    return bool(_PENDING.value(connection, **asdict(partition), through=through))


def mark(worker: Worker) -> str:
    ((new,),) = worker.rows(_NEW_TRANSACTION.compiled[0])
    return str(new)


def older_readers(node: Node, through: str) -> list[str]:
    """Whatever may still see the deleted rows, for which a rewrite would silently keep them."""
    return [name for (name,) in node.rows(_OLDER_READERS.compiled[0], {"through": through})]


def rewrite(
    connection: Connection,
    partition: Partition,
    through: str,
    marks: Mapping[Worker, str],
    now: datetime,
    wait: float,
) -> str | None:
    """Copy the partition without its deleted rows. Returns what prevented that, if anything."""
    if not partition.is_owned:
        return f"This login may not rewrite {partition.name}: scrub as the table's owner."
    kept = f"Postgres kept erased rows in {partition.name} for an older transaction."
    try:
        if partition.table == STATISTICS:  # A database's owner may vacuum it, but not cluster it.
            connection.execute(vacuum := f"VACUUM (FULL, SKIP_LOCKED) {STATISTICS}")
            for worker in marks:
                worker.run(vacuum)
        else:
            _cluster(connection, partition, wait)
        behind = [worker for worker in marks if not _is_rewritten(worker, partition, marks[worker])]
        with connection.transaction():
            if not behind:
                _DELETE_DONE.run(connection, **asdict(partition), through=through)
            insert(connection, ScrubTask.in_log(now))
    except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
        return f"{partition.name} is in use by a long transaction, such as a backup."
    except psycopg.errors.DiskFull:
        return f"The database's disk has no room for a new copy of {partition.name}."
    if behind:
        return behind[0].placed(kept)
    return kept if needs_rewrite(connection, partition, through) else None


def _is_rewritten(worker: Worker, partition: Partition, through: str) -> bool:
    names = [STATISTICS] if partition.table == STATISTICS else worker.shards(partition.name)
    done = worker.rows(_REWRITTEN.compiled[0], {"names": names, "through": through})
    return len(done) == len(names)


def _cluster(connection: Connection, partition: Partition, wait: float) -> None:
    """As VACUUM FULL does, but in a transaction: behind a pooler, no other setting would hold."""
    with connection.transaction():
        # Requests queue behind a rewrite that waits for its lock, so it must not wait long.
        connection.execute(f"SET LOCAL lock_timeout = {max(1, round(wait * 1000))}")
        connection.execute("SET LOCAL statement_timeout = 0")
        connection.execute("SET LOCAL enable_sort = off")  # A sort would copy the rows to disk.
        connection.execute(SUSPEND_KEPT_PLANS)
        connection.execute(f"CLUSTER {partition.name} USING {partition.primary_key}")
