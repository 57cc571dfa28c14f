"""Memories, their revisions, and cached copies."""

from datetime import datetime
from typing import Any, ClassVar, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field, SQLModel

from memory_api.store.tables.base import (
    OnErasure,
    Record,
    RowSecurity,
    Rules,
    Sealed,
    bigint,
    column,
    lifecycle_indexes,
    moment,
    partial_index,
    text,
    texts,
)
from policies.access import Sensitivity, Source, Trust

Kind = Literal["fact", "preference", "episode", "procedure", "summary"]
Status = Literal["active", "pending"]

# Any other memory can be read by every key that reaches its owner.
LABELLED = "sensitivity <> 'normal' OR readers <> '{}' OR purposes <> '{}'"
# `Description.is_a_persons`, for the row `{0}`.
A_PERSONS = "({0}.source = 'user' OR {0}.trust = 'confirmed')"


class Description(SQLModel):
    """The unencrypted columns of a revision. A memory repeats those of its current one."""

    kind: Kind = text()
    tags_key: int | None = bigint(default=None)  # If it has tags. See `store.tags`.
    # As release 0.1.0 stored them, until `ops.conversion` comes to the row.
    clear_tags: list[str] | None = column(ARRAY(sa.Text), default=None)
    source: Source = text()
    trust: Trust = text()
    readers: list[str] = texts()  # Keyed hashes, as are the purposes. See `store.labels`.
    purposes: list[str] = texts()
    sensitivity: Sensitivity = text()
    key_hash: int | None = bigint()
    namespace_hashes: list[int] = column(ARRAY(sa.BigInteger))
    observed_at: datetime = moment()
    changed_at: datetime = moment()  # When its words last changed.
    waiting_since: datetime | None = moment()  # Set while it is pending.
    asked_expiry: datetime | None = moment()
    inherited_expiry: datetime | None = moment()
    # Set once archiving has removed its chunks. Whatever rebuilds the index leaves it out.
    archived_at: datetime | None = moment(default=None)
    withdrawn_at: datetime | None = moment(default=None)  # See `erasure.withdrawal`.
    withdrawn_with: list[str] | None = column(ARRAY(sa.Text), default=None)

    @property
    def is_a_persons(self) -> bool:
        """Whether a person wrote, approved or confirmed it, so that no side effect may take it."""
        return self.source == "user" or self.trust == "confirmed"

    def description(self) -> dict[str, Any]:
        columns = vars(self)
        return {name: columns[name] for name in _DESCRIBING}


_DESCRIBING = tuple(Description.model_fields)


class Memory(Description, Record, table=True):
    """A memory. `expires_at` is its effective expiry, worked out again at each change."""

    __tablename__ = "memories"
    __table_args__ = (
        *lifecycle_indexes("memories"),
        sa.Index("memories_listing", "tenant_id", "id"),
        partial_index("memories_slot", "space", "key_hash", where="key_hash IS NOT NULL"),
        partial_index("memories_waiting", "tenant_id", "id", where="pending_revision IS NOT NULL"),
        partial_index("memories_pinned", "space", where="pinned"),
        partial_index(
            "memories_superseded", "space", "superseded_by", where="superseded_by IS NOT NULL"
        ),
        partial_index("memories_erasing", "tenant_id", "erase_at", where="erase_at IS NOT NULL"),
        partial_index("memories_labelled", "space", where=LABELLED),
        partial_index(
            "memories_archiving",
            "tenant_id",
            "archive_at",
            where="archive_at IS NOT NULL AND archived_at IS NULL",
        ),
        sa.CheckConstraint("status = 'active' OR pending_revision = revision", "memories_status"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.LABELS, OnErasure.WITH_RECORD, export="memory")

    status: Status = text()
    revision: int  # The current one: active, or else the newest that is pending.
    pending_revision: int | None
    last_revision: int  # Numbers are not used again, not even a rejected one.
    updated_at: datetime = moment()
    used_at: datetime | None = moment(default=None)
    watches_use: bool = False
    review_at: datetime | None = moment(default=None)
    confirmed_at: datetime | None = moment(default=None)
    archive_at: datetime | None = moment(default=None)  # From then on, search passes it over.
    unarchived_at: datetime | None = moment(default=None)
    erase_at: datetime | None = moment(default=None)  # Of one that its user withdrew.
    outcome_score: float | None = None
    # The episode of which this statement is a sentence. That may have gone since.
    part_of: int | None = bigint(default=None)
    pinned: bool = False
    # An id in the same space. Whether the link counts for a caller is for `queries.successors`.
    superseded_by: int | None = bigint(default=None)
    link_is_inferred: bool = False  # From the words, so it lapses when they change.
    restated_at: datetime | None = moment(default=None)  # When it was last said again.

    @property
    def wording(self) -> tuple[int, datetime]:
        """Differs once its words may have changed, by a new revision or by a redaction."""
        return self.revision, self.updated_at

    @property
    def said_at(self) -> datetime:
        return max(self.observed_at, self.restated_at or self.observed_at)

    def is_archived(self, now: datetime) -> bool:
        return self.archive_at is not None and self.archive_at <= now


class Revision(Description, Sealed, table=True):
    """A version of a memory, with a `Payload`. Only one that is not current has its own expiry."""

    __tablename__ = "revisions"
    __table_args__ = (
        sa.ForeignKeyConstraint(
            ["space", "record_id"], ["memories.space", "memories.id"], "revisions_memory"
        ),
        *lifecycle_indexes("revisions"),
        sa.Index("revisions_fingerprint", "space", "fingerprint"),
        partial_index(
            "revisions_withdrawn", "tenant_id", "space", where="withdrawn_at IS NOT NULL"
        ),
        partial_index("revisions_slots", "space", where="slots <> '{}'"),
        partial_index("revisions_ref", "ref_hash", where="ref_hash IS NOT NULL"),
    )
    rules: ClassVar[Rules] = Rules(
        RowSecurity.SPACE,
        OnErasure.WITH_REVISION,
        export="revision",
        rebuilt=("fingerprint", "slots"),
    )
    revision_column: ClassVar[str] = "number"

    record_id: int = bigint(primary_key=True)
    number: int = Field(primary_key=True)
    fingerprint: bytes | None  # A keyed hash of content, so backups leave it out.
    # Keyed hashes too, of what its words speak of, such as a home. See `policies.slots`.
    slots: list[int] | None = column(ARRAY(sa.BigInteger), default=None)
    origin_hash: bytes | None
    ref_hash: bytes | None
    purges_history: bool
    by_person: bool = False  # An admin or a user wrote it, and did not call it a model's.
    created_at: datetime = moment()
    active_from: datetime | None = moment()
    active_until: datetime | None = moment(default=None)
    # The start and end of each period, between those two, for which it was back in review.
    pauses: list[datetime] | None = column(ARRAY(sa.DateTime(timezone=True)), default=None)
    expires_at: datetime | None = moment(default=None)
    hidden_at: datetime | None = moment(default=None)

    @property
    def status(self) -> Status:
        return "pending" if self.waiting_since else "active"

    def paused(self, start: datetime, end: datetime) -> list[datetime]:
        """`pauses` with one more."""
        return sorted([*(self.pauses or ()), start, end])

    @property
    def awaits_a_person(self) -> bool:
        """A person's revision that served and is back in review does not expire as pending."""
        return bool(self.is_a_persons and self.waiting_since and self.active_from)


class CacheEntry(Record, Sealed, table=True):
    """A cached value. The payload holds its `key` and `value`."""

    __tablename__ = "cache_entries"
    __table_args__ = (
        *lifecycle_indexes("cache_entries"),
        sa.Index("cache_entries_key", "space", "key_hash"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="cache_entry")

    key_hash: bytes
    asked_expiry: datetime = moment()
    used_at: datetime | None = moment(default=None)
