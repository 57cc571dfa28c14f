"""The deployment's own row and secret, and the signing keys derived from that secret."""

from datetime import datetime
from uuid import uuid4

import sqlalchemy as sa

from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import MasterKey, WrongMasterKey
from memory_api.db.pool import Connection
from memory_api.store.sql import Executor, Query, Select, insert, param, update
from memory_api.store.tables.deployment import Deployment
from memory_api.store.tables.identity import TenantRow
from memory_api.store.tables.keys import DeploymentKey

_ROW = Select(Deployment)
_KEY = Select(DeploymentKey)
_SET_RESTORING = Query(sa.update(Deployment).values(is_restoring=param("is_restoring")))
_SET_FIRST_MODEL = Query(
    sa.update(Deployment)
    .where(Deployment.c.embedding_model.is_(None))
    .values(embedding_model=param("name"), embedding_revision=param("revision"))
)
_SET_TENANTS_MODEL = Query(sa.update(TenantRow).values(model_revision=param("revision")))


class SigningKeys:
    """One key for each purpose, so that one kind of statement cannot pass for another.

    They come from the deployment's secret, so they outlast any restore.
    """

    def __init__(self, connection: Connection, master_key: MasterKey) -> None:
        secret = key(connection).unwrap(master_key)
        self.receipts = primitives.Signer(primitives.derive(secret, "receipts"))
        self.checkpoints = primitives.Signer(primitives.derive(secret, "audit checkpoints"))


def create(connection: Connection, master_key: MasterKey, now: datetime) -> None:
    row = Deployment.new(id=uuid4(), created_at=now)
    wrapped = master_key.wrap(primitives.new_key(), row.id.bytes)
    insert(connection, row)
    insert(connection, DeploymentKey.new(deployment_id=row.id, wrapped=wrapped))


def load(connection: Connection) -> Deployment:
    return _ROW.one(connection)


def key(connection: Executor) -> DeploymentKey:
    return _KEY.one(connection)


def find_key(connection: Connection) -> DeploymentKey | None:
    """None before the first start."""
    return _KEY.first(connection)


def require_key(connection: Executor, master_key: MasterKey) -> None:
    try:
        key(connection).key_in_force(master_key)
    except WrongMasterKey:
        # A rotation may have ended since the row was read.
        key(connection).key_in_force(master_key)


def begin_rotation(connection: Connection, master_key: MasterKey) -> None:
    """Put the newest master key in force. Call it inside a transaction."""
    stored = _locked_key(connection)
    newest = master_key.wrap(stored.unwrap(master_key), stored.deployment_id.bytes)
    update(connection, stored, wrapped=newest + stored.wrapped)


def end_rotation(connection: Connection) -> None:
    """From now on only the key in force is needed. Call it inside a transaction."""
    stored = _locked_key(connection)
    update(connection, stored, wrapped=stored.copies()[0])


def _locked_key(connection: Connection) -> DeploymentKey:
    # Waits for any tenant that is being created, whose keys the old master key may wrap.
    connection.execute("LOCK TABLE tenants IN SHARE MODE")
    return key(connection)


def is_restoring(connection: Connection) -> bool:
    return any(row.is_restoring for row in _ROW.all(connection))


def set_restoring(connection: Connection, is_restoring: bool) -> None:
    _SET_RESTORING.run(connection, is_restoring=is_restoring)


def set_model_if_missing(connection: Connection, name: str, revision: str) -> Deployment:
    """Record the first embedding model that is used. Returns the row as it then is."""
    with connection.transaction():
        if _SET_FIRST_MODEL.run(connection, name=name, revision=revision).rowcount:
            connection.execute("LOCK TABLE tenants IN SHARE ROW EXCLUSIVE MODE")
            _SET_TENANTS_MODEL.run(connection, revision=revision)
        return load(connection)
