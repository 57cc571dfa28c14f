"""What ties a database to its ledger, and what keeps a restore or a replay from reviving."""

from alembic import op

from memory_api.db.migrations import run_each

revision = "0003"
down_revision = "0002"

TABLES = """
ALTER TABLE ledger_marks ADD checksum bigint;

CREATE TABLE lost_grants (
    space uuid NOT NULL,
    grant_hash bytea NOT NULL,
    tenant_id uuid NOT NULL,
    has_failed boolean NOT NULL,
    PRIMARY KEY (space, grant_hash)
);

CREATE TABLE repeated_origins (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    revision integer NOT NULL,
    origin_hash bytea NOT NULL,
    tenant_id uuid NOT NULL,
    PRIMARY KEY (space, record_id, revision, origin_hash)
);

ALTER TABLE cutoffs ADD key_ids uuid[];
ALTER TABLE api_keys ADD erased_at timestamptz;
ALTER TABLE sign_ins ADD of_space uuid, ADD ends_with uuid,
    ADD is_spent boolean NOT NULL DEFAULT false;
"""

WALL = """
    CASE WHEN tenant_id = nullif(current_setting('memsteward.tenant', true), '')::uuid
    THEN true ELSE false END
"""


def upgrade() -> None:
    run_each(TABLES)
    for table in ("lost_grants", "repeated_origins"):
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY wall ON {table} USING ({WALL})")
