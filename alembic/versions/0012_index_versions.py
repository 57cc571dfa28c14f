"""Versions for the index in memory."""

from alembic import op

from memory_api.db.migrations import run_each

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE index_versions (
            space uuid PRIMARY KEY,
            tenant_id uuid NOT NULL,
            trail bytea NOT NULL
        )
    """)
    # A random version, and the span of all ids. No other transaction sees row security lifted.
    op.execute("ALTER TABLE owners NO FORCE ROW LEVEL SECURITY")
    op.execute("""
        INSERT INTO index_versions
        SELECT space, tenant_id, substr(sha256(uuid_send(gen_random_uuid())), 1, 8)
                                 || int8send(0) || int8send(9223372036854775807)
        FROM owners
    """)
    op.execute("ALTER TABLE owners FORCE ROW LEVEL SECURITY")
    run_each("""
        ALTER TABLE index_versions ENABLE ROW LEVEL SECURITY;
        ALTER TABLE index_versions FORCE ROW LEVEL SECURITY;
        CREATE POLICY wall ON index_versions USING (
            coalesce(current_setting('memsteward.tenant', true), '') IN ('', tenant_id::text)
        );
    """)
