"""When a memory or a revision falls due, under the tenant's present retention rules."""

from datetime import datetime
from typing import Any

from memory_api.database.transaction import Transaction
from memory_api.identity.caller import Space
from memory_api.memories.tables import Description, Memory, Revision
from retention.schedule import Deadlines, Facts, earliest


def of_memory(tx: Transaction, space: Space, memory: Memory) -> dict[str, Any]:
    """The columns to set on it."""
    due = _by_rules(tx, space, memory, used_at=memory.used_at)
    return {
        "expires_at": earliest(memory.asked_expiry, memory.inherited_expiry, due.expires_at),
        "review_at": due.review_at,
        "archive_at": due.archive_at,
        "watches_use": due.watches_use,
    }


def of_revision(tx: Transaction, space: Space, revision: Revision) -> datetime | None:
    """The expiry of one that is not current: it waits for review, or has been superseded."""
    if revision.waiting_since:
        due = _by_rules(tx, space, revision)
        return earliest(revision.asked_expiry, revision.inherited_expiry, due.expires_at)
    due = _by_rules(tx, space, revision, superseded_at=revision.active_until)
    return earliest(revision.inherited_expiry, due.expires_at)


def facts(
    owner: str,
    row: Description,
    *,
    used_at: datetime | None = None,
    superseded_at: datetime | None = None,
) -> Facts:
    return Facts(
        record="pending" if row.waiting_since else "old_revision" if superseded_at else "memory",
        owner=owner,
        changed_at=row.waiting_since or superseded_at or row.changed_at,
        used_at=used_at,
        kind=row.kind,
        tags=tuple(row.tags),
        source=row.source,
        trust=row.trust,
        sensitivity=row.sensitivity,
    )


def _by_rules(
    tx: Transaction, space: Space, row: Description, **times: datetime | None
) -> Deadlines:
    return tx.tenant.schedule.deadlines(facts(space.owner, row, **times))
