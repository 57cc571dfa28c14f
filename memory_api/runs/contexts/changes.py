"""Find the statements of which a later one has changed a part, and so left them unlinked."""

from collections.abc import Callable, Collection

from memory_api.core.ids import Ref
from memory_api.memory import succession
from memory_api.runs.contexts.opening import Opened, Opener
from memory_api.store import queries
from memory_api.store.transaction import Transaction
from policies import slots

_MOST_COMPARED = 100


def partly_replaced(tx: Transaction, opener: Opener) -> Callable[[Collection[Ref]], list[Opened]]:
    """Among those shown, and the statements of the episodes shown.

    Those that the opener has planned for are asked about now, which saves a round trip.
    """
    planned = set(opener.planned)
    first = queries.slots.contested(tx, planned, _MOST_COMPARED)

    def among(shown: Collection[Ref]) -> list[Opened]:
        others = [ref for ref in shown if ref not in planned]
        filled = first() | queries.slots.contested(tx, others, _MOST_COMPARED)()
        opened = opener.open(filled)
        readings = {each.id: slots.read(each.text) for each in opened}
        return [
            old
            for old in opened
            if readings[old.id].has_parts
            and any(
                _follows(new, old)
                and filled[new.ref] & filled[old.ref]
                and readings[new.id].contradicts(readings[old.id])
                for new in opened
            )
        ]

    return among


def _follows(new: Opened, old: Opened) -> bool:
    later, earlier = new.memory, old.memory
    if later.space != earlier.space:
        return False
    is_after = (later.said_at, later.id) > (earlier.said_at, earlier.id)
    return is_after and not new.is_replaced and succession.outranks(later, earlier)
