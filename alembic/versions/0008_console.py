"""Find erasures by owner, and the user behind a sign-in's audit entries."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("ALTER TABLE erasures ADD spaces uuid[]")
    op.execute(
        "CREATE INDEX audit_entries_sign_ins ON audit_entries (tenant_id, at) "
        "WHERE action IN ('console.link', 'console.sign_in')"
    )
