"""The kinds of row that retention rules apply to, and how the deadlines of each are worked out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_api.memory import cache, deadlines
from memory_api.runs import deadlines as runs
from memory_api.runs.contexts import service as contexts
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.queries.batches import RowSet
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction
from retention.schedule import Facts

_SPACES_AT_A_TIME = 500


@dataclass(frozen=True)
class Retained:
    """One kind of row: which to visit, what the rules see of each, and its deadline columns."""

    rows: RowSet[Any]
    facts: Callable[[Transaction, Space, Any], Facts]
    columns: Callable[[Transaction, Space, Any], dict[str, Any]]


def _expiring(
    rows: RowSet[Any],
    facts: Callable[[Space, Any], Facts],
    expiry: Callable[[Transaction, Space, Any], datetime | None],
) -> Retained:
    """For a row whose only deadline is its expiry."""
    return Retained(
        rows,
        lambda _, space, row: facts(space, row),
        lambda tx, space, row: {"expires_at": expiry(tx, space, row)},
    )


RETAINED = (
    Retained(queries.retention.LIVE_MEMORIES, deadlines.memory_facts, deadlines.of_memory),
    Retained(
        queries.retention.NONCURRENT_REVISIONS,
        deadlines.revision_facts,
        lambda tx, space, row: {"expires_at": deadlines.of_revision(tx, space, row)},
    ),
    _expiring(queries.retention.LIVE_CACHE_ENTRIES, cache.facts, cache.expiry),
    _expiring(queries.retention.LIVE_RUNS, runs.facts, runs.expiry),
    _expiring(queries.retention.LIVE_CONTEXTS, contexts.facts, contexts.expiry),
)


def every_space(services: Services, service: Caller) -> Iterator[Space]:
    """No transaction is open while the caller has one. A name that does not open is left empty."""
    after = UUID(int=0)
    while True:
        with services.transaction(service) as tx:
            rows = queries.retention.owners_after(tx, after, _SPACES_AT_A_TIME)
            named = queries.owners.opened(tx, rows)
        yield from (named.get(row.space, Space(row.space, "")) for row in rows)
        if len(rows) < _SPACES_AT_A_TIME:
            return
        after = rows[-1].space
