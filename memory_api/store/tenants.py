"""Create tenants, and load each with its keys unwrapped and its policies compiled."""

import re
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

import psycopg
import sqlalchemy as sa

from memory_api.core.crypto.master_key import MasterKey, WrongMasterKey, refusing_if_unusable
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.errors import Conflict, Damaged, Invalid, NotFound
from memory_api.db.pool import Connection
from memory_api.store import deployment
from memory_api.store.caller import Tenant
from memory_api.store.sql import Executor, Query, Select, insert, update
from memory_api.store.tables.governance import PolicyVersion
from memory_api.store.tables.identity import TenantRow
from memory_api.store.tables.keys import TenantKey
from policies.rules import parse_policy, shipped_policy
from retention.schedule import default_schedule, parse_schedule

_NAME = re.compile(r"\w[\w .@:-]{0,127}")

_ALL = Select(TenantRow, order_by=[TenantRow.c.created_at])
_IDS = Query(sa.select(TenantRow.c.tenant_id).order_by(TenantRow.c.created_at))
_BY_NAME = Select(TenantRow, by=["name"])
ROW = Select(TenantRow, by=["tenant_id"])
KEY = Select(TenantKey, by=["tenant_id"])
_ALL_KEYS = Select(TenantKey)
_POLICY = Select(PolicyVersion, by=["tenant_id", "kind"], order_by=[PolicyVersion.c.version.desc()])


def with_broken_keys(connection: Connection, master_key: MasterKey) -> list[UUID]:
    broken = []
    for key in _ALL_KEYS.all(connection):
        try:
            master_key.unwrap(key.wrapped, key.tenant_id.bytes)
        except WrongMasterKey:
            broken.append(key.tenant_id)
    return broken


class Tenants:
    """A cache of loaded tenants. One is loaded again when the `stamp` of its row changes."""

    def __init__(self, master_key: MasterKey) -> None:
        self._master_key = master_key
        self._known: dict[UUID, Tenant] = {}

    def create(self, connection: Connection, name: str, now: datetime) -> Tenant:
        if not _NAME.fullmatch(name):
            raise Invalid.field("name", "use 1 to 128 letters, digits, spaces or any of _.@:-")
        row = TenantRow.new(tenant_id=uuid4(), name=name, created_at=now, stamp=uuid4())
        try:
            insert(connection, row)
        except psycopg.errors.UniqueViolation:
            raise Conflict("A tenant of that name exists already.") from None
        # Only after that insert, whose lock makes a rotation or a change of model wait for it.
        update(connection, row, model_revision=deployment.load(connection).embedding_revision)
        with refusing_if_unusable():
            # Not the newest in the list, which other servers may not have been given yet.
            in_force = deployment.key(connection).key_in_force(self._master_key)
        wrapped = TenantKeys.generate().wrapped(in_force, row.tenant_id)
        insert(connection, TenantKey.new(tenant_id=row.tenant_id, wrapped=wrapped))
        return self.load(connection, row.tenant_id)

    def named(self, connection: Connection, name: str) -> Tenant:
        if row := _BY_NAME.first(connection, name=name):
            return self.load(connection, row.tenant_id, row.stamp)
        raise NotFound("There is no tenant of that name.")

    def all(self, connection: Connection) -> list[Tenant]:
        return [self.load(connection, row.tenant_id, row.stamp) for row in _ALL.all(connection)]

    def ids(self, connection: Connection) -> list[UUID]:
        return _IDS.column(connection)

    def load(self, connection: Executor, tenant_id: UUID, stamp: UUID | None = None) -> Tenant:
        known = self._known.get(tenant_id)
        if known and known.stamp == stamp:
            return known
        row = ROW.first(connection, tenant_id=tenant_id)
        if row is None:
            raise NotFound("The tenant no longer exists.")
        if not known or known.stamp != row.stamp:
            with refusing_if_unusable():
                known = self._known[tenant_id] = self._build(connection, row)
        return known

    def _build(self, connection: Executor, row: TenantRow) -> Tenant:
        def unwrapped() -> TenantKeys:
            key = KEY.one(connection, tenant_id=row.tenant_id)
            return TenantKeys.unwrapped(self._master_key, row.tenant_id, key.wrapped)

        try:
            keys = unwrapped()
        except WrongMasterKey:
            try:
                keys = unwrapped()  # A rotation may have ended between the row and the file.
            except WrongMasterKey:
                deployment.require_key(connection, self._master_key)
                raise Damaged(
                    f"The keys of tenant {row.tenant_id} are damaged. Restore a backup."
                ) from None

        def in_force(kind: str) -> Any:
            found = _POLICY.first(connection, tenant_id=row.tenant_id, kind=kind)
            return keys.unseal_setting(found.sealed_document, found.place) if found else None

        write, retention = in_force("write"), in_force("retention")
        return Tenant(
            id=row.tenant_id,
            name=row.name,
            stamp=row.stamp,
            keys=keys,
            write_policy=shipped_policy("default") if write is None else parse_policy(write),
            schedule=default_schedule() if retention is None else parse_schedule(retention),
            generation=row.generation,
            model_revision=row.model_revision,
            is_reindexing=row.next_generation is not None,
            is_converting=row.converted_through is not None,
        )
