"""Choose, for each statement, whether Postgres keeps its plan or makes one for its values.

Planning a statement on one space takes longer than running it. But a kept plan locks every
partition of its tables, and so would wait for the scrub of any. So a transaction uses kept plans
only while it holds a shared lock, and plans afresh when a scrub holds that lock or waits for it.

Nor does it use them while a table has outgrown its statistics: see `growth`.
"""

from collections.abc import Iterable
from typing import Any

_SCRUB_LOCK = int.from_bytes(b"memsplan")

# Sequential scans are off, or a plan that was made for a new table would outlast its growth.
KEEP_PLANS = f"""
    set_config('enable_seqscan', 'off', true), set_config('plan_cache_mode', CASE
        WHEN pg_try_advisory_xact_lock_shared({_SCRUB_LOCK}) THEN 'force_generic_plan'
        ELSE 'force_custom_plan' END, true)
"""
PLAN_AFRESH = """
    set_config('enable_seqscan', 'on', true),
    set_config('plan_cache_mode', 'force_custom_plan', true)
"""
# For the transaction that rewrites a partition, before it asks for that partition's lock.
SUSPEND_KEPT_PLANS = f"SELECT pg_advisory_xact_lock({_SCRUB_LOCK})"

_LONGEST_LIST = 200
_LONGEST_LIST_TEXT = 17 * _LONGEST_LIST  # As `sql.id_array` writes it.


def has_long_list(values: Iterable[Any]) -> bool:
    """A kept plan expects ten members, and compares each row with one member after another."""
    return any(
        (type(value) is list and len(value) > _LONGEST_LIST)
        or (type(value) is str and len(value) > _LONGEST_LIST_TEXT)
        for value in values
    )
