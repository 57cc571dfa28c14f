"""Drop the packed blocks: the index in memory takes their place."""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("DROP TABLE chunk_blocks, packing_tasks")
    # Blocks that were deleted earlier may still be in the write-ahead log.
    op.execute(
        "UPDATE remains SET table_name = NULL, in_space = NULL WHERE table_name = 'chunk_blocks'"
    )
