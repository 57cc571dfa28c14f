"""Choose how many processes serve, when `--workers` does not say."""

from memory_api.core import machine
from memory_api.core.settings import MIB
from memory_api.store.services import Services

_PROCESS_BYTES = 350 * MIB


def default_count(services: Services) -> int:
    """One for each core, within half of the memory and half of the database's connections."""
    settings = services.settings
    if settings.embedding_backend != "onnx":
        return 1  # PyTorch uses every core by itself, and each copy takes a gigabyte.
    by_memory = machine.memory_bytes() // 2 // (_PROCESS_BYTES + settings.index_cache_bytes)
    by_connections = services.database.most_connections() // 2 // settings.pool_size
    return max(1, min(machine.cores(), by_memory, by_connections))
