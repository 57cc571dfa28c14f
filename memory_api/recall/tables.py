from typing import Any, ClassVar

from pgvector.sqlalchemy import HALFVEC
from sqlmodel import Field

from memory_api.database.columns import Backup, OnErasure, Rules, SpaceRow, Wall, bigint, column


class Chunk(SpaceRow, table=True):
    """The search index, which can be rebuilt from the revisions.

    Its vectors are not sealed, because pgvector must read them. It is partitioned, so that a
    scrub locks only a part.
    """

    __tablename__ = "chunks"
    __table_args__ = ({"postgresql_partition_by": "HASH (space)"},)
    rules: ClassVar[Rules] = Rules(
        Wall.SPACE, OnErasure.WITH_REVISION, None, Backup.NONE, scrubbed=True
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
