"""Read the rows of a SQLite table or view."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memory_api.ops.imports.items import MARK_UNDECODABLE, UnreadableFile
from memory_api.ops.imports.stores.rows import Row, Table, chosen
from memory_api.store.foreign_sqlite import SqliteFile


@contextmanager
def opened(address: str, table: str | None) -> Iterator[Table]:
    # SQLAlchemy's form has three slashes before a relative path.
    file = Path(address.removeprefix("///")).expanduser()
    if not file.is_file() and not (file := Path(address)).is_file():
        raise UnreadableFile(f"{address} is not a file.")
    with closing(SqliteFile(file, MARK_UNDECODABLE)) as database:
        named = (name for name in database.names() if table and name.lower() == table.lower())
        name = next(named, None) or chosen(database.main_tables(), table, "table")
        yield Table(name, database.count(name), lambda: (Row(None, r) for r in database.rows(name)))
