"""Remove deleted vectors, terms and keys from the database's files.

A scrub rewrites the partitions that need it, and then clears the write-ahead log.
"""

import logging
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from memory_api.db.job_locks import JobLock, holding
from memory_api.db.pool import Connection, connect
from memory_api.store.maintenance import nodes, partitions, wal
from memory_api.store.services import Services

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


@dataclass
class Scrub:
    rewritten: list[str] = field(default_factory=list)
    cleared_log: bool = False
    obstacles: list[str] = field(default_factory=list)  # Faults that stopped a part of it.
    left: list[wal.Copy] = field(default_factory=list)  # What the host keeps, and for how long.


def scrub(services: Services, *, everything: bool = False) -> Scrub:
    """Scrub all that was deleted before the call. What it cannot finish stays queued."""
    with holding(services.database.url, JobLock.SCRUB):
        return _scrub(services, everything, due=None)


def scrub_if_due(services: Services) -> None:
    """Scrub once a deletion has waited for the interval, so that a restart never puts it off."""
    interval = timedelta(seconds=services.settings.scrub_interval_seconds)
    if not interval:
        return
    due = services.clock() - interval
    with services.database.connection() as connection:
        if not partitions.has_task_since(connection, due):
            return
    with holding(services.database.url, JobLock.SCRUB, wait=False) as has_lock:
        result = _scrub(services, False, due=due) if has_lock else Scrub()
    for obstacle in result.obstacles:
        log.warning("The scrub is incomplete. %s", obstacle)
    for copy in result.left:
        log.info("The scrub did what the host allows. %s", copy.what)


def _scrub(services: Services, everything: bool, *, due: datetime | None) -> Scrub:
    """With `due`, a whole table is rewritten only if it has been waiting since then."""
    result = Scrub()
    with connect(services.database.url) as connection:
        try:
            _clear_data_files(services, connection, everything, due, result)
        except (nodes.Away, nodes.Refused) as error:
            result.obstacles.append(str(error))
        _clear_log(services, connection, result)
    result.obstacles = list(dict.fromkeys(result.obstacles))  # Both parts may miss one worker.
    return result


def _clear_data_files(
    services: Services,
    connection: Connection,
    everything: bool,
    due: datetime | None,
    result: Scrub,
) -> None:
    through = partitions.last_deletion(connection, everything=everything)
    if through is None:
        return
    wait = services.settings.scrub_wait_seconds
    deadline = time.monotonic() + wait
    if not _outwait_readers(nodes.Node(connection), through, deadline, result):
        return
    # Only now has every one of those deletions reached its worker.
    marks = {worker: partitions.mark(worker) for worker in nodes.workers(connection)}
    if not all(_outwait_readers(*marked, deadline, result) for marked in marks.items()):
        return
    whole = [
        table
        for table in partitions.whole_tables(connection)
        if not due or partitions.has_task_since(connection, due, table.table)
    ]
    for partition in partitions.every(connection) + whole:
        is_wanted = everything and partition.table != partitions.STATISTICS
        if not is_wanted and not partitions.needs_rewrite(connection, partition, through):
            continue
        obstacle = partitions.rewrite(connection, partition, through, marks, services.clock(), wait)
        if not obstacle:
            result.rewritten.append(partition.name)
            continue
        result.obstacles.append(obstacle)
        if due and partition in whole:  # Or each pass would hold up every request again.
            partitions.postpone(connection, partition, services.clock())


def _outwait_readers(node: nodes.Node, through: str, deadline: float, result: Scrub) -> bool:
    while readers := partitions.older_readers(node, through):
        if time.monotonic() > deadline:
            result.obstacles += [
                node.placed(f"Erased rows are being kept for {name}.") for name in readers
            ]
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _clear_log(services: Services, connection: Connection, result: Scrub) -> None:
    if wal.needs_scrub(connection):
        removal = wal.remove(connection)
        result.obstacles += removal.obstacles
        result.left = removal.left
        result.cleared_log = not (removal.obstacles or removal.left)
        # Queued afresh, so that the schedule tries again after an interval, not at each pass.
        wal.finish_tasks(connection, retry_from=None if result.cleared_log else services.clock())
