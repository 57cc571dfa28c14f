"""Read another program's SQLite file, for an import. It is opened read-only."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_TABLES = "SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"


class SqliteFile:
    """`errors` is the handler for text that is not UTF-8."""

    def __init__(self, file: Path, errors: str) -> None:
        self._database = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)
        self._database.text_factory = lambda text: text.decode("utf-8", errors)
        self._database.execute("PRAGMA trusted_schema = OFF")

    def close(self) -> None:
        self._database.close()

    def names(self) -> list[str]:
        """Of every table and view."""
        return [name for name, _, _ in self._database.execute(_TABLES)]

    def main_tables(self) -> list[str]:
        """Without views, SQLite's own tables, or indexes of text or vectors if there are others."""
        found = self._database.execute(_TABLES).fetchall()
        virtual = [n for n, _, sql in found if (sql or "").upper().startswith("CREATE VIRTUAL")]
        internal = ("sqlite_", *(f"{name}_" for name in virtual))
        tables = [n for n, kind, _ in found if kind == "table" and not n.startswith(internal)]
        return [name for name in tables if name not in virtual] or tables

    def count(self, table: str) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0])

    def rows(self, table: str) -> Iterator[dict[str, Any]]:
        cursor = self._database.execute(f"SELECT * FROM {_quoted(table)}")
        columns = [column[0] for column in cursor.description]
        return (dict(zip(columns, values, strict=True)) for values in cursor)


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
