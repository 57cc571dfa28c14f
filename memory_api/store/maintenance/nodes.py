"""Run a scrub's statements on each server that has files: ours, and any Citus workers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.abc import Params

from memory_api.core.errors import SetupError
from memory_api.db.pool import Connection
from memory_api.store.maintenance import citus

_WORKERS = """
    SELECT nodename, nodeport FROM pg_dist_node
    WHERE groupid > 0 AND isactive AND noderole = 'primary' ORDER BY nodename, nodeport
"""
_ON_WORKER = """
    SELECT success, result FROM master_run_on_worker(ARRAY[%s], ARRAY[%s::int], ARRAY[%s], false)
"""
_SHARDS = """
    SELECT shard_name(logicalrelid, shardid)
    FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
    WHERE logicalrelid = %s::regclass AND nodename = %s AND nodeport = %s
"""
# Hosts withhold the right, or remove the function, or have it refuse, as Aurora does.
_REFUSALS = (
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.ObjectNotInPrerequisiteState,
    psycopg.errors.FeatureNotSupported,
    psycopg.errors.UndefinedFunction,
)


class Refused(SetupError):
    """The server does not let this login run the statement."""


class Away(SetupError):
    """A worker cannot be reached."""


@dataclass(frozen=True)
class Node:
    """The server at the other end of the connection."""

    connection: Connection

    def rows(self, question: str, params: Params | None = None) -> list[tuple[Any, ...]]:
        with self._transaction():
            return self.connection.execute(question, params).fetchall()

    def checkpoint(self) -> None:
        """Write out the pages that are only in memory."""
        with self._transaction():
            self.connection.execute("SET LOCAL statement_timeout = 0")
            self.connection.execute("CHECKPOINT")

    def placed(self, finding: str) -> str:
        """The sentence, saying which server it is about if that is not plain."""
        return finding

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self.connection.transaction():
                yield
        except _REFUSALS as error:
            raise Refused(f"Postgres refused a step: {error.diag.message_primary}.") from None


@dataclass(frozen=True)
class Worker(Node):
    """Reached through the coordinator, as the same login."""

    host: str
    port: int

    def rows(self, question: str, params: Params | None = None) -> list[tuple[Any, ...]]:
        # Citus sends only text, and hands back only one value.
        text = psycopg.ClientCursor(self.connection).mogrify(question, params)
        answer = self.run(f"SELECT coalesce(json_agg(answer), '[]') FROM ({text}) AS answer")
        return [tuple(row.values()) for row in json.loads(answer)]

    def checkpoint(self) -> None:
        self.run("CHECKPOINT")

    def placed(self, finding: str) -> str:
        return f"Citus worker {self.host}:{self.port}: {finding}"

    def shards(self, table: str) -> list[str]:
        return [name for (name,) in self.connection.execute(_SHARDS, [table, self.host, self.port])]

    def run(self, command: str) -> str:
        succeeded, result = self._send(command)
        if succeeded:
            return result
        # An error comes back without its code.
        if self._send("SELECT 1")[0]:
            raise Refused(self.placed(f"Postgres refused a step: {result}."))
        raise Away(self.placed("It cannot be reached. Scrub again once it is up."))

    def _send(self, command: str) -> tuple[bool, str]:
        ((succeeded, result),) = self.connection.execute(
            _ON_WORKER, [self.host, self.port, command]
        )
        return succeeded, result


def workers(connection: Connection) -> list[Worker]:
    if not citus.is_distributed(connection):
        return []
    return [Worker(connection, host, port) for host, port in connection.execute(_WORKERS)]


def every(connection: Connection) -> list[Node]:
    return [Node(connection), *workers(connection)]
