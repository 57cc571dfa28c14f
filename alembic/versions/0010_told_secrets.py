"""Let a conversation know its secrets again in a later call."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("ALTER TABLE runs ADD told_secrets bytea")
