"""Have the planner expect 500 rows in a space, so that a kept plan suits a large owner too.

Where most owners have a row or two, it would read a whole space to find one row of it.
"""

from alembic import op

revision = "0015"
down_revision = "0014"

# Citus keeps no plans, and refuses this on a distributed table.
_TABLES = """
    SELECT attrelid::regclass::text FROM pg_attribute
    JOIN pg_class ON pg_class.oid = attrelid AND relkind = 'r' AND NOT relispartition
    JOIN pg_index ON indrelid = attrelid AND indisprimary AND indkey[0] = attnum AND indnatts > 1
    WHERE attname = 'space' AND to_regclass('pg_dist_node') IS NULL AND relnamespace = (
        SELECT relnamespace FROM pg_class WHERE oid = 'memories'::regclass
    ) AND relowner = (SELECT relowner FROM pg_class WHERE oid = 'memories'::regclass)
"""


def upgrade() -> None:
    for (table,) in op.get_bind().exec_driver_sql(_TABLES).all():
        op.execute(f"ALTER TABLE {table} ALTER space SET (n_distinct = -0.002)")
        op.execute(f"ANALYZE {table} (space)")
