"""Move the ledger, with the audit checkpoints and a wrapped master key, to another place.

It is copied, then the old one is marked as moved, and then the database is tied to the new one.
Until the mark the old one is in force. So after an interruption the command is simply run again.
"""

from contextlib import ExitStack
from pathlib import Path

from pydantic import ValidationError

from memory_api.core.clock import Clock, system_clock
from memory_api.core.crypto.wrapped_keys import FILE_NAME as WRAPPED_KEY
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.db import migrations
from memory_api.db.job_locks import JobLock, holding
from memory_api.db.pool import connect
from memory_api.governance.audit import checkpoints
from memory_api.ops.startup import database_url
from memory_api.store import deployment
from memory_api.store.ledger import applied, matching
from memory_api.store.ledger.base import MOVED_TO, Ledger
from memory_api.store.ledger.errors import LedgerUnwritable
from memory_api.store.ledger.opening import ledger_at


def place_named(text: str) -> Path | str:
    if ":/" not in text:
        return Path(text).expanduser().resolve()
    try:
        return str(Settings(ledger_url=text).ledger_url)
    except ValidationError:
        raise SetupError("Name the new place as s3://bucket/prefix, or as a folder.") from None


def move(settings: Settings, place: Path | str, clock: Clock = system_clock) -> bool:
    """Returns False if an earlier run had copied it."""
    # The setting may name the new place already.
    origin = settings.ledger_url if settings.ledger_url != place else None
    old, new = ledger_at(origin or settings.ledger_folder.resolve()), ledger_at(place)
    if old.location == new.location:
        raise SetupError(f"The ledger is at {place} already: name another place.")
    with database_url(settings) as url, connect(url) as connection, ExitStack() as held:
        if not migrations.schema_version(connection) or not deployment.find_key(connection):
            raise SetupError("This database has no ledger yet: just set the new place.")
        migrations.migrate(url)
        old.deployment = new.deployment = deployment.key(connection).deployment_id
        if not old.exists() and new.exists():
            new.verify()
            matching.require(new, applied.read(connection).newest)
            return False
        old.check()
        held.enter_context(holding(url, JobLock.KEYS))
        try:
            held.enter_context(old.notes_locked(url))
            held.enter_context(applied.without_writers(connection))
            newest = applied.read(connection).newest
            is_new = old.moved_to() != str(place) and not _has_taken_over(new, old)
            if is_new:
                old.verify()
                matching.require(old, newest)
                _copy(old, new)
            new.verify()
            matching.require(new, newest)
            old.write_note(MOVED_TO, f"{place}\n".encode())
            if new.last_mark() == old.last_mark():
                # Every other copy is now older than the database, which each server notices.
                applied.append(connection, new, [new.beginning(clock())])
        except LedgerUnwritable:
            raise SetupError(
                f"The ledger could not be written at {old.location} or {new.location}: "
                "see `memsteward doctor`, and run this again."
            ) from None
    return is_new


def _has_taken_over(new: Ledger, old: Ledger) -> bool:
    """After an interruption, a server was given the new place and has appended there."""
    return (
        new.exists()
        and not new.moved_to()
        and new.last_sequence() > old.last_sequence() > 0
        and not matching.fault(new, old.last_mark())
    )


def _copy(old: Ledger, new: Ledger) -> None:
    if new.exists() and new.last_sequence():
        is_free = not matching.fault(old, new.last_mark())  # It is an earlier copy of this one.
    else:
        is_free = new.read_note(WRAPPED_KEY) in (None, old.read_note(WRAPPED_KEY))
    if not is_free:
        raise SetupError(f"{new.location} holds another ledger or key: name an empty place.")
    # So that no server takes up a copy that lacks its checkpoints.
    new.begin()
    new.write_note(MOVED_TO, f"{_place_of(old)}\n".encode())
    new.replace_lines(old.lines_after(0))
    # By name, since the folder may hold anything else, even a master key that is not wrapped.
    names = {*old.note_names(checkpoints.PREFIX), *new.note_names(checkpoints.PREFIX), WRAPPED_KEY}
    for name in sorted(names):
        if (data := old.read_note(name)) is not None:
            new.write_note(name, data)
        elif name != WRAPPED_KEY:
            new.remove_note(name)
    new.remove_note(MOVED_TO)


def _place_of(ledger: Ledger) -> str:
    return ledger.location if ledger.is_remote else str(Path(ledger.location).parent)
