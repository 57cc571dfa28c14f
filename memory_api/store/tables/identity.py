"""Tenants, API keys, sign-ins, sign-on providers and idempotency keys."""

from base64 import b64decode, b64encode
from datetime import datetime
from typing import Any, ClassVar
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.store.tables.base import (
    Backup,
    OnErasure,
    Row,
    RowSecurity,
    Rules,
    column,
    json,
    moment,
    partial_index,
    text,
)


class TenantRow(Row, table=True):
    __tablename__ = "tenants"
    __table_args__ = (sa.Index("tenants_name", "name", unique=True),)
    rules: ClassVar[Rules] = Rules(
        RowSecurity.DIRECTORY,
        OnErasure.KEPT,
        export=None,
        rebuilt=("model_revision", "next_generation"),
    )

    tenant_id: UUID = Field(primary_key=True)
    name: str = text()
    created_at: datetime = moment()
    stamp: UUID  # Replaced whenever its keys, policies or index change, so that all reload.
    generation: int = 0  # Of the search index: the one that is searched and written.
    model_revision: str | None = text(default=None)  # What that generation is embedded with.
    next_generation: int | None = None  # The one that a reindex is building.
    needs_upgrade: bool = False  # Release 0.1.0 made it, and `ops.upgrade` has yet to finish.
    # The last space that `ops.conversion` has done. Null once there is nothing left for it.
    converted_through: UUID | None = None


class ApiKey(Row, table=True):
    """A key or a token. Only a hash of its secret is kept, and its grant is sealed."""

    __tablename__ = "api_keys"
    __table_args__ = (
        sa.Index("api_keys_secret", "secret_hash", unique=True),
        sa.Index("api_keys_listing", "tenant_id", "created_at"),
        partial_index("api_keys_tokens", "tenant_id", "expires_at", where="makers <> '{}'"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.DIRECTORY, OnErasure.KEPT, export=None)

    id: UUID = Field(primary_key=True)
    tenant_id: UUID
    secret_hash: bytes
    sealed_grant: bytes
    # For a token: its key, then any tokens between. For a provider's identity: that provider.
    makers: list[UUID] = column(ARRAY(sa.Uuid))
    created_at: datetime = moment()
    expires_at: datetime | None = moment(default=None)
    revoked_at: datetime | None = moment(default=None)
    erased_at: datetime | None = moment(default=None)  # Set if an erasure revoked it.

    @property
    def place(self) -> str:
        # Bound to the hash, so that write access to the table is not enough to take over a grant.
        return f"grant/{self.id}/{self.secret_hash.hex()}"


class SignIn(Row, table=True):
    """A browser's sign-in, or a link that has yet to be exchanged for one.

    The grant is sealed under the secret, of which only a hash is kept. So the row keeps no name
    that an erasure would have to find.
    """

    __tablename__ = "sign_ins"
    __table_args__ = (
        sa.Index("sign_ins_secret", "secret_hash", unique=True),
        sa.Index("sign_ins_expiring", "tenant_id", "expires_at"),
    )
    rules: ClassVar[Rules] = Rules(
        RowSecurity.DIRECTORY, OnErasure.KEPT, export=None, backup=Backup.NONE
    )

    id: UUID = Field(primary_key=True)
    tenant_id: UUID
    secret_hash: bytes
    is_link: bool
    sealed_grant: bytes
    key_id: UUID | None  # The API key that it came from, and ends with.
    expires_at: datetime = moment()
    # A user's space, or for an admin the tenant. Null in rows of release 0.1.0.
    of_space: UUID | None = None
    ends_with: UUID | None = None  # The user's erasure of everything, once it has a receipt.
    is_spent: bool = False  # That receipt has been offered, and nothing else may be fetched.


class ProviderRow(Row, table=True):
    """A tenant's settings for OpenID Connect. A change replaces the row, and so its id."""

    __tablename__ = "oidc_providers"
    rules: ClassVar[Rules] = Rules(RowSecurity.DIRECTORY, OnErasure.KEPT, export=None)

    tenant_id: UUID = Field(primary_key=True)
    id: UUID
    sealed_settings: bytes

    @property
    def place(self) -> str:
        return f"oidc/{self.id}"


class IdempotencyRecord(Row, table=True):
    """The ids from a request with an Idempotency-Key. Not backed up: it hashes the body."""

    __tablename__ = "idempotency_records"
    __table_args__ = (sa.Index("idempotency_records_expiring", "tenant_id", "expires_at"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, None, Backup.NONE)

    tenant_id: UUID = Field(primary_key=True)
    key_hash: bytes = Field(primary_key=True)
    body_hash: bytes
    result: Any = json(nullable=False)  # A `sealed_result`, unless release 0.1.0 stored it.
    expires_at: datetime = moment()

    def opened(self, keys: TenantKeys) -> Any:
        if not (isinstance(self.result, dict) and "sealed" in self.result):
            return self.result
        return keys.unseal_setting(b64decode(self.result["sealed"]), _result_place(self.key_hash))


def sealed_result(keys: TenantKeys, key_hash: bytes, result: Any) -> dict[str, str]:
    """A write's reasons name the tenant's rules, and tell what kind of thing it said."""
    return {"sealed": b64encode(keys.seal_setting(result, _result_place(key_hash))).decode()}


def _result_place(key_hash: bytes) -> str:
    return f"result/{key_hash.hex()}"
