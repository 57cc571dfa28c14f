"""Read all that a space holds, hidden or not, for the drill to search."""

from typing import Any, TypeVar
from uuid import UUID

from memory_api.store.sql import Select
from memory_api.store.tables.base import SpaceRow
from memory_api.store.tables.index import Chunk
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.registry import SEALED_TABLES
from memory_api.store.transaction import Transaction

_Row = TypeVar("_Row", bound=SpaceRow)

_TABLES: list[type[SpaceRow]] = [*SEALED_TABLES, Chunk, RecordKey]
_IN_SPACE: dict[type[SpaceRow], Select[Any]] = {t: Select(t, by=["space"]) for t in _TABLES}


def rows(tx: Transaction, table: type[_Row], space: UUID) -> list[_Row]:
    return _IN_SPACE[table].all(tx, space=space)
