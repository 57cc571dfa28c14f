"""The audit log, and the events feed."""

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Literal, Self
from uuid import UUID, uuid4

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field

from memory_api.core.clock import microseconds
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.store.caller import Caller
from memory_api.store.tables.base import (
    OnErasure,
    Row,
    RowSecurity,
    Rules,
    bigint,
    column,
    json,
    moment,
    partial_index,
    text,
    texts,
)
from policies.access import Sensitivity

EventType = Literal["erased", "expired", "corrected", "purged", "withdrawn", "redacted"]
# Such an entry names the link or the sign-in, and then its user's space if it has one.
BEGINS_A_SIGN_IN = "action IN ('console.link', 'console.sign_in')"
EXPLAINS_AN_ABSENCE = "action IN ('audit.gap', 'audit.trim')"


class AuditEntry(Row, table=True):
    """An audit entry: ids and counts, written in the transaction of the change or read.

    It gets its place in the chain later, so that a tenant's requests need not wait on each other.
    """

    __tablename__ = "audit_entries"
    __table_args__ = (
        partial_index("audit_entries_unchained", "tenant_id", "at", "id", where="sequence IS NULL"),
        partial_index("audit_entries_chain", "tenant_id", "sequence", where="sequence IS NOT NULL"),
        partial_index("audit_entries_sign_ins", "tenant_id", "at", where=BEGINS_A_SIGN_IN),
        partial_index("audit_entries_absences", "tenant_id", "sequence", where=EXPLAINS_AN_ABSENCE),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    at: datetime = moment(primary_key=True)
    id: UUID = Field(primary_key=True)
    key_id: UUID | None  # None when the service itself acted.
    token_id: UUID | None
    action: str = text()
    record_ids: list[str] = texts()
    counts: dict[str, int] = json()
    mac: bytes = b""
    sequence: int | None = bigint(default=None)
    previous: bytes | None = None  # The link before, so that the entry after a gap can be checked.
    link: bytes | None = None

    @classmethod
    def of(
        cls,
        caller: Caller,
        at: datetime,
        action: str,
        record_ids: Iterable[str],
        counts: dict[str, int],
    ) -> Self:
        entry = cls.new(
            tenant_id=caller.tenant.id,
            at=at,
            id=uuid4(),
            key_id=caller.key_chain[0] if caller.key_chain else None,
            token_id=caller.key_chain[-1] if len(caller.key_chain) > 1 else None,
            action=action,
            record_ids=list(record_ids),
            counts=counts,
        )
        return entry.changed(mac=entry._expected_mac(caller.tenant.keys))

    def is_unedited(self, keys: TenantKeys) -> bool:
        return self.mac == self._expected_mac(keys)

    def is_in_place(self, keys: TenantKeys) -> bool:
        """Whether it was the service that gave the entry this place in the chain."""
        return self.link == self.link_at(keys, self.sequence, self.previous)

    def link_at(self, keys: TenantKeys, sequence: int | None, previous: bytes | None) -> bytes:
        return keys.digest("audit link", sequence, (previous or b"").hex(), self.mac.hex())

    def _expected_mac(self, keys: TenantKeys) -> bytes:
        who = (self.key_id, self.token_id)
        what = (self.action, self.record_ids, self.counts)
        return keys.digest("audit entry", microseconds(self.at), self.id, who, what)


class FeedEvent(Row, table=True):
    """An event in the feed. It outlives its memory and owner, so it keeps their access labels."""

    __tablename__ = "events"
    __table_args__ = (sa.Index("events_order", "tenant_id", "position"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    space: UUID = Field(primary_key=True)
    record_id: int = bigint(primary_key=True)
    type: EventType = text(primary_key=True)
    revision: int = Field(primary_key=True)
    tenant_id: UUID
    at: datetime = moment()
    position: int | None = bigint(default=None)  # Given once it has committed.
    readers: list[str] = texts()  # Hashes of what its memory's row had, which no key can undo.
    purposes: list[str] = texts()  # As its memory's row had them.
    sensitivity: Sensitivity = text()
    prefixes: list[int] = column(ARRAY(sa.BigInteger))  # The known ones that its owner matches.


class FeedHead(Row, table=True):
    """The position of a tenant's feed. Whoever numbers or prunes its events locks this row."""

    __tablename__ = "event_heads"
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    position: int = bigint()  # Every later event gets a higher one.
    pruned_through: int = bigint()


class KnownPrefix(Row, table=True):
    """A keyed hash of an owner prefix that some key was granted."""

    __tablename__ = "known_prefixes"
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    hash: int = bigint(primary_key=True)
