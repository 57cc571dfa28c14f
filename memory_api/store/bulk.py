"""Insert many rows of one table in one statement, with an array for each column that varies.

Row security refuses COPY. This is not for Citus, which would turn it into a COPY.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects import postgresql

from memory_api.store.sql import Query, Queue, insert
from memory_api.store.tables.base import Row, SpaceRow, column_names

FEWEST = 16  # Fewer go one by one, with a plan that Postgres has kept.
_MOST = 1000

_DIALECT = postgresql.dialect()  # type: ignore[no-untyped-call]


def insert_all(tx: Queue, rows: Sequence[Row], *, skip_existing: bool = False) -> None:
    table = type(rows[0])
    if len(rows) < FEWEST or not issubclass(table, SpaceRow) or _columns_of(table, sa.JSON):
        insert(tx, *rows, skip_existing=skip_existing)
        return
    names = column_names(table)
    values_of = itemgetter(*names)
    for group in _alike(table, rows):
        if len(group) < FEWEST:
            insert(tx, *group, skip_existing=skip_existing)
            continue
        columns = dict(zip(names, zip(*map(values_of, map(vars, group)), strict=True), strict=True))
        varying = {name: list(values) for name, values in columns.items() if _vary(values)}
        ids = columns.get(table.record_column)
        changing = {"changing": ids} if ids else {}  # For `store.index.versions`.
        query = _insertion(table, skip_existing, *varying)
        query.soon(tx, **vars(group[0]) | varying | changing)


def _alike(table: type[Row], rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Groups of one space with equal array columns, since `unnest` would flatten those."""
    arrays = _columns_of(table, sa.ARRAY)
    groups = defaultdict(list)
    for row in rows:
        columns = vars(row)
        groups[columns["space"], repr([columns[name] for name in arrays])].append(row)
    for group in groups.values():
        yield from (group[start : start + _MOST] for start in range(0, len(group), _MOST))


def _vary(values: tuple[Any, ...]) -> bool:
    return bool(values[0] != values[-1] or values.count(values[0]) < len(values))


@cache
def _columns_of(table: type[Row], kind: type[Any]) -> list[str]:
    return [column.name for column in table.c if isinstance(column.type, kind)]


@lru_cache(maxsize=256)
def _insertion(table: type[Row], skip_existing: bool, *varying: str) -> Query:
    values = (_value(column, varies=column.name in varying) for column in table.c)
    names = ", ".join(f'"{column.name}"' for column in table.c)
    rows = f"INSERT INTO {table.__table__.fullname} ({names}) SELECT {', '.join(values)}"
    return Query(f"{rows} ON CONFLICT DO NOTHING" if skip_existing else rows)


def _value(column: sa.ColumnElement[Any], *, varies: bool) -> str:
    # A vector is sent with its type, which the role may be unable to name.
    is_typed = isinstance(column.type, HALFVEC)
    cast = "" if is_typed else f"::{column.type.compile(_DIALECT)}{'[]' * varies}"
    return f"unnest(%({column.name})b{cast})" if varies else f"%({column.name})s{cast}"
