"""Owners: one row for each space, with the sealed name."""

from typing import ClassVar

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store.tables.base import OnErasure, RowSecurity, Rules, Sealed, bigint, text

# No record has this id. It stands for the owner, in keys and in lineage.
OWNER_ID = 0


class Owner(Sealed, table=True):
    """A space that holds records. The payload is the owner's name."""

    __tablename__ = "owners"
    __table_args__ = (sa.Index("owners_listing", "tenant_id", "space"),)
    rules: ClassVar[Rules] = Rules(
        RowSecurity.TENANT, OnErasure.WITH_LAST_RECORD, export="timezone"
    )

    last_id: int = bigint()
    timezone: str | None = text(default=None)  # A concealed name: the latest that was given.

    @property
    def ref(self) -> Ref:
        return Ref(self.space, OWNER_ID)
