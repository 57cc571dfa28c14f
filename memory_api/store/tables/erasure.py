"""Erasures, the work that each has left, and the origins that must not be written again."""

from datetime import datetime
from typing import ClassVar, Literal
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field

from memory_api.store.tables.base import (
    Backup,
    OnErasure,
    Row,
    RowSecurity,
    Rules,
    Sealed,
    SpaceRow,
    bigint,
    column,
    json,
    moment,
    partial_index,
    text,
)
from memory_api.store.tables.owners import OWNER_ID
from retention.cascade import Node, NodeType

ErasureKind = Literal[
    "memory_ids", "owner", "subject", "run_id", "provenance_ref", "mentions", "message", "purge"
]
ErasureStatus = Literal["planned", "in_progress", "held", "completed", "withdrawn"]


class Erasure(Row, table=True):
    __tablename__ = "erasures"
    __table_args__ = (
        partial_index(
            "erasures_unfinished", "tenant_id", "created_at", where="completed_at IS NULL"
        ),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    id: UUID = Field(primary_key=True)
    kind: ErasureKind = text()
    status: ErasureStatus = text()
    requester_hash: bytes
    counts: dict[str, int] = json()
    requester_counts: dict[str, int] = json()  # Only what the requester could read.
    read_by_runs: dict[str, bool] = json()  # By ref only: each run, and if the requester opens it.
    # What was searched and what was out of reach, as counts. Release 0.1.0 kept none.
    report: dict[str, int] | None = json(default=None)
    requester_report: dict[str, int] | None = json(default=None)
    created_at: datetime = moment()
    completed_at: datetime | None = moment(default=None)
    by_model: bool = False  # Asked by a token or an MCP client, which may not touch a user's words.
    withdrawn: dict[str, bool] = json(
        default={}
    )  # Each memory, and if the requester could read it.
    # The owners that it named or took from. Null from release 0.1.0, until its upgrade.
    spaces: list[UUID] | None = column(ARRAY(sa.Uuid), default=None)


class ErasureTarget(SpaceRow, table=True):
    """A record that an erasure has hidden and has yet to destroy."""

    __tablename__ = "erasure_targets"
    __table_args__ = (sa.Index("erasure_targets_erasure", "erasure_id", "space"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.WITH_REVISION, export=None)

    record_id: int = bigint(primary_key=True)
    revision: int = Field(primary_key=True)
    erasure_id: UUID = Field(primary_key=True)
    record_type: NodeType = text()

    @property
    def node(self) -> Node:
        return Node(self.record_type, self.space, self.record_id, self.revision)


class Cutoff(SpaceRow, table=True):
    """An id up to which all of an owner's records are hidden, until they are destroyed."""

    __tablename__ = "cutoffs"
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    erasure_id: UUID = Field(primary_key=True)
    through: int = bigint()
    announced: bool = False  # In the events feed.
    # The keys that name the owner, and lose that name when the records are destroyed.
    key_ids: list[UUID] | None = column(ARRAY(sa.Uuid), default=None)


class ErasedOrigin(SpaceRow, table=True):
    """A keyed hash of where an erased memory came from, so that it cannot be written again."""

    __tablename__ = "erased_origins"
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    origin_hash: bytes = Field(primary_key=True)


class RepeatedOrigin(SpaceRow, table=True):
    """A keyed hash of an origin that is erased with a record: a repeat's, or a run's message's."""

    __tablename__ = "repeated_origins"
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.WITH_RECORD, export=None)

    record_id: int = bigint(primary_key=True)
    revision: int = Field(primary_key=True)
    origin_hash: bytes = Field(primary_key=True)


class Guard(Sealed, table=True):
    """Fingerprints of erased quotes, as payload, by which some runs' late writes are redacted."""

    __tablename__ = "guards"
    __table_args__ = (
        sa.Index("guards_expiring", "tenant_id", "expires_at"),
        partial_index("guards_waiting", "asker", where="asker IS NOT NULL"),
    )
    rules: ClassVar[Rules] = Rules(
        RowSecurity.TENANT, OnErasure.WITH_LAST_RECORD, None, Backup.NONE
    )

    id: int = bigint(primary_key=True)
    record_id: int = bigint(default=OWNER_ID)  # It serves many runs, so its key is the owner's.
    expires_at: datetime = moment()  # The end of the present half of its day.
    is_half_spent: bool = False
    asker: int | None = bigint(default=None)  # Of one that waits for a conversation call.


class RedactionTask(SpaceRow, table=True):
    """A run that an erasure has yet to search, or a record that it has rewritten (`is_done`).

    The latter may have yet to be embedded again, or a hold may still keep its original rows.
    """

    __tablename__ = "redaction_tasks"
    __table_args__ = (sa.Index("redaction_tasks_erasure", "erasure_id", "space", "record_id"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.WITH_RECORD, export=None)

    record_id: int = bigint(primary_key=True)
    erasure_id: UUID = Field(primary_key=True)
    is_reader: bool  # It read an erased memory, and does not merely share an owner with one.
    is_open_to_requester: bool
    is_counted: bool = False
    is_done: bool = False
