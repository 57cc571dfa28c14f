"""Find legal holds."""

from collections.abc import Sequence
from uuid import UUID

from memory_api.core.paging import PageRequest
from memory_api.store.conditions import of_tenant
from memory_api.store.sql import Select, param
from memory_api.store.tables.governance import Hold
from memory_api.store.transaction import Transaction

_ALL = Select(Hold, of_tenant(Hold.c))
_BY_ID = Select(Hold, of_tenant(Hold.c), by=["id"])
_UNRELEASED = _ALL.where(Hold.c.released_at.is_(None))
_RELEASED = _ALL.where(Hold.c.released_at.is_not(None))
_OF_SPACE = Hold.c.held_space == param("space")
_IN_FORCE = _UNRELEASED.where(_OF_SPACE)


def is_held(tx: Transaction, space: UUID) -> bool:
    """Ask under the space's lock, which placing a hold takes too."""
    return _IN_FORCE.first(tx, space=space) is not None


def held_spaces(tx: Transaction) -> set[UUID]:
    return {hold.held_space for hold in _UNRELEASED.all(tx)}


def get(tx: Transaction, hold_id: UUID) -> Hold | None:
    return _BY_ID.first(tx, id=hold_id)


def page(
    tx: Transaction, request: PageRequest, space: UUID | None, *, released: bool
) -> tuple[Sequence[Hold], str | None]:
    """Newest first."""
    holds = _RELEASED if released else _UNRELEASED
    return (holds.where(_OF_SPACE) if space else holds).page(
        tx, request, "created_at", "id", space=space
    )
