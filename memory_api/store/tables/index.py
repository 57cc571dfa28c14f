"""The search index: chunks, their version, and the queue of a reindex."""

from typing import Any, ClassVar
from uuid import UUID

import sqlalchemy as sa
from pgvector.sqlalchemy import HALFVEC
from sqlmodel import Field

from memory_api.store.tables.base import (
    Backup,
    OnErasure,
    RowSecurity,
    Rules,
    SpaceRow,
    bigint,
    column,
)


class Chunk(SpaceRow, table=True):
    """The search index, which can be rebuilt from the revisions.

    Its vectors are turned by `store.index.vector_map`. It is partitioned, so that a scrub locks
    only a part.
    """

    __tablename__ = "chunks"
    __table_args__ = ({"postgresql_partition_by": "HASH (space)"},)
    rules: ClassVar[Rules] = Rules(
        RowSecurity.SPACE, OnErasure.WITH_REVISION, None, Backup.NONE, scrubbed=True
    )

    record_id: int = bigint(primary_key=True)
    revision: int = Field(primary_key=True)
    number: int = Field(primary_key=True)
    # Read only `tenant.generation`: during a reindex another, of another model, lies beside it.
    generation: int = Field(primary_key=True)
    words: int
    episode: int = bigint()  # A keyed hash, or 0 for none.
    speaker: bytes
    terms: bytes
    vector: Any = column(HALFVEC(), nullable=False)
    salt: int | None = bigint()  # Null for an unmapped one, until `ops.conversion` comes to it.


class IndexVersion(SpaceRow, table=True):
    """Tells a process whether its copy of a space's index is current. See `store.index.versions`.

    It holds only random numbers and ids. A process checks the copies of all tenants at once.
    """

    __tablename__ = "index_versions"
    rules: ClassVar[Rules] = Rules(
        RowSecurity.DIRECTORY, OnErasure.WITH_LAST_RECORD, None, Backup.NONE
    )

    trail: bytes


class ReindexTask(SpaceRow, table=True):
    """A memory that was written during a reindex, which may have passed it already."""

    __tablename__ = "reindex_tasks"
    __table_args__ = (sa.Index("reindex_tasks_tenant", "tenant_id", "space"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, None, Backup.NONE)

    record_id: int = bigint(primary_key=True)
    id: UUID = Field(primary_key=True)
