"""Replace the master key and every tenant's wrapping key, so that no older copy of a key opens.

The new master key is stored before anything is wrapped with it, and the old one stays until
nothing is. So everything opens at every moment, whenever this is interrupted. Meanwhile the
database shows that both are in use, and a server that lacks either refuses to serve.
"""

from collections.abc import Callable
from dataclasses import dataclass

from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import KeptKeys
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.errors import NotFound, SetupError
from memory_api.db import migrations
from memory_api.db.job_locks import JobLock, holding
from memory_api.store import deployment, queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction


@dataclass
class Rotation:
    tenants: int = 0
    record_keys: int = 0
    damaged_keys: int = 0  # They did not open before, and are left as they were.


def rotate(services: Services, progress: Callable[[str], None] = lambda _: None) -> Rotation | None:
    """None if the operator keeps the list of keys, and its first already wraps everything."""
    done, master_key = Rotation(), services.master_key
    with holding(services.database.url, JobLock.KEYS):
        if isinstance(master_key, KeptKeys):
            # Also after an interruption: a dump made since holds keys wrapped by that run's key.
            master_key.add_new_key()
        elif not _has_work(services):
            return None
        _begin(services)
        for tenant in services.all_tenants():
            progress(f"Rewrapping the keys of tenant {tenant.name}")
            try:
                _rotate_tenant(services, tenant, done)
            except NotFound:
                continue  # Deleted meanwhile, with its keys.
            done.tenants += 1
        _end(services)
        if isinstance(master_key, KeptKeys):
            master_key.destroy_earlier_keys()
    return done


def _has_work(services: Services) -> bool:
    given = services.master_key.keys()
    if len(given) == 1:
        raise SetupError(
            f"{services.master_key.name} has only the key in force: make another with `memsteward "
            "master-key new`, give every server the list NEW,OLD, and run this with that list."
        )
    with services.database.connection() as connection:
        stored = deployment.key(connection)
    in_force = stored.key_in_force(services.master_key).keys()[0]
    return len(stored.copies()) > 1 or in_force != given[0]


def _begin(services: Services) -> None:
    with migrations.setup_transaction(services.database.url) as connection:
        deployment.begin_rotation(connection, services.master_key)


def _end(services: Services) -> None:
    with migrations.setup_transaction(services.database.url) as connection:
        deployment.end_rotation(connection)


def _rotate_tenant(services: Services, tenant: Tenant, done: Rotation) -> None:
    with services.transaction(Caller.service(tenant)) as tx:
        tx.lock_tenant()
        keys = TenantKeys(tx.keys.identity, primitives.new_key())
        _rewrap_record_keys(tx, keys.wrapping, done)
        queries.key_rotation.replace_tenant_key(tx, keys.wrapped(services.master_key, tenant.id))
        tx.audit("master_key.rotate")


def _rewrap_record_keys(tx: Transaction, wrapping: bytes, done: Rotation) -> None:
    for batch in queries.key_rotation.record_keys(tx):
        rewrapped = []
        for key in batch:
            try:
                plain = primitives.unseal(tx.keys.wrapping, key.wrapped, key.place)
            except primitives.BrokenSeal:
                done.damaged_keys += 1
            else:
                rewrapped.append(key.changed(wrapped=primitives.seal(wrapping, plain, key.place)))
        queries.key_rotation.replace_record_keys(tx, rewrapped)
        done.record_keys += len(rewrapped)
