"""Restore a backup. Until the last step nothing will start on it, and it can be run again."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from memory_api.core.clock import Clock, system_clock
from memory_api.core.crypto.key_source import master_key_of
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.db import migrations
from memory_api.db.job_locks import JobLock, holding
from memory_api.erasure import completion
from memory_api.governance.audit.gaps import acknowledge_restore
from memory_api.ops.backups import orphans, rebuild
from memory_api.ops.backups.archive import Pair, Reader, verified
from memory_api.ops.replay.service import catch_up, replay_old_labels
from memory_api.ops.startup import check_embedder, database_url, open_services
from memory_api.store import deployment
from memory_api.store.caller import Caller
from memory_api.store.ledger import applied, matching
from memory_api.store.ledger.opening import ledger_of
from memory_api.store.maintenance import citus, load
from memory_api.store.services import Services

_APPENDED_AT_ONCE = 1000


@dataclass
class Restored:
    keys_are_older: bool
    tenants: int = 0
    indexed: int = 0
    keyless: Counter[str] = field(default_factory=Counter)  # By type of record.
    keyless_tenants: int = 0
    derived: int = 0  # Left out because they were made from those.
    began_ledger: bool = False
    replayed: int = 0


def restore(
    settings: Settings,
    data: Path,
    keys: Path,
    *,
    clock: Clock = system_clock,
    progress: Callable[[str], None] = lambda _: None,
) -> Restored:
    master_key, ledger = master_key_of(settings), ledger_of(settings)
    if ledger.exists():
        ledger.verify()
    progress("Checking the files")
    with (
        verified(data, keys, master_key) as pair,
        database_url(settings) as url,
        holding(url, JobLock.KEYS, wait=False) as has_lock,
    ):
        if not has_lock:
            raise SetupError("A backup, restore or rotation is using this database: let it end.")
        done = Restored(pair.keys_are_older)
        files = [_to_load(pair, reader, progress) for reader in (pair.data, pair.keys)]
        done.keyless_tenants = load.load(url, files, master_key)
        with open_services(settings, clock=clock, restoring=True) as services:
            _distribute(url, progress)
            done.began_ledger = _complete_ledger(services, pair)
            _finish(services, done, progress)
    return done


def _to_load(pair: Pair, reader: Reader, progress: Callable[[str], None]) -> load.File:
    if reader.header.schema not in migrations.versions():
        raise SetupError(
            f"{reader.path} was written by a newer release of memsteward: upgrade to open it."
        )
    shown = -1

    def reporting(blocks: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal shown
        for block in blocks:
            if (tenths := int(reader.share_read() * 10)) > shown:
                shown = tenths
                progress(f"Loading {reader.path.name}: {tenths * 10}%")
            yield block

    wanted = ("rows",) if pair.keys_are_older else ("rows", "resealed")
    sections = (
        (section, reporting(blocks))
        for section, blocks in reader.sections(pair.secret)
        if section.type in wanted
    )
    return load.File(reader.header.schema, reader.header.created_at, sections)


def _distribute(url: str, progress: Callable[[str], None]) -> None:
    """Before the index is built, which is most of the data and so never meets the coordinator."""
    if citus.has_workers(url):
        progress("Distributing the tables")
        try:
            citus.distribute(url)
        except SetupError as error:
            progress(f"{error} The restore goes on: run `memsteward migrate --citus` after it.")


def _finish(services: Services, done: Restored, progress: Callable[[str], None]) -> None:
    check_embedder(services)
    acknowledge_restore(services)
    were_erased = not done.keys_are_older
    if were_erased:
        with orphans.expecting_rows_without_keys():
            done.replayed = replay_old_labels(services)
    losses = {
        tenant.id: orphans.remove(services, tenant, were_erased=were_erased)
        for tenant in services.all_tenants()
    }
    for tenant in services.all_tenants() if done.keys_are_older else ():
        rebuild.tag_hashes(services, tenant)  # Before the replay, which applies retention rules.
    progress("Replaying the ledger")
    done.replayed += catch_up(services)
    for tenant in services.all_tenants():
        lost = losses[tenant.id]
        orphans.destroy_derived(services, tenant, lost.derived)
        completion.finish_all(services, tenant)
        progress(f"Indexing tenant {tenant.name}")
        done.indexed += rebuild.rebuild(services, tenant, progress)
        with services.transaction(Caller.service(tenant)) as tx:
            tx.audit("backup.restore", keyless=lost.keyless.total(), derived=len(lost.derived))
        done.tenants += 1
        done.keyless += lost.keyless
        done.derived += len(lost.derived)
    with services.database.connection() as connection:
        deployment.set_restoring(connection, False)


def _complete_ledger(services: Services, pair: Pair) -> bool:
    """Add what the key file's copy has and the home's lacks. Returns whether the home had none."""
    ledger = services.ledger
    with services.database.connection() as connection:
        newest = applied.read(connection).newest
    began = ledger.begin_if_missing(services.clock())
    known = {_digest(entry) for entry in ledger.entries()}
    lacking = (_unnumbered(e) for e in pair.ledger_entries() if _digest(e) not in known)
    batch = list(islice(lacking, _APPENDED_AT_ONCE))
    if batch or matching.fault(ledger, newest):
        # Its numbers are not the ones that the backup's applied entries refer to.
        ledger.renew(services.clock(), after=newest.sequence)
    while batch:
        ledger.append(batch)
        batch = list(islice(lacking, _APPENDED_AT_ONCE))
    return began


def _unnumbered(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name != "sequence"}


def _digest(entry: dict[str, Any]) -> bytes:
    return hashlib.sha256(json.dumps(_unnumbered(entry), sort_keys=True).encode()).digest()
