"""Send several statements in one write and one round trip, each parsed once on a connection.

psycopg's own pipeline writes to the socket after each statement, and its cursor costs more than
most of these statements do. So this drives libpq's pipeline mode with psycopg's adapters.
"""

import re
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import count
from time import monotonic
from typing import Any, NamedTuple, Self

import psycopg
from psycopg import pq
from psycopg.abc import PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.waiting import Ready, Wait

Values = tuple[Any, ...]

_MOST_KEPT = 200  # Prepared statements take memory in the connection's Postgres process.
_USES_BEFORE_KEPT = 2
_PLACEHOLDER = re.compile(r"%%|%\((\w+)\)([sbt])")
_ROWS = pq.ExecStatus.TUPLES_OK
_FAILED, _END = pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.PIPELINE_SYNC


class _Text(NamedTuple):
    sql: bytes
    names: list[str]
    formats: list[PyFormat]


@lru_cache(maxsize=2048)
def _numbered(sql: str) -> _Text:
    """`%(name)s` becomes `$1`."""
    formats: dict[str, PyFormat] = {}

    def number(found: re.Match[str]) -> str:
        if not found[1]:
            return "%"
        formats.setdefault(found[1], PyFormat(found[2]))
        return f"${list(formats).index(found[1]) + 1}"

    return _Text(_PLACEHOLDER.sub(number, sql).encode(), list(formats), list(formats.values()))


class _Known:
    """What a connection has of one statement."""

    def __init__(self, connection: "PooledConnection") -> None:
        self.uses = 0
        self.adapters = Transformer(connection)
        self.names: dict[tuple[int, ...], bytes] = {}  # By the types of the parameters.
        self.loads_for: bytes | None = None  # The name whose columns the adapters are set to.


class PooledConnection(psycopg.Connection[Values]):
    """Keeps its own prepared statements, since psycopg drops all of its at each rollback."""

    begun_at: float

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Self:
        begun_at = monotonic()
        connection = super().connect(*args, **kwargs)
        connection.begun_at = begun_at
        return connection

    def start(self, *, prepares: bool) -> None:
        self.prepares = prepares
        self.to_close: list[bytes] = []
        self.numbers = count()
        self._known: OrderedDict[str, _Known] = OrderedDict()

    def will_prepare(self, sql: str) -> bool:
        known = self._known.get(sql)
        return self.prepares and known is not None and known.uses >= _USES_BEFORE_KEPT

    def known(self, sql: str) -> _Known:
        if sql in self._known:
            self._known.move_to_end(sql)
        else:
            self._known[sql] = _Known(self)
            if len(self._known) > _MOST_KEPT:
                _forget(self, self._known.popitem(last=False)[1])
        return self._known[sql]

    def forget_statements(self) -> None:
        while self._known:
            _forget(self, self._known.popitem()[1])


def _forget(connection: PooledConnection, known: _Known) -> None:
    connection.to_close.extend(known.names.values())
    known.names.clear()
    known.uses = -(2**31)  # If it is still in a queue, it must not be prepared again.


class Result:
    """A statement's rows. Reading them sends it, with all that was queued, if it has not gone."""

    __slots__ = ("_count", "_pipeline", "_rows")

    def __init__(self, pipeline: "Pipeline | None") -> None:
        self._pipeline = pipeline
        self._rows: list[Values] | None = None
        self._count = 0

    @classmethod
    def of(cls, cursor: psycopg.Cursor[Values]) -> Self:
        result = cls(None)
        result.fill([] if cursor.description is None else cursor.fetchall(), cursor.rowcount)
        return result

    def fill(self, rows: list[Values], rowcount: int) -> None:
        self._rows, self._count, self._pipeline = rows, rowcount, None

    def fetchall(self) -> list[Values]:
        if self._pipeline:
            self._pipeline.send()
        if self._rows is None:
            raise RuntimeError("The statement's transaction failed before it had a result")
        return self._rows

    def fetchone(self) -> Values | None:
        """The first row, each time."""
        return next(iter(self), None)

    @property
    def rowcount(self) -> int:
        self.fetchall()
        return self._count

    def __iter__(self) -> Iterator[Values]:
        return iter(self.fetchall())


class _Queued(NamedTuple):
    sql: bytes
    known: _Known
    is_kept: bool
    values: Any
    types: tuple[int, ...]
    formats: Any
    result: Result


class Pipeline:
    """Statements run in the order in which they were queued. After one fails, the rest do not."""

    def __init__(self, connection: PooledConnection) -> None:
        self._connection = connection
        self._queue: list[_Queued] = []

    def queue(self, sql: str, params: Mapping[str, Any] = {}, *, keep: bool = True) -> Result:
        """`keep=False` is for a statement with its values written in."""
        connection, result = self._connection, Result(self)
        text = _numbered(sql) if keep else _Text(sql.encode(), [], [])
        is_kept = keep and connection.will_prepare(sql)
        known = connection.known(sql) if keep else _Known(connection)
        known.uses += 1
        adapters = known.adapters
        values = adapters.dump_sequence([params[name] for name in text.names], text.formats)
        types, formats = adapters.types or (), adapters.formats
        self._queue.append(_Queued(text.sql, known, is_kept, values, types, formats, result))
        return result

    def discard(self) -> None:
        self._queue = []

    def send(self) -> None:
        queue, self._queue = self._queue, []
        if not queue:
            return
        connection = self._connection
        try:
            places = self._write(queue)
            replies = connection.wait(_exchange(connection.pgconn))
        except BaseException:
            connection.pgconn.finish()  # Nobody can tell which replies are still to come.
            raise
        if failure := next((reply for reply in replies if reply.status == _FAILED), None):
            # Some were not prepared after all, and a changed schema may be what failed.
            connection.forget_statements()
            raise error_from_result(failure)
        for queued, (place, name) in zip(queue, places, strict=True):
            reply = replies[place]
            rows = _rows(queued.known, name, reply) if reply.status == _ROWS else []
            queued.result.fill(rows, reply.command_tuples or len(rows))

    def _write(self, queue: list[_Queued]) -> list[tuple[int, bytes | None]]:
        """For each statement, the place of its reply and the name under which it is prepared."""
        connection, pgconn = self._connection, self._connection.pgconn
        pgconn.enter_pipeline_mode()
        sent, places = len(connection.to_close), []
        while connection.to_close:
            pgconn.send_close_prepared(connection.to_close.pop())
        for sql, known, is_kept, values, types, formats, _ in queue:
            name = known.names.get(types)
            if name is None and is_kept and known.uses > 0:
                name = known.names[types] = b"memsteward_%d" % next(connection.numbers)
                pgconn.send_prepare(name, sql, types)
                sent += 1
            if name is None:
                pgconn.send_query_params(sql, values, types, formats, pq.Format.BINARY)
            else:
                pgconn.send_query_prepared(name, values, formats, pq.Format.BINARY)
            places.append((sent, name))
            sent += 1
        pgconn.pipeline_sync()
        return places


def _exchange(pgconn: pq.abc.PGconn) -> PQGen[list[pq.abc.PGresult]]:
    while pgconn.flush():
        # Postgres stops reading when its replies fill the socket.
        if (yield Wait.RW) & Ready.R:
            pgconn.consume_input()
    replies: list[pq.abc.PGresult] = []
    while True:
        while pgconn.is_busy():
            if (yield Wait.R):
                pgconn.consume_input()
        reply = pgconn.get_result()
        if pgconn.status == pq.ConnStatus.BAD:
            raise psycopg.OperationalError("The connection was lost")
        if reply is None:
            continue
        if reply.status == _END:
            pgconn.exit_pipeline_mode()
            return replies
        replies.append(reply)


def _rows(known: _Known, name: bytes | None, reply: pq.abc.PGresult) -> list[Values]:
    if not reply.ntuples:
        return []
    adapters = known.adapters
    adapters.set_pgresult(reply, set_loaders=name is None or name != known.loads_for)
    known.loads_for = name
    try:
        return adapters.load_rows(0, reply.ntuples, tuple)
    finally:
        adapters.set_pgresult(None, set_loaders=False)
