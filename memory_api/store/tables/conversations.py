"""What a conversation keeps beside its run: the messages that it knows, and who got a context."""

from typing import ClassVar

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field

from memory_api.store.tables.base import (
    OnErasure,
    RowSecurity,
    Rules,
    SpaceRow,
    bigint,
    column,
    partial_index,
)


class KnownMessage(SpaceRow, table=True):
    """Keyed hashes of a message. They outlast an erasure, so that sending it again does nothing."""

    __tablename__ = "known_messages"
    __table_args__ = (
        sa.Index("known_messages_text", "space", "text_hash"),
        partial_index("known_messages_id", "space", "id_hash", where="id_hash IS NOT NULL"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    conversation: bytes = Field(primary_key=True)
    number: int = bigint(primary_key=True)
    follows: int | None = bigint()  # The turn before it, or 0. None for a system prompt.
    text_hash: bytes  # If it had secrets, only of its outline.
    gaps: list[int] | None = column(ARRAY(sa.Integer), default=None)  # Where they were.
    rest_hash: bytes | None = None  # Of its text outside those.
    detected: int | None = None  # How many of those needed no other message to be found.
    id_hash: bytes | None
    origin_hash: bytes
    run_id: int = bigint()


class ContextAsker(SpaceRow, table=True):
    """A keyed hash of the principal that got a context, and of one owner that it asked about."""

    __tablename__ = "context_askers"
    __table_args__ = (sa.Index("context_askers_asker", "asker", "record_id"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.WITH_RECORD, export=None)

    record_id: int = bigint(primary_key=True)
    asker: int = bigint(primary_key=True)
