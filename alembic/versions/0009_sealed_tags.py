"""Keep tags beside their record's key. `ops.conversion` sees to the rows that are stored."""

from alembic import op

from memory_api.store.maintenance import citus

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("memories", "revisions"):
        op.execute(f"ALTER TABLE {table} RENAME tags TO clear_tags")
        op.execute(f"ALTER TABLE {table} ALTER clear_tags DROP NOT NULL")
        op.execute(f"ALTER TABLE {table} ADD tags_key bigint")
    op.execute("ALTER TABLE memsteward_keys.record_keys ADD tag_hashes bigint[]")
    # Planner statistics would keep samples where no scrub reaches. For a distributed table,
    # `citus.stop_sampling` sees to that.
    connection = op.get_bind().connection.driver_connection
    if connection and not citus.is_distributed(connection):
        op.execute("ALTER TABLE memsteward_keys.record_keys ALTER tag_hashes SET STATISTICS 0")
    op.execute(
        "CREATE INDEX record_keys_tagged ON memsteward_keys.record_keys (space) "
        "WHERE tag_hashes IS NOT NULL"
    )
    op.execute(
        "ALTER TABLE tenants ADD converted_through uuid "
        "DEFAULT '00000000-0000-0000-0000-000000000000'"
    )
    op.execute("ALTER TABLE tenants ALTER converted_through DROP DEFAULT")
