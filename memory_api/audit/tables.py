from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Self
from uuid import UUID, uuid4

from sqlmodel import Field

from memory_api.database.columns import OnErasure, Row, Rules, Wall, json, moment, text, texts
from memory_api.identity.caller import Caller


class AuditEntry(Row, table=True):
    """Written in the transaction of the change or read that it tells of. Ids and counts only."""

    __tablename__ = "audit_entries"
    rules: ClassVar[Rules] = Rules(Wall.TENANT, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    at: datetime = moment(primary_key=True)
    id: UUID = Field(primary_key=True)
    key_id: UUID | None  # None when the service itself acted.
    token_id: UUID | None
    action: str = text()
    record_ids: list[str] = texts()
    counts: dict[str, int] = json()

    @classmethod
    def of(
        cls,
        caller: Caller,
        at: datetime,
        action: str,
        record_ids: Iterable[str],
        counts: dict[str, int],
    ) -> Self:
        return cls.new(
            tenant_id=caller.tenant.id,
            at=at,
            id=uuid4(),
            key_id=caller.key_chain[0] if caller.key_chain else None,
            token_id=caller.key_chain[-1] if caller.grant.is_token else None,
            action=action,
            record_ids=list(record_ids),
            counts=counts,
        )
