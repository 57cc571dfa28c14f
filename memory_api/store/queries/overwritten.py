"""List the parts of a run whose earlier forms only a dump can still have."""

from memory_api.store.sql import Query
from memory_api.store.tables.runs import IS_OPEN, Run, RunPart
from memory_api.store.transaction import Transaction

_NUMBERS = "SELECT number FROM {} WHERE space = %(space)s AND record_id = %(record_id)s"
_RECORDS = Query(f"{_NUMBERS.format('run_records')} ORDER BY number")
_CLOSED = Query(f"{_NUMBERS.format('run_actions')} AND NOT ({IS_OPEN}) ORDER BY number")


def numbers(tx: Transaction, run: Run) -> tuple[list[int], list[int]]:
    """Those of its records, and of its actions that have had their last report."""
    address = RunPart.address(run)
    return (
        _RECORDS.column(tx, **address) if run.record_count else [],
        _CLOSED.column(tx, **address) if run.action_count else [],
    )
