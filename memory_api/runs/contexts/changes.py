"""Find the statements of which a later one has changed a part, and so left them unlinked."""

from collections.abc import Collection

from memory_api.core.ids import by_space
from memory_api.memory import succession
from memory_api.runs.contexts.opening import Opened, Opener
from memory_api.store import queries
from memory_api.store.transaction import Transaction
from policies import slots

_MOST_COMPARED = 100


def partly_replaced(tx: Transaction, opener: Opener, shown: Collection[Opened]) -> list[Opened]:
    """Among those shown, and the statements of the episodes shown."""
    found = []
    for space, refs in by_space(each.memory.ref for each in shown).items():
        filled = queries.slots.contested(tx, space, [ref.id for ref in refs], _MOST_COMPARED)
        opened = opener.open(filled)
        readings = {each.id: slots.read(each.text) for each in opened}
        found += [
            old
            for old in opened
            if readings[old.id].has_parts
            and any(
                _follows(new, old)
                and filled[new.memory.ref] & filled[old.memory.ref]
                and readings[new.id].contradicts(readings[old.id])
                for new in opened
            )
        ]
    return found


def _follows(new: Opened, old: Opened) -> bool:
    later, earlier = new.memory, old.memory
    is_after = (later.said_at, later.id) > (earlier.said_at, earlier.id)
    return is_after and not new.is_replaced and succession.outranks(later, earlier)
