"""Make a data file, a key file, or both from one snapshot."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from uuid import UUID

from memory_api.core.errors import SetupError
from memory_api.core.files import remove_drafts, written_atomically
from memory_api.db import migrations
from memory_api.ops.backups.archive import Header, Reader, Writer
from memory_api.ops.output_files import require_fit_for_output
from memory_api.store import deployment
from memory_api.store.maintenance import snapshot
from memory_api.store.maintenance.snapshot import Lines, Section
from memory_api.store.services import Services
from memory_api.store.tables.base import Backup
from memory_api.store.tables.governance import HeldCopy
from memory_api.store.tables.owners import Owner
from memory_api.store.tables.registry import SEALED_TABLES, TABLES

Progress = Callable[[str], None]

_PROGRESS_SECONDS = 5


def back_up(
    services: Services,
    *,
    data: Path | None = None,
    keys: Path | None = None,
    only_tenant: UUID | None = None,
    progress: Progress = lambda _: None,
) -> None:
    if data and keys and data.resolve() == keys.resolve():
        raise SetupError("The data and the keys need a file each: give two different names.")
    with snapshot.taken(services.database.url, only_tenant) as taken, ExitStack() as files:
        stored = deployment.key(taken.connection)
        secret = stored.unwrap(services.master_key)
        schema = str(migrations.schema_version(taken.connection))
        header = Header("data", stored.deployment_id, schema, services.clock())
        key_header = replace(header, kind="keys", wrapped_secret=stored.copies()[0])
        # The key file is put in place first: new keys suit old data, but not the other way round.
        data_file = data and files.enter_context(_new_file(services, data, header, secret))
        key_file = keys and files.enter_context(_new_file(services, keys, key_header, secret))
        writers = {Backup.DATA: data_file, Backup.KEYS: key_file}
        for table in TABLES:
            if writer := writers.get(table.rules.backup):
                _add(writer, *taken.rows(table), progress)
        if key_file:
            for sealed in SEALED_TABLES:
                if sealed not in (Owner, HeldCopy):
                    _add(key_file, *taken.resealed(sealed), progress)
            key_file.add(Section("ledger"), _ledger_lines(services, only_tenant))


def _add(writer: Writer, section: Section, lines: Lines, progress: Progress) -> None:
    name = section.table if section.type == "rows" else f"{section.table} (resealed)"

    def reporting() -> Lines:
        due = monotonic() + _PROGRESS_SECONDS
        for number, line in enumerate(lines):
            if monotonic() > due:
                progress(f"{name}: {number:,} so far")
                due = monotonic() + _PROGRESS_SECONDS
            yield line

    if rows := writer.add(section, reporting()):
        progress(f"{name}: {rows:,}")


def _ledger_lines(services: Services, only_tenant: UUID | None) -> Iterator[bytes]:
    """A copy of the ledger, so that revocations, holds and held erasures outlast a lost home."""
    for entry in services.ledger.entries():
        if "tenant" in entry and only_tenant in (None, UUID(entry["tenant"])):
            yield json.dumps(entry).encode() + b"\n"


@contextmanager
def _new_file(services: Services, path: Path, header: Header, secret: bytes) -> Iterator[Writer]:
    try:
        _require_replaceable(services, path, header)
        with written_atomically(path.resolve()) as file:
            writer = Writer(file, header, secret)
            yield writer
            writer.finish()
        remove_drafts(path.resolve())
    except OSError as error:
        raise SetupError(f"{path} cannot be written ({error.strerror}).") from None


def _require_replaceable(services: Services, path: Path, header: Header) -> None:
    require_fit_for_output(services.settings, path)
    if not path.exists() or not path.stat().st_size:
        return
    try:
        with path.open("rb") as file:
            there = Reader(path, file).header
    except SetupError:
        raise SetupError(f"{path} is not a backup: check the flags, or move it away.") from None
    if there.kind != header.kind:
        raise SetupError(f"{path} is a backup of {there.kind}: check the flags, or move it away.")
    if there.deployment != header.deployment:
        raise SetupError(
            f"{path} is a backup of another deployment: check MEMSTEWARD_HOME, or move it away."
        )
