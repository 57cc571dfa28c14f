"""Open a home: its database, master key and ledger. The server and every command start here."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from memory_api.core.clock import Clock, system_clock
from memory_api.core.crypto.key_source import master_key_of
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.db import embedded, migrations
from memory_api.db.pool import Database, connect, libpq_url
from memory_api.ops.replay.service import catch_up
from memory_api.ops.upgrade import upgrade
from memory_api.store import deployment
from memory_api.store.ledger import applied
from memory_api.store.ledger.errors import LedgerUnwritable
from memory_api.store.ledger.opening import ledger_of
from memory_api.store.maintenance import citus, roles
from memory_api.store.services import Services
from memory_api.store.tables.deployment import Deployment
from memory_api.store.tenants import Tenants


@contextmanager
def database_url(settings: Settings, *, adopt: bool = False) -> Iterator[str]:
    """The URL of the configured database, or of the embedded one, which runs meanwhile."""
    if settings.database_url:
        yield libpq_url(settings.database_url)
    else:
        with embedded.running(settings.home, adopt=adopt) as url:
            yield url


@contextmanager
def open_services(
    settings: Settings,
    *,
    clock: Clock = system_clock,
    adopt: bool = False,
    restoring: bool = False,
    joining: bool = False,
) -> Iterator[Services]:
    """`joining` is for a server's child: the server replays the ledger, and may be doing so now."""
    master_key, ledger = master_key_of(settings), ledger_of(settings)
    with database_url(settings, adopt=adopt) as url:
        migrations.migrate(url)
        with migrations.setup_transaction(url) as connection:
            citus.stop_sampling(connection)
            role = roles.choose(connection)
            if not restoring and deployment.is_restoring(connection):
                raise SetupError(
                    "A restore of this database has not finished: wait for it or, if it was "
                    "interrupted, run `memsteward restore` again."
                )
            if key := deployment.find_key(connection):
                key.key_in_force(master_key)
                master_key.create_if_missing()  # Moves a home's key to KMS, now that it is proven.
            else:
                master_key.create_if_missing()
                ledger.begin()
                deployment.create(connection, master_key, clock())
            ledger.deployment = deployment.key(connection).deployment_id
        with closing(Database(url, role, settings)) as database:
            tenants = Tenants(master_key)
            services = Services(settings, clock, database, master_key, ledger, tenants, catch_up)
            if not (restoring or joining):
                ledger.verify()
                catch_up(services)
                upgrade(services)
                _tie_if_empty(services)
            yield services


def has_deployment(settings: Settings) -> bool:
    """Whether there has been a first start. Asking does not make one."""
    if not settings.database_url:
        return embedded.data_folder(settings.home).exists()
    with connect(libpq_url(settings.database_url)) as connection:
        return bool(migrations.schema_version(connection) and deployment.find_key(connection))


def _tie_if_empty(services: Services) -> None:
    """A database that has noted no entry would match any ledger."""
    ledger = services.ledger
    if not ledger.last_sequence():
        with (
            suppress(LedgerUnwritable),
            services.database.connection() as connection,
            connection.transaction(),
        ):
            applied.append(connection, ledger, [ledger.beginning(services.clock())])


def load_models(services: Services) -> None:
    """Load every configured model, so that a server needs no network once it has started."""
    check_embedder(services)
    if services.ledger.is_remote:
        catch_up(services)  # Recording the first model makes the database look restored.
    if services.settings.loads_reranker:
        services.reranker.score("", [""])


def check_embedder(services: Services) -> None:
    """Load the model, and refuse one whose vectors cannot be compared with those stored."""
    name, revision = services.embedder.name, services.embedder.revision
    with services.database.connection() as connection:
        stored = deployment.set_model_if_missing(connection, name, revision)
    require_same_model(stored, name, revision)


def require_same_model(stored: Deployment, name: str, revision: str) -> None:
    if (stored.embedding_model, stored.embedding_revision) != (name, revision):
        raise SetupError(
            f"The index was built with {stored.embedding_model} at revision "
            f"{stored.embedding_revision}, not {name} at {revision}: "
            "set that model again, or run `memsteward reindex`."
        )
