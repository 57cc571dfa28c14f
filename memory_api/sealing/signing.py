"""The deployment's signing keys. They come from its secret, so they outlast any restore."""

from memory_api.database import statements
from memory_api.database.statements import Connection
from memory_api.sealing import primitives
from memory_api.sealing.master_key import MasterKey
from memory_api.sealing.tables import DeploymentKey


class SigningKeys:
    """One key for each purpose, so that one kind of statement cannot pass for another."""

    def __init__(self, connection: Connection, master_key: MasterKey) -> None:
        (stored,) = statements.select(connection, DeploymentKey, "true", {})
        secret = master_key.unwrap(stored.wrapped, stored.deployment_id.bytes)
        self.receipts = primitives.Signer(primitives.derive(secret, "receipts"))
        self.checkpoints = primitives.Signer(primitives.derive(secret, "audit checkpoints"))
