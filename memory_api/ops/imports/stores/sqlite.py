"""Read the rows of a SQLite table or view. The file is opened read-only."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memory_api.ops.imports.items import MARK_UNDECODABLE, UnreadableFile
from memory_api.ops.imports.stores.rows import Row, Table, chosen

_TABLES = "SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"


@contextmanager
def opened(address: str, table: str | None) -> Iterator[Table]:
    # SQLAlchemy's form has three slashes before a relative path.
    file = Path(address.removeprefix("///")).expanduser()
    if not file.is_file() and not (file := Path(address)).is_file():
        raise UnreadableFile(f"{address} is not a file.")
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.text_factory = lambda text: text.decode("utf-8", MARK_UNDECODABLE)
        database.execute("PRAGMA trusted_schema = OFF")
        name = _chosen(database, table)
        quoted = '"{}"'.format(name.replace('"', '""'))

        def rows() -> Iterator[Row]:
            cursor = database.execute(f"SELECT * FROM {quoted}")
            columns = [column[0] for column in cursor.description]
            return (Row(None, dict(zip(columns, values, strict=True))) for values in cursor)

        (count,) = database.execute(f"SELECT count(*) FROM {quoted}").fetchone()
        yield Table(name, count, rows)


def _chosen(database: sqlite3.Connection, given: str | None) -> str:
    """Views, and SQLite's own tables and indexes of text or vectors, do not count as several."""
    found = database.execute(_TABLES).fetchall()
    for name, _, _ in found:
        if given and name.casefold() == given.casefold():
            return str(name)
    virtual = [name for name, _, sql in found if (sql or "").upper().startswith("CREATE VIRTUAL")]
    internal = ("sqlite_", *(f"{name}_" for name in virtual))
    tables = [name for name, kind, _ in found if kind == "table" and not name.startswith(internal)]
    return chosen([name for name in tables if name not in virtual] or tables, given, "table")
