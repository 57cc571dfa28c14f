"""Bring a database that is behind the ledger up to it, as after a restore."""

import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from memory_api.core.errors import NotFound, SetupError
from memory_api.erasure import access, completion
from memory_api.erasure.redaction import overwritten
from memory_api.governance.audit.gaps import acknowledge_restore
from memory_api.governance.retention import recompute
from memory_api.governance.sso import providers
from memory_api.ops.replay import kept_records, removals, safeguards
from memory_api.store.caller import Caller, Tenant
from memory_api.store.ledger import applied, matching
from memory_api.store.ledger.base import Expected, Ledger
from memory_api.store.ledger.errors import LedgerAway
from memory_api.store.ledger.lines import FORMAT, Entry
from memory_api.store.maintenance.restore_check import require_whole_schema
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction

log = logging.getLogger(__name__)

_GRANTS_AT_ONCE = 500

Replayer = Callable[[Transaction, Entry], None]

# Each can be repeated, passes over what this database never had, and spares what came later.
# Holds are all in place before anything is destroyed. Policies come last, so that one which has
# since been replaced destroys nothing.
PASSES: tuple[dict[str, Replayer], ...] = (
    {
        "hold": safeguards.hold,
        "release": safeguards.release,
        "revocation": safeguards.revocation,
        "grant": safeguards.grant,
        "provider_retirement": providers.replay_retirement,
    },
    {
        "labels": safeguards.labels,
        "origins": safeguards.origins,
        "erasure": removals.erasure,
        "reinstatement": removals.reinstatement,
        "access": access.replay,
        "purge": removals.purge,
        "redaction": removals.redaction,
        "rewrites": kept_records.replay,
        "overwritten": overwritten.replay,
        "replaced_id": overwritten.replay_external_id,
        "discard": removals.discard,
    },
    {"policy": safeguards.policy},
)


def catch_up(services: Services) -> int:
    """Returns how many entries were replayed. Any number of processes may call it at once."""
    try:
        return _catch_up(services, services.ledger)
    except LedgerAway:
        # Unless it was restored, the database has all that was acknowledged.
        expected = services.ledger.expected()
        with services.database.connection() as connection:
            if applied.progress(connection).is_level_with(services.ledger, expected):
                return 0
        raise


def _catch_up(services: Services, ledger: Ledger) -> int:
    with services.database.connection() as connection:
        require_whole_schema(connection)
        incarnation = applied.progress(connection).incarnation
        # In this order, since an entry is recorded as applied only after it is in the ledger.
        done = applied.read(connection)
    is_another = incarnation != ledger.checked.incarnation
    end = ledger.last_mark()
    matching.require(ledger, done.newest, may_be_restored=is_another)
    last = end.sequence
    if not done.cover(last):
        with services.database.connection() as connection:
            applied.wait_for_writers(connection)
            done = applied.read(connection)
        matching.require(ledger, done.newest, may_be_restored=is_another)
    replayed = 0 if done.cover(last) else _replay(services, done, last)
    if done.settled < last or (last and done.newest.checksum is None):
        with services.database.connection() as connection, connection.transaction():
            # A database that was restored meanwhile lacks what the one before it had.
            is_same = applied.progress(connection).incarnation == incarnation
            if is_same:
                applied.settle(connection, end)
        if not is_same:
            return replayed + _catch_up(services, ledger)
    ledger.checked = Expected(last, incarnation)
    return replayed


def _replay(services: Services, done: applied.Applied, last: int) -> int:
    services.ledger.verify()
    acknowledge_restore(services)
    tenants: dict[str, Tenant | None] = {}
    touched: dict[UUID, Tenant] = {}
    replayed = 0
    for replayers in PASSES:
        grants: defaultdict[UUID, list[Entry]] = defaultdict(list)
        for entry in services.ledger.entries(after=done.settled):
            if entry["sequence"] > last or entry["sequence"] in done.later:
                continue
            _require_known(entry)
            if entry["type"] not in replayers:
                continue
            if entry["tenant"] not in tenants:
                tenants[entry["tenant"]] = _tenant(services, UUID(entry["tenant"]))
            if tenant := tenants[entry["tenant"]]:
                touched[tenant.id] = tenant
                # Grants are many and depend on nothing, so they share transactions.
                is_grant = entry["type"] == "grant"
                batch = grants[tenant.id] if is_grant else []
                batch.append(entry)
                if not is_grant or len(batch) == _GRANTS_AT_ONCE:
                    replayed += _apply(services, tenant, batch, replayers[entry["type"]])
                    batch.clear()
        for tenant_id, batch in grants.items():
            replayed += _apply(services, touched[tenant_id], batch, safeguards.grant)
    for tenant in touched.values():
        completion.finish_all(services, tenant)
        for _ in recompute.resume(services, tenant):
            pass
    if replayed:
        services.database.reconnect()
        log.warning("The database was behind the erasure ledger: replayed %d entries.", replayed)
    return replayed


def replay_old_labels(services: Services) -> int:
    """Release 0.1.0 wrote no entry for inherited labels, so only their source can pass them on.

    A restore calls this while it still has the sources whose keys are gone.
    """
    with services.database.connection() as connection:
        done = applied.read(connection)
    return sum(
        _apply(services, tenant, [entry], safeguards.labels)
        for entry in services.ledger.entries(after=done.settled, of_types=["labels"])
        if "revision" not in entry and (tenant := _tenant(services, UUID(entry["tenant"])))
    )


def _require_known(entry: Entry) -> None:
    known = entry["type"] == "begin" or any(entry["type"] in replayers for replayers in PASSES)
    if entry["format"] > FORMAT or not known:
        raise SetupError(
            "The erasure ledger was written by a newer release of memsteward: upgrade to open it."
        )


def _tenant(services: Services, tenant_id: UUID) -> Tenant | None:
    with suppress(NotFound):
        return services.tenant(tenant_id)
    return None


def _apply(services: Services, tenant: Tenant, entries: list[Entry], replayer: Replayer) -> int:
    """Replay entries of one type. Returns how many no other process had."""
    with services.transaction(Caller.service(tenant)) as tx:
        claimed = [entry for entry in entries if applied.claim(tx, entry["sequence"])]
        if not claimed:
            return 0
        tx.is_replay = True
        for entry in claimed:
            replayer(tx, entry)
        # Later entries hold this erasure's redactions, so it is finished after the last of them.
        completion.postpone(tx)
        tx.audit(f"ledger.replay_{entry['type']}", sequence=entry["sequence"])
    return len(claimed)
