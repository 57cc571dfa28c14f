"""Statements written in SQLAlchemy Core or as tuned SQL, compiled once and run on psycopg.

There is no ORM session: a row object's change tracking costs more than its query.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, Generic, Protocol, Self, TypeAlias, TypeVar, cast

import psycopg
import sqlalchemy as sa
from psycopg.types.json import Jsonb
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.compiler import compiles

from memory_api.core.ids import Ref, by_space
from memory_api.core.paging import PageRequest
from memory_api.db.pipeline import Pipeline, PooledConnection, Result
from memory_api.store.tables.base import Row, SpaceRow, key_names
from memory_api.store.tables.deployment import ScrubTask

RowT = TypeVar("RowT", bound=Row)
_T = TypeVar("_T")

Later: TypeAlias = Callable[[], _T]
"""The answer of a query that goes with the transaction's next round trip. Call it to read it."""

Cursor: TypeAlias = Result
Expression = sa.ColumnElement[Any]

# The driver's own dialect would cast every parameter, and refuse a cursor too large for its column.
_DIALECT = postgresql.base.PGDialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]


class Queue(Protocol):
    """A `Transaction`."""

    def queue(self, sql: str, params: Mapping[str, Any], /, *, planned_once: bool) -> Result: ...


# A bare connection is for what belongs to no tenant.
Executor: TypeAlias = Queue | psycopg.Connection[Any]


class _Deleter(Queue, Protocol):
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
    """Any statement. Declare it at module level, where a test checks it against the schema.

    Postgres keeps the plan of one that has the parameter `space`. Give `planned_once` for another
    whose best plan does not depend on its values, or set it False for one whose plan does.
    """

    def __init__(
        self, statement: sa.ClauseElement | str, *, planned_once: bool | None = None
    ) -> None:
        self.statement = statement
        self.planned_once = planned_once

    @cached_property
    def compiled(self) -> tuple[str, Mapping[str, Any]]:
        """The SQL, and the values that were written into the statement."""
        if isinstance(self.statement, str):
            return self.statement, {}
        done = self.statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
        return done.string, done.params or {}

    @cached_property
    def _is_planned_once(self) -> bool:
        return "%(space)s" in self.compiled[0] if self.planned_once is None else self.planned_once

    def run(self, db: Executor, /, **params: Any) -> Result:
        result = self.soon(db, **params)
        result.fetchall()
        return result

    def soon(self, db: Executor, /, **params: Any) -> Result:
        """Send it in the transaction's next round trip, or when its result is read."""
        return self._queued(db, params)

    def _queued(self, db: Executor, params: Mapping[str, Any]) -> Result:
        sql, constants = self.compiled
        params = {**constants, **params} if constants else params
        if not isinstance(db, psycopg.Connection):
            return db.queue(sql, params, planned_once=self._is_planned_once)
        if not isinstance(db, PooledConnection):
            return Result.of(db.execute(sql, params, binary=True))
        pipeline = Pipeline(db)
        result = pipeline.queue(sql, params)
        pipeline.send()
        return result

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
        planned_once: bool | None = None,
    ) -> None:
        self.table = table
        rows = sa.select(table.__table__).where(*equal(table, *by), *conditions)
        rows = rows.order_by(*order_by).limit(limit)
        if planned_once is None and set(by).issuperset(key_names(table)):
            planned_once = True
        super().__init__(rows.with_for_update() if for_update else rows, planned_once=planned_once)

    def where(self, *conditions: Expression) -> Self:
        """For optional filters. Conditions that stand at module level are compiled once."""
        return cast(Self, _narrowed(self, *conditions))

    def all(self, db: Executor, /, **params: Any) -> list[RowT]:
        return self.rows(self.soon(db, **params))

    def rows(self, result: Result) -> list[RowT]:
        """Read the result of `soon`."""
        return [self.table.from_values(values) for values in result]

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
        columns = (self.table.c[name] for name in key)
        rows = self.rows(paged(db, self.statement, page, *columns, ascending=ascending, **params))
        return page.cut(rows, lambda row: [getattr(row, name) for name in key])

    @cached_property
    def _limited(self) -> Self:
        return self._with(self.statement.limit(1))

    def _with(self, statement: sa.Select[Any]) -> Self:
        other = type(self).__new__(type(self))
        other.table, other.statement = self.table, statement
        other.planned_once = self.planned_once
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
    db: Executor,
    rows: sa.Select[Any],
    page: PageRequest,
    /,
    *key: Expression,
    ascending: bool = False,
    **params: Any,
) -> Result:
    """Sorted by `key`, after the cursor, and with one row extra for `PageRequest.cut`."""
    after = [] if page.cursor is None else page.position(*(k.type.python_type for k in key))
    params |= {f"page_after_{n}": value for n, value in enumerate(after)}
    return _paging(rows, key, ascending, bool(after)).run(db, page_limit=page.limit + 1, **params)


@lru_cache(maxsize=256)
def _paging(
    rows: sa.Select[Any], key: tuple[Expression, ...], ascending: bool, has_cursor: bool
) -> Query:
    rows = rows.order_by(*(k.asc() if ascending else k.desc() for k in key))
    if has_cursor:
        place, after = (
            sa.tuple_(*key),
            sa.tuple_(*(param(f"page_after_{n}") for n in range(len(key)))),
        )
        rows = rows.where(place > after if ascending else place < after)
    return Query(rows.limit(param("page_limit")))


@lru_cache(maxsize=512)
def _narrowed(rows: Select[RowT], *conditions: Expression) -> Select[RowT]:
    return rows._with(rows.statement.where(*conditions))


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


def insert(db: Executor, *rows: Row, skip_existing: bool = False) -> None:
    """All the rows are of one table. A transaction sends them in its next round trip."""
    query = _insertion(type(rows[0]), skip_existing)
    values = [{**_adapted(type(row), vars(row)), **_changing(row)} for row in rows]
    if isinstance(db, psycopg.Connection) and len(values) > 1:
        db.cursor().executemany(query.compiled[0], values)
    else:
        for columns in values:
            query._queued(db, columns)


def update(db: Executor, row: Row, **changes: Any) -> None:
    key = {f"old_{name}": value for name, value in row.primary_key().items()}
    _updating(type(row), *changes)._queued(
        db, {**_changing(row), **_adapted(type(row), changes), **key}
    )


def _changing(row: Row) -> dict[str, Any]:
    """Tells `store.index.versions` which record a statement is about."""
    if not isinstance(row, SpaceRow):
        return {}
    record_id = vars(row).get(row.record_column)
    return {"space": row.space, **({} if record_id is None else {"changing": [record_id]})}


@cache
def _insertion(table: type[Row], skip_existing: bool) -> Query:
    rows = postgresql.insert(table.__table__).inline().values({c: param(c.name) for c in table.c})
    return Query(rows.on_conflict_do_nothing() if skip_existing else rows, planned_once=True)


@cache
def _updating(table: type[Row], *names: str) -> Query:
    key = (column == param(f"old_{column.name}") for column in table.__table__.primary_key)
    changes = {table.c[name]: param(name) for name in names}
    return Query(sa.update(table.__table__).where(*key).values(changes), planned_once=True)


def _adapted(table: type[Row], values: Mapping[str, Any]) -> Mapping[str, Any]:
    documents = {n: Jsonb(values[n]) for n in _json_columns(table) if values.get(n) is not None}
    return {**values, **documents} if documents else values


@cache
def _json_columns(table: type[Row]) -> list[str]:
    return [column.name for column in table.c if isinstance(column.type, postgresql.JSONB)]
