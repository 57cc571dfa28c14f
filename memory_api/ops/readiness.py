"""Tell a load balancer whether this server could take a write."""

from memory_api.core.crypto.master_key import refusing_if_unusable
from memory_api.core.errors import ModelChanged, SetupError, Unavailable
from memory_api.db import migrations
from memory_api.store import deployment
from memory_api.store.ledger import applied, matching
from memory_api.store.ledger.errors import LedgerUnusable, LedgerUnwritable
from memory_api.store.maintenance import probes
from memory_api.store.services import Services


def require_ready(services: Services) -> None:
    """Raises `Unavailable`, with a cause that anyone may read. Changes no row."""
    probes.require_writable(services.database)
    with services.database.connection() as connection:
        if migrations.schema_version(connection) != migrations.newest_version():
            raise Unavailable("The database's schema is of another release than this server.")
        row = deployment.load(connection)
        if row.is_restoring:
            raise Unavailable("The database is being restored.")
        if row.embedding_revision not in (None, services.embedder.revision):
            raise ModelChanged
        with refusing_if_unusable():
            deployment.require_key(connection, services.master_key)
    _require_ledger(services)


def _require_ledger(services: Services) -> None:
    """A bucket is asked only if the database may have been restored, so reads go on without it."""
    ledger, expected = services.ledger, services.ledger.expected()
    with services.database.connection() as connection:
        done = applied.progress(connection)
    try:
        if not ledger.is_remote:
            matching.require(ledger, done.newest)
            ledger.last_mark()
        elif not done.is_level_with(ledger, expected):
            services.catch_up(services)
    except LedgerUnusable as error:
        raise error.refusal() from error
    except SetupError as error:  # A dump is still being loaded.
        raise Unavailable from error
    if not ledger.is_remote:
        try:
            ledger.check()
        except SetupError as error:
            raise LedgerUnwritable from error
