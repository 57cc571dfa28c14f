"""Read a Qdrant or Chroma collection, a Pinecone index or a SQLite table as a stream of items."""

import re
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from uuid import UUID

from memory_api.core.errors import SetupError
from memory_api.ops.imports import fields, memories
from memory_api.ops.imports.dates import Dates
from memory_api.ops.imports.items import (
    Broken,
    BrokenRecord,
    DateOrder,
    Entry,
    ImportOptions,
    Item,
    Place,
    UnreadableFile,
    origin,
)
from memory_api.ops.imports.stores import layouts
from memory_api.ops.imports.stores.rows import Row, Table

_ADDRESS = re.compile(r"(qdrant|chroma|pinecone|sqlite):(.*)", re.DOTALL)
_SQLITE_FILE = b"SQLite format 3\0"


def named_by(source: str) -> tuple[str, str] | None:
    """The store and its address, unless the source is a file of another kind or a folder."""
    if named := _ADDRESS.fullmatch(source):
        return named[1], named[2]
    try:
        if Path(source).is_file():
            with Path(source).open("rb") as file:
                return ("sqlite", source) if file.read(16) == _SQLITE_FILE else None
    except OSError:
        pass  # The reader of files says why.
    return None


def read_items(store: str, address: str, options: ImportOptions) -> Iterator[Entry]:
    """An entry for each record. Vectors are left behind, since each text is embedded afresh."""
    if not address:
        raise UnreadableFile(f"Say where the store is, as in {store}:ADDRESS.")
    report = options.progress or (lambda read, total: None)
    with _opened(store, address, options.table) as table:

        def proven_orders() -> set[DateOrder]:
            dates = Dates(order=None)
            deque(_entries(store, table, options, dates), maxlen=0)
            return dates.proven

        dates = Dates(options.date_order, proven_orders)
        for number, entry in enumerate(_entries(store, table, options, dates), start=1):
            yield entry
            report(number, max(number, table.count))


@contextmanager
def _opened(store: str, address: str, table: str | None) -> Iterator[Table]:
    try:
        reader = import_module(f"{__package__}.{store}")
    except ImportError:
        raise SetupError(
            f"Importing from {store} needs an extra: run `pip install 'memsteward[{store}]'`."
        ) from None
    try:
        with reader.opened(address, table) as opened:
            yield opened
    except SetupError:
        raise
    except Exception as error:  # The clients share no base class, and may quote records or keys.
        raise UnreadableFile(
            f"The {store} store could not be read ({_kind_of(error)}). Check its address and key,"
            " and run the same command again: what was imported is kept."
        ) from None


def _kind_of(error: Exception) -> str:
    if isinstance(error, sqlite3.Error):
        return str(error)
    status = getattr(error, "status_code", None)
    cause = getattr(error, "source", None) or error.__context__ or error
    return f"HTTP {status}" if status else type(cause).__name__


def _entries(store: str, table: Table, options: ImportOptions, dates: Dates) -> Iterator[Entry]:
    for number, row in enumerate(table.rows(), start=1):
        place = Place(position=(f"record {number}",))
        try:
            yield _entry(store, table.name, row, place, options, dates)
        except BrokenRecord as error:
            yield Broken(str(error), place)
        except RecursionError:
            yield Broken("values are nested too deeply", place)


def _entry(
    store: str, table: str, row: Row, place: Place, options: ImportOptions, dates: Dates
) -> Entry:
    text, record = layouts.text_and_fields(row, options.text_field)
    if row.namespace:
        record = fields.merged({"namespace": row.namespace}, record)
    id_ = row.id or fields.as_text(fields.look_up(row.fields, "id") or "", "id")
    if id_ and not _is_unique(id_):
        # A name such as "doc-1" is also in other collections, and a number may be used again.
        id_ = id_ if id_.isdigit() else origin(store, *filter(None, (table, row.namespace, id_)))
    entry = memories.read_payload(text, record, place, dates, id_)
    if not isinstance(entry, Item):
        return entry
    entry = memories.with_ref(entry, origin(store, table))
    if options.owner_field:
        known = {**row.fields, **record}
        return replace(entry, owner=fields.owner_in(known, options.owner_field))
    return entry


def _is_unique(id_: str) -> bool:
    try:
        UUID(id_)
    except ValueError:
        return False
    return True
