"""Find the caller that an API key or a token belongs to."""

import logging
from collections.abc import Callable
from typing import TypeVar

from memory_api.core.errors import SetupError, Unauthenticated, Unavailable
from memory_api.db.pool import Connection
from memory_api.governance.identity.keys import grant_of, hash_secret
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.ledger.errors import LedgerUnusable
from memory_api.store.queries.identity import Found
from memory_api.store.services import Services
from memory_api.store.tables.base import Row

log = logging.getLogger(__name__)

_RowT = TypeVar("_RowT", bound=Row)


def authenticate(services: Services, secret: str) -> Caller:
    """Asks the database every time, so that a revocation holds at once in every process."""
    tenant, found = look_up(
        services, lambda db: queries.identity.find_key(db, hash_secret(secret), services.clock())
    )
    key = found.row
    return Caller(tenant, grant_of(tenant, key), (*key.makers, key.id), key.expires_at)


def look_up(
    services: Services, find: Callable[[Connection], Found[_RowT] | None]
) -> tuple[Tenant, Found[_RowT]]:
    """Find a key, a sign-in or a provider, and load its tenant.

    If the database has been restored under the running server, the ledger is replayed first.
    A server whose ledger is not the database's goes no further.
    """

    def attempt() -> tuple[Tenant, Found[_RowT]]:
        with services.database.connection() as connection:
            if (found := find(connection)) is None:
                raise Unauthenticated
            return services.tenants.load(connection, found.tenant_id, found.tenant_stamp), found

    expected = services.ledger.expected()
    tenant, found = attempt()
    if found.ledger_progress.is_level_with(services.ledger, expected):
        return tenant, found
    try:
        services.catch_up(services)
    except SetupError as error:
        log.error("%s", error)
        raise error.refusal() if isinstance(error, LedgerUnusable) else Unavailable from error
    return attempt()
