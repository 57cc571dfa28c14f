"""Pins and replaced facts."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE memories
            ADD pinned boolean NOT NULL DEFAULT false,
            ADD superseded_by bigint,
            ADD link_is_inferred boolean NOT NULL DEFAULT false,
            ADD restated_at timestamptz
    """)
    op.execute("CREATE INDEX memories_pinned ON memories (space) WHERE pinned")
    op.execute(
        "CREATE INDEX memories_superseded ON memories (space, superseded_by) "
        "WHERE superseded_by IS NOT NULL"
    )
    op.execute("ALTER TABLE revisions ADD slots bigint[]")
    op.execute("CREATE INDEX revisions_slots ON revisions (space) WHERE slots <> '{}'")
