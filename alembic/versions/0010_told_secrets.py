"""Let a conversation know its secrets again in a later call."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE runs ADD told_secrets bytea, ADD told_until timestamptz;
        CREATE INDEX runs_told ON runs (tenant_id, told_until) WHERE told_until IS NOT NULL;
    """)
