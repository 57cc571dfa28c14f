"""Have Postgres remove the write-ahead log written so far, and say what the host keeps of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from memory_api.db.pool import Connection
from memory_api.store.maintenance import nodes
from memory_api.store.maintenance.nodes import Away, Node, Refused
from memory_api.store.sql import Delete, Select, insert
from memory_api.store.tables.deployment import ScrubTask

_TASKS = Select(ScrubTask, ScrubTask.c.table_name.is_(None))
_DELETE_TASKS = Delete(ScrubTask, ScrubTask.c.table_name.is_(None))

# A segment's name is its timeline and then its position, in 8 and 16 hexadecimal digits.
_SEGMENTS_UP_TO = """
    SELECT count(*) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}'
    AND substr(name, 9, 16) <= substr(pg_walfile_name(%s::pg_lsn), 9) COLLATE "C"
"""
_SLOTS = "SELECT slot_name, active FROM pg_replication_slots WHERE restart_lsn <= %s::pg_lsn"
_SETTINGS = (
    *("wal_recycle", "wal_keep_size", "wal_segment_size", "max_wal_size"),
    *("checkpoint_timeout", "archive_mode", "archive_timeout"),
)


class Copy(NamedTuple):
    """Somewhere that erased rows outlast a scrub."""

    what: str  # Says for how long, too.
    mend: str


class Steps(NamedTuple):
    """Which parts of clearing the log are allowed."""

    switch: bool
    checkpoint: bool
    listing: bool


@dataclass
class Removal:
    obstacles: list[str] = field(default_factory=list)  # Faults that an operator must mend.
    left: list[Copy] = field(default_factory=list)


def needs_scrub(connection: Connection) -> bool:
    return _TASKS.first(connection) is not None


def finish_tasks(connection: Connection, retry_from: datetime | None) -> None:
    """Delete the log's scrub tasks. With `retry_from`, leave one that has waited since then."""
    with connection.transaction():
        _DELETE_TASKS.run(connection)
        if retry_from:
            insert(connection, ScrubTask.in_log(retry_from))


def remove(connection: Connection) -> Removal:
    """Take each step that the host allows, on each server."""
    whole = Removal()
    for node in nodes.every(connection):
        try:
            removal = _remove(node)
        except Away as error:
            whole.obstacles.append(str(error))
        else:
            whole.obstacles += map(node.placed, removal.obstacles)
            whole.left += _placed(node, removal.left)
    return whole


def foreseen(connection: Connection) -> list[Copy]:
    """What a scrub would leave, by the login's rights and the settings. Changes nothing."""
    copies = []
    for node in nodes.every(connection):
        try:
            copies += _placed(node, _copies(node, _allowed_steps(node)))
        except Away as error:
            copies.append(Copy(str(error), "Until then, no scrub can finish."))
    return copies


def _placed(node: Node, copies: Iterable[Copy]) -> list[Copy]:
    return [Copy(node.placed(what), mend) for what, mend in copies]


def _remove(node: Node) -> Removal:
    switched = _ask(node, "SELECT (pg_switch_wal() - 1)::text")
    end = switched or _ask(node, "SELECT pg_current_wal_lsn()::text")
    try:
        node.checkpoint()
        has_checkpointed = True
    except Refused:
        has_checkpointed = False
    kept = _ask(node, _SEGMENTS_UP_TO, end) if end else None
    steps = Steps(switched is not None, has_checkpointed, kept is not None)
    removal = Removal(left=list(_copies(node, steps)))
    if kept == 0:
        return removal
    slots = node.rows(_SLOTS, [end])
    for name, is_read in slots:
        held = f"Old WAL files are being kept for the replication slot {name}"
        if is_read:
            removal.left.append(Copy(f"{held}, until its reader has caught up.", "Scrub again."))
        else:
            removal.obstacles.append(f"{held}, which nothing is reading.")
    if all(steps) and not slots and _settings(node)["wal_keep_size"] == "0":
        held = f"Old WAL files ({kept}) stay until the archiver or a base backup has read them."
        removal.left.append(Copy(held, "Scrub again."))
    return removal


def _allowed_steps(node: Node) -> Steps:
    may_switch = "SELECT has_function_privilege('pg_switch_wal()', 'EXECUTE')"
    position = _ask(node, "SELECT pg_current_wal_lsn()::text")
    return Steps(
        switch=bool(position and _ask(node, may_switch)),
        checkpoint=bool(_ask(node, "SELECT pg_has_role('pg_checkpoint', 'USAGE')")),
        listing=bool(position) and _ask(node, _SEGMENTS_UP_TO, position) is not None,
    )


def _copies(node: Node, steps: Steps) -> Iterator[Copy]:
    given = _settings(node)
    if not (steps.switch and steps.checkpoint):
        yield _uncleared(steps, given)
    elif not steps.listing:
        yield Copy(
            "The old WAL was discarded, but this login may not list its files to check that.",
            "Where the host allows it, grant the login EXECUTE on pg_ls_waldir().",
        )
    if given["wal_keep_size"] != "0":
        yield Copy(
            f"Postgres keeps old WAL files until another {given['wal_keep_size']} is written.",
            "Set wal_keep_size = 0.",
        )
    if given["wal_recycle"] == "on":
        yield Copy(
            "Postgres reuses old WAL files without clearing them, so erased rows stay there until "
            f"overwritten, by up to about {given['max_wal_size']} of further WAL.",
            "Set wal_recycle = off.",
        )
    if given["archive_mode"] != "off":
        yield Copy(
            "The WAL is archived. The archive and its base backups keep erased rows until they "
            "expire, which on a managed host is the backup retention period.",
            "Keep that period within your deadline for erasure.",
        )
    if _ask(node, "SELECT EXISTS (SELECT FROM pg_stat_replication)"):
        yield Copy(
            "The WAL is streamed to a standby or a subscriber, which keeps erased rows until it "
            "has overwritten or removed its own WAL.",
            "Set wal_recycle = off there too.",
        )


def _uncleared(steps: Steps, given: dict[str, str]) -> Copy:
    refused, waits, rights = [], [], []
    if not steps.switch:
        refused.append("switch to a new WAL file")
        timed = given["archive_timeout"] != "0"
        waits.append(
            f"has moved on to a new file (within {given['archive_timeout']})"
            if timed
            else f"has filled the current file (of {given['wal_segment_size']}, however slowly)"
        )
        rights.append("EXECUTE on pg_switch_wal()")
    if not steps.checkpoint:
        refused.append("run a checkpoint")
        rights.append("the role pg_checkpoint")
    if not steps.listing:
        rights.append("EXECUTE on pg_ls_waldir()")
    waits.append(f"has run its next checkpoint (due every {given['checkpoint_timeout']})")
    return Copy(
        f"This login may not {' or '.join(refused)}, so erased rows stay in the WAL until "
        f"Postgres {' and then '.join(waits)}.",
        f"Where the host allows it, grant the login {' and '.join(rights)}.",
    )


def _settings(node: Node) -> dict[str, str]:
    ask = "SELECT name, current_setting(name) FROM unnest(%s::text[]) AS name"
    return dict(node.rows(ask, [list(_SETTINGS)]))


def _ask(node: Node, question: str, *values: Any) -> Any:
    """None if the host refuses."""
    try:
        ((answer,),) = node.rows(question, values)
    except Refused:
        return None
    return answer
