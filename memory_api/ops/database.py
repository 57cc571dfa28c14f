"""Distribute the database over a Citus cluster."""

from memory_api.store.maintenance import citus
from memory_api.store.services import Services


def distribute(services: Services) -> list[str]:
    """Returns the tables that were not distributed before."""
    return citus.distribute(services.database.url)
