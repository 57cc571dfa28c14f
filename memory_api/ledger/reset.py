"""The way out when the ledger is lost or damaged."""

from memory_api.clock import Clock, system_clock
from memory_api.database import migrations
from memory_api.database.pool import connect
from memory_api.errors import SetupError
from memory_api.ledger import marks
from memory_api.ledger.file import Ledger
from memory_api.settings import Settings
from memory_api.startup import database_url


def reset(settings: Settings, clock: Clock = system_clock) -> tuple[int, int]:
    """Begin a new ledger with whatever entries are intact. Returns the lines kept and lost."""
    with database_url(settings) as url, connect(url) as connection:
        highest = marks.read(connection).highest if migrations.schema_version(connection) else 0
    try:
        return Ledger(settings.ledger_folder).renew(clock(), after=highest)
    except OSError as error:
        raise SetupError(f"{error.filename} cannot be written ({error.strerror}).") from None
