"""The base classes of all tables, and the `Rules` that each table declares.

    Row             Any table.
      SpaceRow      Its rows belong to one owner (a space), and are sharded with that owner.
        Record      Each row has an id, expires, and is erased whole: a memory, a run.
        Sealed      Each row has an encrypted payload. A table may be both.

Row security, erasure, export, backups and the scrub go through every table in `registry` and do
what its `Rules` say. For example, a run's steps declare

    Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="run_step")

so a request sees them only for the owners that it was authorized for, they are deleted with their
run, an export has them as `run_step` lines, and (by default) they go in a backup's data file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import cache
from typing import Any, ClassVar, Self, cast
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlmodel import Field, SQLModel

from memory_api.core.ids import Ref, space_text

KEYS_SCHEMA = "memsteward_keys"


class RowSecurity(Enum):
    """Which rows Postgres lets a request see. `maintenance.row_security` has the policies."""

    DEPLOYMENT = auto()  # All: the table has no tenant's data, and no policy.
    DIRECTORY = auto()  # All until the tenant is known, as for a key's look-up; then its own.
    TENANT = auto()  # The tenant's.
    SPACE = auto()  # Those of the owners that the request was authorized for.
    LABELS = auto()  # Of those, the ones whose readers, purposes and sensitivity allow it.


class OnErasure(Enum):
    """When an erasure or an expiry deletes the table's rows."""

    WITH_RECORD = auto()  # Deleted with the record that `record_column` names.
    WITH_REVISION = auto()  # The same, and with the revision that `revision_column` names.
    WITH_LAST_RECORD = auto()  # Deleted when its space is empty.
    KEPT = auto()  # Holds no one's words: ids, keyed hashes, counts or settings.


class Backup(Enum):
    """Which of a backup's two files holds the table."""

    DATA = auto()
    KEYS = auto()  # Kept apart: with a newer key file, erased rows in old data files do not open.
    NONE = auto()  # Short-lived, or rebuilt by a restore.


@dataclass(frozen=True)
class Rules:
    """How a table is protected, erased, exported and backed up."""

    row_security: RowSecurity
    erasure: OnErasure
    export: str | None  # The `type` of its lines in an owner's export, if it has any.
    backup: Backup = Backup.DATA
    # Nullable columns, such as hashes of content, that a backup leaves out and a restore rebuilds.
    rebuilt: tuple[str, ...] = ()
    scrubbed: bool = False  # Deleted rows are removed from the disk too. See `ops.scrub`.


class _TableColumns:
    def __get__(self, _: object, table: type["Row"]) -> Any:
        return table.__table__.c if hasattr(table, "__table__") else self


class Row(SQLModel):
    """An immutable row: build it with `new`, and store it with `tx.add` or `tx.update`.

    `Table.c.name` is a column, for queries. A name that is no column raises at once.
    """

    rules: ClassVar[Rules]
    __table__: ClassVar[sa.Table]
    c: ClassVar["sa.ColumnCollection[str, sa.Column[Any]]"] = cast(Any, _TableColumns())

    @classmethod
    def new(cls, **columns: Any) -> Self:
        return cls._merged(_defaults(cls), columns)

    @classmethod
    def from_values(cls, values: Sequence[Any]) -> Self:
        """From a result's row that has every column, in the table's order."""
        return cls._whole(dict(zip(column_names(cls), values, strict=True)))

    @classmethod
    def _whole(cls, columns: dict[str, Any]) -> Self:
        # Skips validation and the ORM's change tracking, which cost a hundred times more.
        row: Self = object.__new__(cls)
        object.__setattr__(row, "__dict__", columns)
        return row

    @classmethod
    def _merged(cls, before: dict[str, Any], columns: dict[str, Any]) -> Self:
        if not (known := _column_set(cls)).issuperset(columns):
            raise TypeError(f"{cls.__name__}: no such columns as {sorted(columns.keys() - known)}")
        return cls._whole(before | columns)

    def changed(self, **columns: Any) -> Self:
        return self._merged(vars(self), columns)

    def primary_key(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in key_names(type(self))}


@cache
def column_names(table: type[Row]) -> tuple[str, ...]:
    return tuple(column.name for column in table.c)


@cache
def _column_set(table: type[Row]) -> frozenset[str]:
    return frozenset(column_names(table))


@cache
def key_names(table: type[Row]) -> tuple[str, ...]:
    return tuple(column.name for column in table.__table__.primary_key)


@cache
def _defaults(table: type[Row]) -> dict[str, Any]:
    return {name: f.get_default() for name, f in table.model_fields.items() if not f.is_required()}


def column(sql_type: Any, **options: Any) -> Any:
    return Field(sa_type=sql_type, **options)


def bigint(**options: Any) -> Any:
    return column(sa.BigInteger, sa_column_kwargs={"autoincrement": False}, **options)


def text(**options: Any) -> Any:
    return column(sa.Text, **options)


def texts() -> Any:
    return column(ARRAY(sa.Text))


def moment(**options: Any) -> Any:
    return column(sa.DateTime(timezone=True), **options)


def json(**options: Any) -> Any:
    return column(JSONB, **options)


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, postgresql_where=sa.text(where))


class SpaceRow(Row):
    """A row that belongs to one owner. Its primary key starts with the space."""

    # The columns that name the record, and the revision, that the row is part of.
    record_column: ClassVar[str] = "record_id"
    revision_column: ClassVar[str] = "revision"

    space: UUID = Field(primary_key=True)
    tenant_id: UUID

    @property
    def ref(self) -> Ref:
        """The record that this row is, or is part of."""
        return Ref(self.space, getattr(self, self.record_column))


class Record(SpaceRow):
    """A row that expires and is erased as a whole, such as a memory or a run."""

    record_column: ClassVar[str] = "id"

    id: int = bigint(primary_key=True)
    created_at: datetime = moment()
    expires_at: datetime | None = moment(default=None)
    hidden_at: datetime | None = moment(default=None)


def lifecycle_indexes(table: str) -> tuple[sa.Index, ...]:
    """For finding what has expired, and what is hidden but not yet destroyed."""
    return (
        partial_index(
            f"{table}_expiring",
            "tenant_id",
            "expires_at",
            where="expires_at IS NOT NULL AND hidden_at IS NULL",
        ),
        partial_index(f"{table}_hidden", "tenant_id", "space", where="hidden_at IS NOT NULL"),
    )


class Sealed(SpaceRow):
    """A row with a JSON payload, encrypted under a key of its own. See `store.sealing`."""

    # Not a column: a statement may read it along with the row, to save a round trip.
    wrapped_key: ClassVar[bytes | None] = None

    key_id: int = bigint(default=0)
    sealed: bytes = b""

    def with_key(self, wrapped_key: bytes | None) -> Self:
        return self._whole({**vars(self), "wrapped_key": wrapped_key})

    @property
    def place(self) -> str:
        """The ciphertext's associated data, so that it decrypts in no other row."""
        columns, (_, *names) = vars(self), key_names(type(self))
        rest = [str(columns[name]) for name in names]
        return "/".join([self.__table__.name, space_text(self.space), *rest])
