"""Spread the owners' tables over the workers of a Citus cluster, and read them as one."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import psycopg

from memory_api.core.errors import SetupError
from memory_api.db import migrations
from memory_api.db.job_locks import JobLock, holding
from memory_api.db.pool import Connection, connect, has_citus
from memory_api.store.maintenance import roles, row_security
from memory_api.store.tables.base import SpaceRow
from memory_api.store.tables.registry import TABLES

# The rest belong to a whole tenant or deployment, and stay on the coordinator.
SHARDED = tuple(table.__table__.fullname for table in TABLES if issubclass(table, SpaceRow))

_LOCAL = """
    SELECT name FROM unnest(%s::text[]) WITH ORDINALITY AS listed (name, position)
    WHERE to_regclass(name) NOT IN (SELECT logicalrelid FROM pg_dist_partition)
    AND to_regclass(name) IS NOT NULL ORDER BY position
"""
_IS_DISTRIBUTED = "SELECT FROM pg_dist_partition WHERE logicalrelid = to_regclass(%s)"
_HAS_WORKERS = "SELECT FROM pg_dist_node WHERE groupid > 0 AND isactive LIMIT 1"
# A small table, with a shard wherever any table has one.
_ASK_EVERY_WORKER = "SELECT count(*) FROM reindex_tasks"
_IN_DOUBT = """
    SELECT FROM run_command_on_workers($$
        SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()$$)
    WHERE NOT success OR result <> '0'
"""
_UNSAMPLED = {
    "chunks": ("speaker", "terms", "vector"),
    "memsteward_keys.record_keys": ("wrapped", "tag_hashes"),
}
_SAMPLING_WORKERS = """
    SELECT FROM run_command_on_workers($$
        SELECT count(*) FROM pg_attribute JOIN pg_inherits ON inhrelid = attrelid
        WHERE attname = ANY('{{{columns}}}') AND attstattarget IS DISTINCT FROM 0
        AND inhparent::regclass::text ~ '^{table}_[0-9]+$'
    $$) WHERE success AND result <> '0'
"""
_DISTRIBUTE = "SELECT create_distributed_table(%s, 'space', colocate_with => %s)"


def distribute(url: str) -> list[str]:
    """All of the tables or none. Returns those that were not distributed before."""
    with connect(url) as connection:
        if not has_citus(connection):
            raise SetupError(
                "This database has no Citus: run `CREATE EXTENSION citus` in it, on the "
                "coordinator and on each worker, and add the workers with `citus_add_node`."
            )
        try:
            with connection.transaction():
                moved = _distribute(connection)
            stop_sampling(connection)
            return moved
        except psycopg.Error as error:
            cause = error.diag.message_primary
            raise SetupError(
                f"The tables could not be distributed, and are unchanged ({cause}): "
                "run this as a superuser on the coordinator, with every worker up."
            ) from None


def is_distributed(connection: Connection) -> bool:
    return has_citus(connection) and bool(connection.execute(_IS_DISTRIBUTED, SHARDED[:1]).rowcount)


def has_workers(url: str) -> bool:
    with connect(url) as connection:
        return has_citus(connection) and bool(connection.execute(_HAS_WORKERS).rowcount)


@contextmanager
def at_one_moment(url: str, connection: Connection) -> Iterator[None]:
    """Around the BEGIN of a repeatable read, which then sees the same commits on every node.

    Each node takes its own snapshot, at its first statement. So commits wait until all have one.
    """
    if not is_distributed(connection):
        yield
        return
    connection.execute(_ASK_EVERY_WORKER)  # Connects to them before anything has to wait.
    with holding(url, JobLock.COMMITS):
        if connection.execute(_IN_DOUBT).rowcount:
            raise SetupError(
                "A Citus worker is away, or has a transaction that is only prepared: with every "
                "worker up, run `SELECT recover_prepared_transactions()` and try again."
            )
        yield
        # A second connection to a worker would have a later snapshot.
        use_one_connection_each(connection)
        connection.execute("SET LOCAL lock_timeout = '2s'")
        connection.execute(_ASK_EVERY_WORKER)
        connection.execute("SET LOCAL lock_timeout TO DEFAULT")


@contextmanager
def kept_distributed(connection: Connection) -> Iterator[None]:
    """Around migrations. A new table must join the rest, or queries could not combine them."""
    use_one_connection_each(connection)
    yield
    if is_distributed(connection):
        _distribute(connection)


def stop_sampling(connection: Connection) -> None:
    """Keep vectors and keys out of the workers' planner statistics, which no erasure clears.

    Citus does not carry that setting to a shard's partitions, whenever it makes or moves one.
    """
    for table, columns in _UNSAMPLED.items() if is_distributed(connection) else ():
        ask = _SAMPLING_WORKERS.format(table=table, columns=",".join(columns))
        if connection.execute(ask).rowcount:
            changes = ", ".join(f"ALTER {column} SET STATISTICS 0" for column in columns)
            on_shards = "SELECT run_command_on_shards(%s, %s, parallel => false)"
            connection.execute(on_shards, [table, f"ALTER TABLE %s {changes}"])


def use_one_connection_each(connection: Connection) -> None:
    """Until the transaction ends. Citus refuses to change a schema after a parallel query."""
    connection.execute("SET LOCAL citus.multi_shard_modify_mode = 'sequential'")


def _distribute(connection: Connection) -> list[str]:
    migrations.lock_setup(connection)
    use_one_connection_each(connection)
    roles.let_service_log_in(connection)
    local = [name for (name,) in connection.execute(_LOCAL, [list(SHARDED)])]
    is_bound = local and not roles.bypasses_row_security(connection)
    with row_security.lifted(connection) if is_bound else nullcontext():
        for name in local:
            connection.execute(_DISTRIBUTE, [name, "none" if name == SHARDED[0] else SHARDED[0]])
    for name in local:
        # Citus copies the rows and leaves the originals, where no erasure would reach them.
        connection.execute("SELECT truncate_local_data_after_distributing_table(%s)", [name])
    return local
