"""Row-level security policies: a second check, behind the queries' own filters.

Each table has one permissive policy with no subquery, which is what Citus can enforce on shards.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from memory_api.db.pool import Connection
from memory_api.store.tables.base import RowSecurity
from memory_api.store.tables.registry import TABLE_NAMES

# With these and a tenant, the policies show all of that tenant's rows.
WHOLE_TENANT = tuple(
    f"SET LOCAL memsteward.{name} = '*'" for name in ("spaces", "governed", "in_person")
)

_FORCED = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relforcerowsecurity AND oid IN (SELECT polrelid FROM pg_policy WHERE polname = 'wall')
"""
_UNGUARDED_PARTITIONS = """
    SELECT part.oid::regclass::text, pg_get_expr(theirs.polqual, inhparent)
    FROM pg_inherits JOIN pg_class part ON part.oid = inhrelid
    JOIN pg_policy theirs ON (theirs.polrelid, theirs.polname) = (inhparent, 'wall')
    LEFT JOIN pg_policy own ON (own.polrelid, own.polname) = (inhrelid, 'wall')
    WHERE inhparent IN (SELECT to_regclass(unnest(%s::text[]))::oid) AND NOT (
        part.relrowsecurity AND part.relforcerowsecurity AND own.oid IS NOT NULL
        AND pg_get_expr(own.polqual, inhrelid) = pg_get_expr(theirs.polqual, inhparent))
    ORDER BY inhrelid
"""


def _setting(name: str) -> str:
    return f"current_setting('memsteward.{name}', true)"


def _listed(name: str) -> str:
    return f"({_setting(name)} = '*' OR strpos({_setting(name)}, space::text) > 0)"


def _shared(label: str) -> str:
    return f"(cardinality({label}) = 0 OR {label} && {_setting(label)}::text[])"


_TENANT_MATCHES = f"tenant_id = nullif({_setting('tenant')}, '')::uuid"


def _in_admitted_space(condition: str) -> str:
    # A policy is evaluated for every row, so the usual case of one space reads one setting.
    return (
        f"CASE WHEN {_setting('sole')} = tenant_id::text || space::text THEN {condition} "
        f"WHEN {_TENANT_MATCHES} THEN {_listed('spaces')} AND {condition} ELSE false END"
    )


_LABELS_ALLOW = (
    "((sensitivity = 'normal' AND readers = '{}' AND purposes = '{}') "
    f"OR {_listed('governed')} OR (strpos({_setting('sensitivities')}, sensitivity) > 0 "
    f"AND {_shared('readers')} AND {_shared('purposes')}))"
)
_WITHDRAWAL_ALLOWS = f"(withdrawn_at IS NULL OR {_listed('in_person')})"

CONDITIONS = {
    RowSecurity.DIRECTORY: f"coalesce({_setting('tenant')}, '') IN ('', tenant_id::text)",
    # The CASE keeps the planner from counting this against a filter that already implies it.
    RowSecurity.TENANT: f"CASE WHEN {_TENANT_MATCHES} THEN true ELSE false END",
    RowSecurity.SPACE: _in_admitted_space("true"),
    RowSecurity.LABELS: _in_admitted_space(f"{_LABELS_ALLOW} AND {_WITHDRAWAL_ALLOWS}"),
}


def guard_partitions(connection: Connection) -> None:
    """Give each partition its table's policy, which Postgres skips for a query that names it."""
    for name, condition in connection.execute(_UNGUARDED_PARTITIONS, [TABLE_NAMES]).fetchall():
        connection.execute(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY")
        connection.execute(f"ALTER TABLE {name} FORCE ROW LEVEL SECURITY")
        connection.execute(f"DROP POLICY IF EXISTS wall ON {name}")
        connection.execute(f"CREATE POLICY wall ON {name} USING ({condition})")


@contextmanager
def lifted(connection: Connection) -> Iterator[None]:
    """For the owner, since COPY FROM refuses row-level security. No other transaction sees this."""
    tables = [name for (name,) in connection.execute(_FORCED)]
    for table in tables:
        connection.execute(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
    yield
    for table in tables:
        connection.execute(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")
