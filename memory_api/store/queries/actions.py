"""Find the actions of a run that `runs.load` has returned."""

from typing import Any

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store import aliases
from memory_api.store.queries.run_log import RUN_KEY
from memory_api.store.sql import Select, among, param
from memory_api.store.tables.runs import IS_OPEN, Action, ActionStatus, Run
from memory_api.store.transaction import Transaction

HASH_BYTES = 32

_BY_KEY = Select(Action, by=[*RUN_KEY, "key_hash"])
_IN_ORDER = Select(Action, by=RUN_KEY, order_by=[Action.c.number], limit=param("limit"))
_OPEN = _IN_ORDER.where(sa.literal_column(IS_OPEN))
_NUMBERED = _IN_ORDER.where(among(Action.c.number, "numbers"))
_AFTER = _IN_ORDER.where(Action.c.number > param("after"))
_AFTER_WITH_STATUS = _AFTER.where(Action.c.status == param("status"))


def key_hash(tx: Transaction, run: Run, key: str) -> bytes:
    carried = hashes_in_alias(tx, run, key)
    return carried[:HASH_BYTES] or tx.keys.digest("action key", run.space, run.id, key)


def hashes_in_alias(tx: Transaction, run: Run, key: str) -> bytes:
    """That of the old key, and then that of its grant. Empty for an ordinary key."""
    return aliases.hashes_in(tx.keys, run.ref, key, 2 * HASH_BYTES) or b""


def fingerprint(tx: Transaction, run: Ref, tool: str, args: Any) -> bytes:
    return tx.keys.digest("action", run.space, run.id, tool, args)


def with_key(tx: Transaction, run: Run, key: str) -> Action | None:
    return _BY_KEY.first(tx, **Action.address(run), key_hash=key_hash(tx, run, key))


def still_open(tx: Transaction, run: Run, limit: int | None = None) -> list[Action]:
    """The actions that are neither completed nor failed, oldest first."""
    return _OPEN.all(tx, **Action.address(run), limit=limit) if run.action_count else []


def numbered(tx: Transaction, run: Run, numbers: list[int]) -> list[Action]:
    return _NUMBERED.all(tx, **Action.address(run), numbers=numbers, limit=None) if numbers else []


def after(
    tx: Transaction, run: Run, number: int, status: ActionStatus | None, limit: int
) -> list[Action]:
    query = _AFTER_WITH_STATUS if status else _AFTER
    return query.all(tx, **Action.address(run), after=number, status=status, limit=limit)
