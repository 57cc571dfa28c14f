"""Start a new erasure ledger when the old one is lost or damaged."""

from memory_api.core.clock import Clock, system_clock
from memory_api.core.settings import Settings
from memory_api.db import migrations
from memory_api.db.pool import connect
from memory_api.ops.startup import database_url
from memory_api.store import deployment
from memory_api.store.ledger import applied
from memory_api.store.ledger.opening import ledger_of


def reset(settings: Settings, clock: Clock = system_clock) -> tuple[int, int]:
    """Begin a new ledger with whatever entries are intact. Returns the lines kept and lost."""
    ledger, highest = ledger_of(settings), 0
    with database_url(settings) as url, connect(url) as connection:
        if migrations.schema_version(connection):
            highest = applied.highest(connection)
            key = deployment.find_key(connection)
            ledger.deployment = key.deployment_id if key else None
    return ledger.renew(clock(), after=highest)
