"""Policy versions, legal holds and users' requests."""

from datetime import datetime
from typing import ClassVar, Literal
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field

from memory_api.core.ids import Ref
from memory_api.store.tables.base import (
    OnErasure,
    Record,
    Row,
    RowSecurity,
    Rules,
    Sealed,
    SpaceRow,
    bigint,
    column,
    lifecycle_indexes,
    moment,
    partial_index,
    text,
)

RequestType = Literal["correction", "erasure", "export"]
RequestStatus = Literal["open", "completed", "declined"]


class PolicyVersion(Row, table=True):
    """A version of a tenant's policy. The highest is in force, or else the shipped default."""

    __tablename__ = "policy_versions"
    rules: ClassVar[Rules] = Rules(RowSecurity.DIRECTORY, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    kind: str = text(primary_key=True)  # "write" or "retention"
    version: int = bigint(primary_key=True)
    sealed_document: bytes  # Sealed, since rules can name owners.
    created_at: datetime = moment()
    key_id: UUID | None
    # Null until every stored record has been given the deadlines of this version or a later one.
    applied_at: datetime | None = moment(default=None)

    @property
    def place(self) -> str:
        return f"policy/{self.kind}/{self.version}"


class Hold(Row, table=True):
    __tablename__ = "holds"
    __table_args__ = (
        partial_index("holds_in_force", "tenant_id", "held_space", where="released_at IS NULL"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    id: UUID = Field(primary_key=True)
    held_space: UUID
    sealed_details: bytes | None  # The owner's name and the reason, until the release.
    created_at: datetime = moment()
    released_at: datetime | None = moment(default=None)

    @property
    def place(self) -> str:
        return f"hold/{self.id}"


class HeldCopy(Sealed, table=True):
    """The ciphertext of a row that was rewritten or removed under a hold."""

    __tablename__ = "held_copies"
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="held_copy")

    record_id: int = bigint(primary_key=True)
    key_id: int = bigint(primary_key=True)
    original_place: str = text()
    retired_at: datetime = moment()

    @property
    def place(self) -> str:
        return self.original_place


class UserRequest(SpaceRow, table=True):
    """A user's request, in their space. It has no name or text, so it can outlast an erasure."""

    __tablename__ = "requests"
    __table_args__ = (
        sa.Index("requests_listing", "tenant_id", "created_at"),
        sa.Index("requests_id", "tenant_id", "id"),
        partial_index("requests_open", "tenant_id", "due_at", where="status = 'open'"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export="request")

    id: UUID = Field(primary_key=True)
    type: RequestType = text()
    status: RequestStatus = text()
    memory_space: UUID | None
    memory_id: int | None = bigint()
    note_id: int | None = bigint(default=None)
    erasure_ids: list[UUID] = column(ARRAY(sa.Uuid))
    created_at: datetime = moment()
    due_at: datetime = moment()
    closed_at: datetime | None = moment(default=None)

    @property
    def memory(self) -> Ref | None:
        if self.memory_space is None or self.memory_id is None:
            return None
        return Ref(self.memory_space, self.memory_id)


class RequestNote(Record, Sealed, table=True):
    """The text of a request: an open one's `content`, or a declined one's `reason`.

    As a record it is erased with its requester, or with the memory that it names, and it keeps
    the requester's name known for just that long.
    """

    __tablename__ = "request_notes"
    __table_args__ = lifecycle_indexes("request_notes")
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="request_note")

    request_id: UUID
