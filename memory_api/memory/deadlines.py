"""Work out when a memory or a revision expires, is archived or is due for review."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from memory_api.erasure.withdrawal import is_by_user
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tags import StoredTags
from memory_api.store.transaction import Transaction
from retention.schedule import Facts, earliest

# Until a rule watches a memory, its use is noted this coarsely, so that most reads write nothing.
UNWATCHED_PRECISION = timedelta(hours=1)


def of_memory(
    tx: Transaction, space: Space, memory: Memory, *, is_new: bool = False
) -> dict[str, Any]:
    """The columns to set on it."""
    ruled = memory if is_new else as_ruled(tx, memory)
    facts = _memory_facts(tx, space, ruled)
    due = tx.tenant.schedule.deadlines(facts)
    if memory.withdrawn_at and ruled.waiting_since:
        due = replace(due, expires_at=None)  # What a model withdrew waits for a person.
    if memory.waiting_since:
        due = replace(due, review_at=None, archive_at=None)
    # Whatever the rules now say, only `unarchive` puts an archived memory back in the index.
    reached = memory.archive_at if memory.is_archived(tx.now) else memory.archived_at
    return {
        "expires_at": earliest(ruled.asked_expiry, ruled.inherited_expiry, due.expires_at),
        "review_at": due.review_at,
        "archive_at": reached or due.archive_at,
        "erase_at": _erasure_time(tx, space, memory),
        "watches_use": due.watches_use,
        **({"used_at": facts.used_at} if due.watches_use else {}),
    }


def _erasure_time(tx: Transaction, space: Space, memory: Memory) -> datetime | None:
    """One that its user withdrew is erased when a memory that is pending since then expires."""
    if not is_by_user(memory):
        return None
    pending = memory.changed(waiting_since=memory.withdrawn_at)
    return tx.tenant.schedule.deadlines(_memory_facts(tx, space, pending)).expires_at


def of_revision(tx: Transaction, space: Space, revision: Revision) -> datetime | None:
    """The expiry of one that is not current: it waits for review, or has been superseded."""
    if revision.awaits_a_person:
        return earliest(revision.asked_expiry, revision.inherited_expiry)
    due = tx.tenant.schedule.deadlines(revision_facts(tx, space, revision))
    asked = revision.asked_expiry if revision.waiting_since else None
    return earliest(asked, revision.inherited_expiry, due.expires_at)


def as_ruled(tx: Transaction, memory: Memory) -> Memory:
    """One that awaits a person keeps the life that it had while it served."""
    served = queries.memories.awaiting_a_person(tx, memory)
    return memory.changed(**served.description() | {"waiting_since": None}) if served else memory


def own_expiry(tx: Transaction, space: Space, ruled: Memory) -> datetime | None:
    """Leaving out what it inherits, and the time that it is given to be reviewed."""
    if ruled.waiting_since:
        return ruled.asked_expiry
    due = tx.tenant.schedule.deadlines(_memory_facts(tx, space, ruled))
    return earliest(ruled.asked_expiry, due.expires_at)


def memory_facts(tx: Transaction, space: Space, memory: Memory) -> Facts:
    return _memory_facts(tx, space, as_ruled(tx, memory))


def _memory_facts(tx: Transaction, space: Space, memory: Memory) -> Facts:
    used_at = memory.used_at
    if used_at and not memory.watches_use:
        # A rule that begins to watch it must not mistake coarse notes for idleness.
        used_at = min(tx.now, used_at + UNWATCHED_PRECISION)
    return _facts(
        tx,
        space,
        memory,
        superseded_at=None,
        used_at=used_at,
        unarchived_at=memory.unarchived_at,
        confirmed_at=memory.confirmed_at,
    )


def revision_facts(tx: Transaction, space: Space, revision: Revision) -> Facts:
    return _facts(tx, space, revision, superseded_at=revision.active_until)


def _facts(
    tx: Transaction,
    space: Space,
    row: Memory | Revision,
    superseded_at: datetime | None,
    **times: datetime | None,
) -> Facts:
    return Facts(
        record="pending" if row.waiting_since else "old_revision" if superseded_at else "memory",
        owner=space.owner,
        changed_at=row.waiting_since or superseded_at or row.changed_at,
        kind=row.kind,
        tags=StoredTags(tx, row),
        source=row.source,
        trust=row.trust,
        sensitivity=row.sensitivity,
        **times,
    )
