"""Every declared statement fits the schema, and a misspelt column fails before any query runs."""

import dataclasses
import importlib
import pkgutil
import re
from collections.abc import Mapping

import pytest
import sqlalchemy as sa
from psycopg.sql import Literal

from memory_api import store
from memory_api.db.pool import connect
from memory_api.store.sql import Delete, Query, Select, alias
from memory_api.store.tables.memories import Memory

_PLACEHOLDER = re.compile(r"%%|%\((\w+)\)[sbt]")
# Postgres infers the type of any other parameter from where it stands.
TYPES = {"now": "timestamptz", "tenant": "uuid", "space": "uuid"}


def queries_in(value, name):
    """Each Query in the value, at any depth, with the path to it."""
    if isinstance(value, Query):
        yield name, value
        return
    if isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, tuple | list | set | frozenset):
        parts = enumerate(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    else:
        return
    for key, part in parts:
        yield from queries_in(part, f"{name}[{getattr(key, '__name__', key)}]")


def declared_queries():
    found = {}
    for module in pkgutil.walk_packages(store.__path__, f"{store.__name__}."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if not name.startswith("__"):
                found.update(queries_in(value, f"{module.name}.{name}"))
    return found


def error_of(connection, query):
    """Has Postgres parse the statement and resolve its names, without running it."""

    def value(match):
        name = match[1]
        if name in constants:
            return Literal(constants[name]).as_string(connection)
        return f"NULL::{TYPES[name]}" if name in TYPES else "NULL" if name else "%"

    sql, constants = query.compiled
    sql = _PLACEHOLDER.sub(value, sql)
    return connection.pgconn.prepare(b"", sql.encode()).error_message.decode()


@pytest.fixture
def connection(service):
    with connect(service.services.database.url) as connection:
        yield connection


def test_postgres_accepts_every_declared_statement(connection):
    queries = declared_queries()
    assert {"memory_api.store.sealing._KEYS", "memory_api.store.sealing._SAME_ROW[Run]"} <= set(
        queries
    )
    errors = {name: error for name, q in queries.items() if (error := error_of(connection, q))}
    assert not errors, "\n".join(f"{name}: {error}" for name, error in errors.items())


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT {column} FROM {table} WHERE space = %(space)s AND id = %(id)s",
        "UPDATE {table} SET {column} = %(now)s",
        "WITH gone AS (DELETE FROM {table} WHERE {column} < %(now)s RETURNING id) TABLE gone",
        "DECLARE found CURSOR FOR SELECT {column} FROM {table}",
    ],
)
def test_a_misspelt_column_or_table_fails_that_check(connection, statement):
    def error(column, table):
        return error_of(connection, Query(statement.format(column=column, table=table)))

    assert not error("hidden_at", "memories")
    assert '"hiden_at"' in error("hiden_at", "memories")
    assert '"memorys"' in error("hidden_at", "memorys")


def test_statements_are_found_inside_dicts_tuples_and_dataclasses():
    query = Query(sa.select(1))
    holder = dataclasses.make_dataclass("Holder", ["queries"])((0, [query]))
    assert list(queries_in({Memory: holder}, "X")) == [("X[Memory][queries][1][0]", query)]


@pytest.mark.parametrize(
    ("use", "refusal"),
    [
        (lambda name: Memory.new(**{name: None}), TypeError),
        (lambda name: Memory.new().changed(**{name: None}), TypeError),
        (lambda name: Select(Memory, by=[name]), KeyError),
        (lambda name: Delete(Memory, by=[name]), KeyError),
        (lambda name: getattr(Memory.c, name), AttributeError),
        (lambda name: getattr(alias(Memory, "m"), name), AttributeError),
    ],
    ids=["new", "changed", "Select", "Delete", "c", "alias"],
)
def test_a_misspelt_column_is_refused_before_any_query_runs(use, refusal):
    use("hidden_at")
    with pytest.raises(refusal, match="hiden_at"):
        use("hiden_at")
