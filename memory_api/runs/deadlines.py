"""When a run expires, under the tenant's present retention rules."""

from datetime import datetime
from typing import Any

from memory_api.store.caller import Space
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.schedule import Facts


def expiry(tx: Transaction, space: Space, run: Run) -> datetime | None:
    return tx.tenant.schedule.deadlines(facts(space, run)).expires_at


def facts(space: Space, run: Run) -> Facts:
    """An exhausted run counts as finished, since it can take no more steps.

    So does a conversation, which nobody finishes: its age counts from its last message.
    """
    is_open = run.status == "running" and not run.conversation
    return Facts(
        record="run" if is_open else "finished_run",
        owner=space.owner,
        changed_at=run.finished_at or run.updated_at,
    )


def record_change(tx: Transaction, space: Space, run: Run, **columns: Any) -> Run:
    """Update a run whose content has changed, so that its age starts anew."""
    columns["updated_at"] = tx.now
    columns["only_by_tokens"] = run.only_by_tokens and tx.caller.grant.in_model_hands
    return tx.update(run, **columns, expires_at=expiry(tx, space, run.changed(**columns)))
