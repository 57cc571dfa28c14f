"""Work through many rows of one space, a bounded batch at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import UUID

from sqlalchemy.dialects import postgresql

from memory_api.store.sql import Query
from memory_api.store.tables.base import SpaceRow, column_names
from memory_api.store.transaction import Transaction

_Row = TypeVar("_Row", bound=SpaceRow)

Position = tuple[int, ...]  # A row's primary key, less its space. Empty before the first row.

_DIALECT = postgresql.dialect()  # type: ignore[no-untyped-call]


class RowSet(Generic[_Row]):
    """The rows `t` of a table that meet a condition. `queries.retention` declares them."""

    def __init__(self, table: type[_Row], condition: str) -> None:
        self.table, self.condition = table, condition
        self._names = [name for name in column_names(table) if name != "sealed"]
        rows = f"FROM {table.__table__.fullname} t WHERE {condition}"
        self._spaces = Query(f"SELECT DISTINCT space {rows} AND tenant_id = %(tenant)s")
        columns = ", ".join(f'"{name}"' for name in self._names)
        key, cursor = ", ".join(_key(table)), ", ".join(f"%({name})s" for name in _key(table))
        self._first, self._next = (
            Query(
                f"SELECT {columns} {rows} AND space = %(space)s AND {beyond} "
                f"ORDER BY {key} LIMIT %(limit)s"
            )
            for beyond in ("true", f"({key}) > ({cursor})")
        )

    def spaces(self, tx: Transaction) -> list[UUID]:
        """Those of the tenant's that have any of the rows."""
        return self._spaces.column(tx)

    def batch(self, tx: Transaction, space: UUID, after: Position, limit: int) -> list[_Row]:
        """In key order, and without their payloads, which can be megabytes each."""
        cursor = dict(zip(_key(self.table), after, strict=False))
        found = (self._next if after else self._first).run(tx, space=space, limit=limit, **cursor)
        return [self.table.new(**dict(zip(self._names, values, strict=True))) for values in found]


def position(row: SpaceRow) -> Position:
    return tuple(getattr(row, name) for name in _key(type(row)))


def update_all(
    tx: Transaction, space: UUID, changes: Iterable[tuple[_Row, Mapping[str, Any]]]
) -> None:
    """Set scalar columns of one table's rows, in one statement for each set of columns."""
    groups = defaultdict(list)
    for row, columns in changes:
        groups[type(row), tuple(columns)].append((*position(row), *columns.values()))
    for (table, changed), rows in groups.items():
        names = (*_key(table), *changed)
        arrays = {f"new_{name}": [row[n] for row in rows] for n, name in enumerate(names)}
        _updating(table, *changed).soon(tx, space=space, changing=[r[0] for r in rows], **arrays)


@cache
def _updating(table: type[SpaceRow], *changed: str) -> Query:
    names = (*_key(table), *changed)
    arrays = ", ".join(f"%(new_{n})s::{table.c[n].type.compile(_DIALECT)}[]" for n in names)
    return Query(
        f"UPDATE {table.__table__.fullname} t "
        f"SET {', '.join(f'{name} = new.{name}' for name in changed)} "
        f"FROM unnest({arrays}) AS new ({', '.join(names)}) "
        f"WHERE t.space = %(space)s AND t.{names[0]} = ANY(%(new_{names[0]})s::bigint[]) "
        f"AND {' AND '.join(f't.{name} = new.{name}' for name in _key(table))}"
    )


def _key(table: type[SpaceRow]) -> list[str]:
    return [column.name for column in table.__table__.primary_key if column.name != "space"]
