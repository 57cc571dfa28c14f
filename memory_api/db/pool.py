"""The connection pool, and the translation of an absent database into a 503."""

import select
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any
from uuid import UUID

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from memory_api.core.errors import SetupError, Unavailable
from memory_api.core.settings import Settings
from memory_api.db import pgvector
from memory_api.db.pipeline import PooledConnection

Connection = psycopg.Connection[tuple[Any, ...]]


# Plain Postgres ignores this. Without it, row security on a Citus worker would show no rows.
PROPAGATE_SETTINGS = "SET LOCAL citus.propagate_set_commands = 'local'"


# The URL may set others. By default, a host that vanishes holds a request for up to two hours.
_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}


class Contended(Unavailable):
    """The request met another that needed the same locks, and changed nothing. Retry."""


def libpq_url(url: str) -> str:
    """Accept SQLAlchemy's spelling of a URL too."""
    scheme, separator, rest = url.partition("://")
    return scheme.partition("+")[0] + separator + rest if separator else url


def connect(url: str) -> Connection:
    """A connection of its own, as the login role, for set-up and maintenance."""
    try:
        return psycopg.connect(url, autocommit=True, prepare_threshold=None, **_options(url))
    except psycopg.ProgrammingError:
        # The parser's message would repeat the URL, password and all.
        raise SetupError("MEMSTEWARD_DATABASE_URL is not a Postgres URL.") from None
    except psycopg.OperationalError as error:
        cause = str(error).splitlines()[0].rpartition("failed: ")[2].rstrip(".")
        raise SetupError(
            f"The database cannot be reached ({cause}): check MEMSTEWARD_DATABASE_URL."
        ) from None


def _options(url: str) -> dict[str, Any]:
    return {**_TIMEOUTS, **conninfo_to_dict(url), "client_encoding": "UTF8"}


def set_locally(connection: Connection, commands: Sequence[str], is_citus: bool) -> None:
    """Run SETs in one trip, but not on Citus, which would send its workers all for each SET."""
    for command in commands if is_citus else ["; ".join(commands)]:
        connection.execute(command, prepare=False)


def has_citus(connection: Connection) -> bool:
    return connection.execute("SELECT to_regclass('pg_dist_node')").fetchone() != (None,)


def _is_hung_up(connection: Connection) -> bool:
    """Needs no round trip: Postgres writes to an idle connection only when it closes it."""
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    return bool(waiting.poll(0))


class Database:
    def __init__(self, url: str, role: str | None, settings: Settings) -> None:
        self.url = url
        self.role = role
        self.is_citus = False  # Known once the first connection is made.
        self._prepares = settings.prepare_statements
        self._drained_at = 0.0
        self._tenant_limits: dict[UUID, threading.Semaphore] = {}
        self._pool: ConnectionPool[PooledConnection] = ConnectionPool(
            url,
            connection_class=PooledConnection,
            kwargs={
                **_options(url),
                "autocommit": True,
                "prepare_threshold": None,
                "application_name": "memsteward",
            },
            min_size=1,
            max_size=settings.pool_size,
            timeout=settings.pool_timeout_seconds,
            # Give up soon, so that the next request starts afresh instead of a long back-off.
            reconnect_timeout=2,
            configure=self._configure,
            open=True,
        )

    @contextmanager
    def connection(self) -> Iterator[PooledConnection]:
        try:
            connection = self._living_connection()
        except psycopg.OperationalError as error:
            raise Unavailable from error
        try:
            yield connection
        except psycopg.errors.DeadlockDetected as error:
            raise Contended from error
        except psycopg.errors.UndefinedTable as error:
            raise Unavailable("The database lacks a table. It may be being restored.") from error
        except psycopg.Error as error:
            # It restarted, or a failover made it a standby, so the idle connections are no better.
            if connection.broken or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                self.reconnect()
            elif not isinstance(error, psycopg.OperationalError):
                raise
            raise Unavailable from error
        finally:
            self._pool.putconn(connection)

    @contextmanager
    def connection_for(self, tenant_id: UUID) -> Iterator[PooledConnection]:
        """A connection within the tenant's four fifths of the pool: all may wait on one lock."""
        share = self._tenant_limits.get(tenant_id) or self._tenant_limits.setdefault(
            tenant_id, threading.Semaphore(self._pool.max_size - self._pool.max_size // 5)
        )
        if not share.acquire(timeout=self._pool.timeout):
            raise Unavailable
        try:
            with self.connection() as connection:
                yield connection
        finally:
            share.release()

    def most_connections(self) -> int:
        """What the server allows to all of its clients together."""
        with self.connection() as connection:
            ((most,),) = connection.execute("SELECT current_setting('max_connections')::int")
        return int(most)

    def reconnect(self) -> None:
        """Also after a restore, since each connection remembers the vector types' old ids."""
        self._drained_at = monotonic()
        self._pool.drain()

    def close(self) -> None:
        self._pool.close()

    def _living_connection(self) -> PooledConnection:
        connection = self._pool.getconn()
        if _is_hung_up(connection):
            self.reconnect()
        # The pool keeps a connection that it was still making when it was drained.
        while connection.begun_at < self._drained_at:
            connection.close()
            self._pool.putconn(connection)
            connection = self._pool.getconn()
        return connection

    def _configure(self, connection: PooledConnection) -> None:
        connection.start(prepares=self._prepares)
        pgvector.register(connection)
        # In another zone, a time late in the year 9999 cannot be read. PgBouncer tracks this.
        connection.execute("SET TIME ZONE 'UTC'")
        self.is_citus = has_citus(connection)
