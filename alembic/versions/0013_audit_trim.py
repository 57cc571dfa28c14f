"""Find the audit entries that account for absent ones."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute(
        "CREATE INDEX audit_entries_absences ON audit_entries (tenant_id, sequence) "
        "WHERE action IN ('audit.gap', 'audit.trim')"
    )
