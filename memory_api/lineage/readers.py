"""Which records a caller may read, whatever their type."""

from collections.abc import Callable, Collection

from memory_api.contexts.access import readable_contexts
from memory_api.database.transaction import Transaction
from memory_api.ids import Ref
from memory_api.memories import access
from memory_api.runs.access import readable_runs
from retention.cascade import NodeType

Reader = Callable[[Transaction, Collection[Ref]], Collection[Ref]]

READABLE: dict[NodeType, Reader] = {
    "memory": access.readable_memories,
    "cache": access.with_readable_sources,
    "context": readable_contexts,
    "run": readable_runs,
}
