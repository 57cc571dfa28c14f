"""Find, revoke and delete API keys, sign-ins, sign-on providers and tenants.

The `find_` functions run before any tenant is known, and so on a bare connection.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Generic, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.paging import PageRequest
from memory_api.db.pool import Connection
from memory_api.store.caller import Tenant
from memory_api.store.conditions import NOW, of_tenant
from memory_api.store.ledger.applied import PROGRESS, Progress
from memory_api.store.sql import (
    Cursor,
    Delete,
    Query,
    RowT,
    Select,
    among,
    column_list,
    insert,
    param,
)
from memory_api.store.tables.base import RowSecurity
from memory_api.store.tables.identity import ApiKey, ProviderRow, SignIn
from memory_api.store.tables.registry import TABLES
from memory_api.store.tenants import Tenants
from memory_api.store.transaction import Transaction

_FIND_KEY = Query(f"""
    SELECT tenant_id, tenant.stamp, {PROGRESS}, key.expires_at, {column_list(ApiKey, "key")}
    FROM api_keys key JOIN tenants tenant USING (tenant_id)
    WHERE key.secret_hash = %(hash)s
      AND key.revoked_at IS NULL AND coalesce(key.expires_at > %(now)s, true)
      AND NOT EXISTS (
          SELECT 1 FROM api_keys maker
          WHERE maker.id = ANY(key.makers) AND maker.revoked_at IS NOT NULL
      )
""")
_FIND_SIGN_IN = Query(f"""
    SELECT t.tenant_id, tenant.stamp, {PROGRESS}, key.expires_at, {column_list(SignIn, "t")}
    FROM sign_ins t JOIN tenants tenant USING (tenant_id)
    LEFT JOIN api_keys key ON key.id = t.key_id AND key.revoked_at IS NULL
    WHERE t.secret_hash = %(hash)s AND t.is_link = %(is_link)s AND t.expires_at > %(now)s
      AND (t.key_id IS NULL OR (key.id IS NOT NULL AND coalesce(key.expires_at > %(now)s, true)))
""")
_FIND_PROVIDER = Query(f"""
    SELECT tenant_id, tenant.stamp, {PROGRESS}, NULL, {column_list(ProviderRow, "t")}
    FROM oidc_providers t JOIN tenants tenant USING (tenant_id)
    WHERE tenant.name = %(name)s
""")

_UNREVOKED = of_tenant(ApiKey.c) & ApiKey.c.revoked_at.is_(None)
_KEYS = Select(ApiKey, _UNREVOKED, sa.func.cardinality(ApiKey.c.makers) == 0)
_KEYS_BY_ID = Select(ApiKey, of_tenant(ApiKey.c), among(ApiKey.c.id, "ids"))
_IS_REVOKED = Query(sa.select(ApiKey.c.revoked_at.is_not(None)).where(ApiKey.c.id == param("id")))
_REVOKING = sa.update(ApiKey.__table__).where(_UNREVOKED).values(revoked_at=NOW)
_REVOKE = Query(_REVOKING.where(ApiKey.c.id == param("id")))
_REVOKE_MADE_BY = Query(_REVOKING.where(param("id") == sa.any_(ApiKey.c.makers)))

_DELETE_SIGN_IN = Delete(SignIn, by=["id"])
_PROVIDER = Select(ProviderRow, of_tenant(ProviderRow.c))
_DELETE_PROVIDER = Delete(ProviderRow, of_tenant(ProviderRow.c), by=["id"])
_DELETE_TENANT = [
    Delete(table, of_tenant(table.c))
    for table in reversed(TABLES)
    if table.rules.row_security is not RowSecurity.DEPLOYMENT
]


class Found(NamedTuple, Generic[RowT]):
    """A row, with all else that authentication needs, so that it takes one round trip."""

    tenant_id: UUID
    tenant_stamp: UUID
    ledger_progress: Progress
    key_expires_at: datetime | None
    row: RowT


def find_key(connection: Connection, secret_hash: bytes, now: datetime) -> Found[ApiKey] | None:
    """None if it has expired, or if it or a key that it was made from is revoked."""
    return _found(ApiKey, _FIND_KEY.run(connection, hash=secret_hash, now=now))


def find_sign_in(
    connection: Connection, secret_hash: bytes, now: datetime, *, is_link: bool
) -> Found[SignIn] | None:
    """None if it has expired, or if the key that it came from has ended."""
    return _found(SignIn, _FIND_SIGN_IN.run(connection, hash=secret_hash, now=now, is_link=is_link))


def find_provider(connection: Connection, tenant_name: str) -> Found[ProviderRow] | None:
    return _found(ProviderRow, _FIND_PROVIDER.run(connection, name=tenant_name))


def is_revoked(connection: Connection, key_id: UUID) -> bool | None:
    """None if there is no such key."""
    revoked: bool | None = _IS_REVOKED.value(connection, id=key_id)
    return revoked


def page_of_keys(tx: Transaction, request: PageRequest) -> tuple[Sequence[ApiKey], str | None]:
    """Newest first, without tokens or revoked keys."""
    return _KEYS.page(tx, request, "created_at", "id")


def keys_by_id(tx: Transaction, key_ids: Iterable[UUID]) -> list[ApiKey]:
    return _KEYS_BY_ID.all(tx, ids=list(key_ids))


def revoke_key(tx: Transaction, key_id: UUID) -> bool:
    """False if there is no such key, or it was revoked already."""
    return bool(_REVOKE.run(tx, id=key_id).rowcount)


def delete_sign_in(tx: Transaction, sign_in_id: UUID) -> bool:
    """False if it was gone already."""
    return bool(_DELETE_SIGN_IN.apply(tx, id=sign_in_id))


def provider(tx: Transaction) -> ProviderRow | None:
    return _PROVIDER.first(tx)


def delete_provider(tx: Transaction, provider_id: UUID) -> None:
    """Also revokes its identities, which ends their sign-ins, links and tokens."""
    _DELETE_PROVIDER.apply(tx, id=provider_id)
    _REVOKE_MADE_BY.run(tx, id=provider_id)


@contextmanager
def creating_tenant(
    connection: Connection, tenants: Tenants, name: str, now: datetime
) -> Iterator[Tenant]:
    """The tenant is committed when the block ends, together with its `add_first_key`."""
    with connection.transaction():
        yield tenants.create(connection, name, now)


def add_first_key(connection: Connection, key: ApiKey) -> None:
    insert(connection, key)


def delete_tenant(tx: Transaction) -> None:
    for rows in _DELETE_TENANT:
        rows.apply(tx)


def _found(table: type[RowT], cursor: Cursor) -> Found[RowT] | None:
    if (values := cursor.fetchone()) is None:
        return None
    tenant_id, stamp, progress, key_expires_at, *columns = values
    return Found(tenant_id, stamp, Progress(*progress), key_expires_at, table.from_values(columns))
