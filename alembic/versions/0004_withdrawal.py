"""Withdrawn memories."""

from alembic import op

revision = "0004"
down_revision = "0003"

SHOWN = """
    ((sensitivity = 'normal' AND readers = '{}' AND purposes = '{}') OR
    (current_setting('memsteward.governed', true) = '*' OR
    strpos(current_setting('memsteward.governed', true), space::text) > 0) OR
    (strpos(current_setting('memsteward.sensitivities', true), sensitivity) > 0 AND
    (cardinality(readers) = 0 OR readers && current_setting('memsteward.readers', true)::text[])
    AND (cardinality(purposes) = 0 OR purposes &&
    current_setting('memsteward.purposes', true)::text[])))
    AND (withdrawn_at IS NULL OR (current_setting('memsteward.in_person', true) = '*' OR
    strpos(current_setting('memsteward.in_person', true), space::text) > 0))
"""
WALL = f"""
    CASE WHEN current_setting('memsteward.sole', true) = tenant_id::text || space::text THEN {SHOWN}
    WHEN tenant_id = nullif(current_setting('memsteward.tenant', true), '')::uuid THEN
    (current_setting('memsteward.spaces', true) = '*' OR
    strpos(current_setting('memsteward.spaces', true), space::text) > 0) AND {SHOWN} ELSE false END
"""


def upgrade() -> None:
    op.execute("ALTER TABLE erasures ADD by_model boolean NOT NULL DEFAULT false")
    op.execute("ALTER TABLE erasures ADD withdrawn jsonb NOT NULL DEFAULT '{}'")
    for table in ("memories", "revisions"):
        op.execute(f"ALTER TABLE {table} ADD withdrawn_at timestamptz, ADD withdrawn_with text[]")
    op.execute(
        "CREATE INDEX revisions_withdrawn ON revisions (tenant_id, space) "
        "WHERE withdrawn_at IS NOT NULL"
    )
    op.execute("ALTER TABLE memories ADD erase_at timestamptz")
    op.execute(
        "CREATE INDEX memories_erasing ON memories (tenant_id, erase_at) WHERE erase_at IS NOT NULL"
    )
    op.execute("ALTER TABLE runs ADD has_token_records boolean NOT NULL DEFAULT false")
    op.execute(f"ALTER POLICY wall ON memories USING ({WALL})")
