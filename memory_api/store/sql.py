"""Statements written in SQLAlchemy Core or as tuned SQL, compiled once and run on psycopg.

There is no ORM session: a row object's change tracking costs more than its query.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, Generic, Protocol, Self, TypeAlias, TypeVar, cast

import psycopg
import sqlalchemy as sa
from psycopg.types.json import Jsonb
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.compiler import compiles

from memory_api.core.ids import Ref, by_space
from memory_api.core.paging import PageRequest
from memory_api.store.tables.base import Row
from memory_api.store.tables.deployment import ScrubTask

RowT = TypeVar("RowT", bound=Row)

Cursor: TypeAlias = psycopg.Cursor[tuple[Any, ...]]
Expression = sa.ColumnElement[Any]

# The driver's own dialect would cast every parameter, and refuse a cursor too large for its column.
_DIALECT = postgresql.base.PGDialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]


class Executor(Protocol):
    """A `Transaction`, or a bare connection for what belongs to no tenant."""

    def execute(self, sql: str, params: Mapping[str, Any], /, *, binary: bool) -> Cursor: ...


class _Deleter(Executor, Protocol):
    now: datetime

    def add(self, *rows: Row) -> None: ...


class Columns(Protocol):
    """`Table.c`, or an `alias`."""

    def __getattr__(self, name: str) -> Expression: ...


class param(sa.ColumnElement[Any]):
    """A value that is given when the statement runs."""

    inherit_cache = False

    def __init__(self, name: str) -> None:
        self.name = name


@compiles(param)
def _placeholder(element: param, _compiler: Any, **_: Any) -> str:
    return f"%({element.name})s"


class Query:
    """Any statement. Declare it at module level, where a test checks it against the schema."""

    def __init__(self, statement: sa.ClauseElement | str) -> None:
        self.statement = statement

    @cached_property
    def compiled(self) -> tuple[str, Mapping[str, Any]]:
        """The SQL, and the values that were written into the statement."""
        if isinstance(self.statement, str):
            return self.statement, {}
        done = self.statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
        return done.string, done.params or {}

    def run(self, db: Executor, /, **params: Any) -> Cursor:
        sql, constants = self.compiled
        return db.execute(sql, {**constants, **params}, binary=True)

    def column(self, db: Executor, /, **params: Any) -> list[Any]:
        return [row[0] for row in self.run(db, **params)]

    def value(self, db: Executor, /, **params: Any) -> Any:
        """None if there is no row."""
        row = self.run(db, **params).fetchone()
        return row[0] if row else None


class Select(Query, Generic[RowT]):
    """Whole rows of one table. Each column named in `by` must equal the parameter of its name."""

    statement: sa.Select[Any]

    def __init__(
        self,
        table: type[RowT],
        *conditions: Expression,
        by: Sequence[str] = (),
        order_by: Sequence[Expression] = (),
        limit: int | param | None = None,
        for_update: bool = False,
    ) -> None:
        self.table = table
        rows = sa.select(table.__table__).where(*equal(table, *by), *conditions)
        rows = rows.order_by(*order_by).limit(limit)
        super().__init__(rows.with_for_update() if for_update else rows)

    def where(self, *conditions: Expression) -> Self:
        """For optional filters. The result is compiled anew, so keep it off the hot paths."""
        return self._with(self.statement.where(*conditions))

    def all(self, db: Executor, /, **params: Any) -> list[RowT]:
        return [self.table.from_values(values) for values in self.run(db, **params)]

    def first(self, db: Executor, /, **params: Any) -> RowT | None:
        return next(iter(self._limited.all(db, **params)), None)

    def one(self, db: Executor, /, **params: Any) -> RowT:
        (row,) = self.all(db, **params)
        return row

    def at(self, db: Executor, refs: Iterable[Ref], /, **params: Any) -> list[RowT]:
        """Run once for each space, and so on one shard, with the parameters `space` and `ids`."""
        return [
            row
            for space, group in by_space(refs).items()
            for row in self.all(db, space=space, ids=[ref.id for ref in group], **params)
        ]

    def page(
        self, db: Executor, page: PageRequest, /, *key: str, ascending: bool = False, **params: Any
    ) -> tuple[Sequence[RowT], str | None]:
        """One page in the order of the columns `key`, and the cursor of the next."""
        columns = [self.table.c[name] for name in key]
        rows = self._with(paged(self.statement, page, *columns, ascending=ascending))
        return page.cut(rows.all(db, **params), lambda row: [getattr(row, name) for name in key])

    @cached_property
    def _limited(self) -> Self:
        return self._with(self.statement.limit(1))

    def _with(self, statement: sa.Select[Any]) -> Self:
        other = type(self).__new__(type(self))
        other.table, other.statement = self.table, statement
        return other


class Scan(Select[RowT]):
    """The rows that match `by`, a batch at a time, in the order of the rest of the primary key."""

    def __init__(self, table: type[RowT], by: Sequence[str]) -> None:
        key = [column for column in table.__table__.primary_key if column.name not in by]
        key = key or list(table.__table__.primary_key)
        beyond = sa.tuple_(*key) > sa.tuple_(*(param(column.name) for column in key))
        super().__init__(table, beyond, by=by, order_by=key, limit=param("limit"))
        self._start = Select(table, by=by, order_by=key, limit=param("limit"))

    def after(self, db: Executor, last: RowT | None, /, **params: Any) -> list[RowT]:
        if last is None:
            return self._start.all(db, **params)
        return self.all(db, **params | last.primary_key())


class Delete(Query):
    """Where a table is scrubbed, this also queues the scrub of what the rows leave on disk."""

    def __init__(self, table: type[Row], *conditions: Expression, by: Sequence[str] = ()) -> None:
        self.table = table
        rows = sa.delete(table.__table__).where(*equal(table, *by), *conditions)
        if table.rules.scrubbed:
            gone = rows.returning(table.c.space).cte("gone")
            super().__init__(sa.select(gone.c.space, sa.func.count()).group_by(gone.c.space))
        else:
            super().__init__(rows)

    def apply(self, tx: _Deleter, /, **params: Any) -> int:
        """Returns how many rows went."""
        if not self.table.rules.scrubbed:
            return self.run(tx, **params).rowcount
        counts: dict[Any, int] = dict(self.run(tx, **params).fetchall())
        tx.add(*(ScrubTask.of(self.table, space, tx.now) for space in counts))
        return sum(counts.values())


def equal(table: type[Row], *names: str) -> list[Expression]:
    return [table.c[name] == param(name) for name in names]


def among(column: Expression, name: str) -> Expression:
    """The column equals a member of the list that the parameter `name` holds."""
    return column == sa.any_(sa.cast(param(name), postgresql.ARRAY(column.type)))


def paged(
    rows: sa.Select[Any], page: PageRequest, *key: Expression, ascending: bool = False
) -> sa.Select[Any]:
    """Sorted by `key`, after the cursor, and with one row extra for `PageRequest.cut`."""
    rows = rows.order_by(*(k.asc() if ascending else k.desc() for k in key)).limit(page.limit + 1)
    if page.cursor is None:
        return rows
    position = sa.tuple_(*page.position(*(k.type.python_type for k in key)))
    return rows.where(sa.tuple_(*key) > position if ascending else sa.tuple_(*key) < position)


def alias(table: type[Row], name: str) -> Columns:
    """The table's columns under the name that tuned SQL gives it, for use with `as_sql`."""
    columns = {c.name: sa.literal_column(f"{name}.{c.name}", c.type) for c in table.c}
    return cast(Columns, SimpleNamespace(**columns))


def as_sql(expression: Expression) -> str:
    """A condition as text, to go into tuned SQL. Its constants are written out."""
    return f"({expression.compile(dialect=_DIALECT, compile_kwargs={'literal_binds': True})})"


def column_list(table: type[Row], name: str) -> str:
    """For tuned SQL whose result `Row.from_values` reads."""
    return ", ".join(f'{name}."{column.name}"' for column in table.c)


def id_array(ids: Iterable[int]) -> str:
    """The text of a `bigint[]`, which is much quicker to send than a list."""
    return "{" + ",".join(map(str, ids)) + "}"


def insert(connection: psycopg.Connection[Any], *rows: Row, skip_existing: bool = False) -> None:
    """All the rows are of one table."""
    sql, _ = _insertion(type(rows[0]), skip_existing).compiled
    values = [_adapted(type(row), vars(row)) for row in rows]
    if len(values) == 1:
        connection.execute(sql, values[0])
    else:
        connection.cursor().executemany(sql, values)


def update(connection: psycopg.Connection[Any], row: Row, **changes: Any) -> None:
    sql, _ = _updating(type(row), *changes).compiled
    key = {f"old_{name}": value for name, value in row.primary_key().items()}
    connection.execute(sql, {**_adapted(type(row), changes), **key})


@cache
def _insertion(table: type[Row], skip_existing: bool) -> Query:
    rows = postgresql.insert(table.__table__).inline().values({c: param(c.name) for c in table.c})
    return Query(rows.on_conflict_do_nothing() if skip_existing else rows)


@cache
def _updating(table: type[Row], *names: str) -> Query:
    key = (column == param(f"old_{column.name}") for column in table.__table__.primary_key)
    changes = {table.c[name]: param(name) for name in names}
    return Query(sa.update(table.__table__).where(*key).values(changes))


def _adapted(table: type[Row], values: Mapping[str, Any]) -> Mapping[str, Any]:
    documents = {n: Jsonb(values[n]) for n in _json_columns(table) if values.get(n) is not None}
    return {**values, **documents} if documents else values


@cache
def _json_columns(table: type[Row]) -> list[str]:
    return [column.name for column in table.c if isinstance(column.type, postgresql.JSONB)]
