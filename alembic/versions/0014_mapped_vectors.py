"""The salt of each vector's map. `ops.conversion` maps the vectors that are stored."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.execute("ALTER TABLE chunks ADD salt bigint")
