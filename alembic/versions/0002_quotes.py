"""What an erasure searched, and what it guards against afterwards."""

from memory_api.db.migrations import run_each

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    run_each("""
        ALTER TABLE erasures ADD report jsonb, ADD requester_report jsonb;
        ALTER TABLE runs ADD guards bigint[], ADD withdrawals jsonb;

        CREATE TABLE guards (
            space uuid NOT NULL,
            id bigint NOT NULL,
            tenant_id uuid NOT NULL,
            record_id bigint NOT NULL,
            key_id bigint NOT NULL,
            sealed bytea NOT NULL,
            expires_at timestamptz NOT NULL,
            is_half_spent boolean NOT NULL,
            PRIMARY KEY (space, id)
        );
        CREATE INDEX guards_expiring ON guards (tenant_id, expires_at);
        ALTER TABLE guards ENABLE ROW LEVEL SECURITY;
        ALTER TABLE guards FORCE ROW LEVEL SECURITY;
        CREATE POLICY wall ON guards USING (
            CASE WHEN tenant_id = nullif(current_setting('memsteward.tenant', true), '')::uuid
            THEN true ELSE false END
        );
    """)
