"""Wrapped keys, in a schema of their own so that backups can keep them apart from the data."""

from typing import ClassVar
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field

from memory_api.core.crypto.master_key import MasterKey, WrongMasterKey
from memory_api.core.crypto.primitives import SEALED_KEY_BYTES
from memory_api.core.ids import Ref, space_text
from memory_api.store.tables.base import (
    KEYS_SCHEMA,
    Backup,
    OnErasure,
    Row,
    RowSecurity,
    Rules,
    SpaceRow,
    bigint,
    column,
    partial_index,
)


class DeploymentKey(Row, table=True):
    """The deployment's own secret. That it unwraps shows the master key to be the right one.

    While a rotation is unfinished, it is here once under each master key in use, newest first.
    """

    __tablename__ = "deployment_keys"
    __table_args__ = ({"schema": KEYS_SCHEMA},)
    rules: ClassVar[Rules] = Rules(RowSecurity.DEPLOYMENT, OnErasure.KEPT, None, Backup.KEYS)

    deployment_id: UUID = Field(primary_key=True)
    wrapped: bytes

    def copies(self) -> list[bytes]:
        starts = range(0, len(self.wrapped) or 1, SEALED_KEY_BYTES)
        return [self.wrapped[start : start + SEALED_KEY_BYTES] for start in starts]

    def unwrap(self, master_key: MasterKey) -> bytes:
        return master_key.unwrap(self.copies()[0], self.deployment_id.bytes)

    def key_in_force(self, master_key: MasterKey) -> MasterKey:
        """Which of the list wraps new keys. Raises unless the list has every key that is in use."""
        copies = self.copies()
        try:
            openers = [master_key.that_opens(copy, self.deployment_id.bytes) for copy in copies]
        except WrongMasterKey:
            if len(copies) == 1:
                raise
            raise WrongMasterKey(
                f"A rotation is unfinished, and {master_key.name} lacks one of its keys: give the "
                "new key and the old, and run `memsteward master-key rotate` again."
            ) from None
        return openers[0]


class TenantKey(Row, table=True):
    __tablename__ = "tenant_keys"
    __table_args__ = ({"schema": KEYS_SCHEMA},)
    rules: ClassVar[Rules] = Rules(RowSecurity.DIRECTORY, OnErasure.KEPT, None, Backup.KEYS)

    tenant_id: UUID = Field(primary_key=True)
    wrapped: bytes


class RecordKey(SpaceRow, table=True):
    """The key of one sealed row. Partitioned, so that a scrub locks only a part."""

    __tablename__ = "record_keys"
    __table_args__ = (
        partial_index("record_keys_tagged", "space", where="tag_hashes IS NOT NULL"),
        {"schema": KEYS_SCHEMA, "postgresql_partition_by": "HASH (space)"},
    )
    rules: ClassVar[Rules] = Rules(
        RowSecurity.TENANT, OnErasure.WITH_RECORD, None, Backup.KEYS, scrubbed=True
    )

    record_id: int = bigint(primary_key=True)
    id: int = bigint(primary_key=True)
    wrapped: bytes
    is_replacement: bool = False  # Its row had another key before, as older data files show it.
    tag_hashes: list[int] | None = column(ARRAY(sa.BigInteger), default=None)  # See `store.tags`.

    @property
    def place(self) -> bytes:
        return key_place(self.ref, self.id)


def key_place(record: Ref, key_id: int) -> bytes:
    return f"{space_text(record.space)}/{record.id}/{key_id}".encode()
