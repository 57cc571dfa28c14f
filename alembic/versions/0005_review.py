"""Review periods, who wrote what, and no expiry as pending for what a person made."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_TABLES = ("memories", "revisions", "edges", "policy_versions")
_A_PERSONS = "(r.source = 'user' OR r.trust = 'confirmed') AND r.hidden_at IS NULL"
_AWAITS = f"{_A_PERSONS} AND r.waiting_since IS NOT NULL AND r.active_from IS NOT NULL"
_OF_MEMORY = "(m.space, m.id) = (r.space, r.record_id) AND m.hidden_at IS NULL"


def upgrade() -> None:
    op.execute("ALTER TABLE revisions ADD pauses timestamptz[]")
    for table, column, for_stored_rows in (
        ("revisions", "by_person", "false"),
        ("runs", "only_by_tokens", "false"),
        ("run_records", "by_token", "false"),
        ("tenants", "needs_upgrade", "true"),
    ):
        op.execute(f"ALTER TABLE {table} ADD {column} boolean NOT NULL DEFAULT {for_stored_rows}")
        op.execute(f"ALTER TABLE {table} ALTER {column} SET DEFAULT false")
    # The policies would hide every row from a login that only owns the tables.
    for table in _TABLES:
        op.execute(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
    _take_back_lapses()
    for table in _TABLES:
        op.execute(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")


def _take_back_lapses() -> None:
    """A lapse is the end of a pending memory's time for review. Its heirs share the instant."""
    lapses = _run("""
        SELECT tenant_id, expires_at FROM memories
        WHERE status = 'pending' AND hidden_at IS NULL
          AND expires_at < coalesce(least(asked_expiry, inherited_expiry), 'infinity')
    """).all()
    for tenant in {tenant for tenant, _ in lapses}:
        times = [at for of, at in lapses if of == tenant]
        heirs = _run(
            f"SELECT space, record_id, number FROM revisions r WHERE tenant_id = :tenant "
            f"AND {_A_PERSONS} AND inherited_expiry = ANY(:times)",
            tenant=tenant,
            times=times,
        )
        for space, id_, number in heirs.all():
            row = {"space": space, "id": id_, "n": number}
            row |= {"times": times, "at": _lasting_expiry(row, set(times))}
            for table, key in (("revisions", "record_id, number"), ("memories", "id, revision")):
                _run(
                    f"UPDATE {table} SET inherited_expiry = :at, expires_at = CASE "
                    "WHEN expires_at = inherited_expiry THEN least(asked_expiry, :at) "
                    f"ELSE expires_at END WHERE (space, {key}) = (:space, :id, :n)",
                    **row,
                )
    op.execute(f"""
        UPDATE memories m SET expires_at = least(r.asked_expiry, r.inherited_expiry)
        FROM revisions r WHERE {_OF_MEMORY} AND m.status = 'pending' AND {_AWAITS}
    """)
    op.execute(f"""
        UPDATE revisions r SET expires_at = least(r.asked_expiry, r.inherited_expiry)
        FROM memories m WHERE {_OF_MEMORY} AND m.revision <> r.number AND {_AWAITS}
    """)
    # The rules are sealed, so the sweeper applies them again.
    _run(
        "UPDATE policy_versions SET applied_at = NULL "
        "WHERE kind = 'retention' AND tenant_id = ANY(:tenants)",
        tenants=list({tenant for tenant, _ in lapses}),
    )


def _lasting_expiry(revision: dict[str, Any], lapses: set[datetime]) -> datetime | None:
    """The first expiry among a revision's ancestors that is not a lapse."""
    times, seen, waiting = set(), set(), [revision]
    while waiting:
        sources = _run(
            "SELECT source_space, source_id FROM edges WHERE source_type = 'memory' "
            "AND (space, record_id, revision) = (:space, :id, :n)",
            **waiting.pop(),
        )
        for space, id_ in set(sources.all()) - seen:
            seen.add((space, id_))
            for number, *its_times in _run(
                "SELECT revision, asked_expiry, expires_at FROM memories "
                "WHERE (space, id) = (:space, :id) AND hidden_at IS NULL",
                space=space,
                id=id_,
            ).all():
                times.update(filter(None, its_times))
                waiting.append({"space": space, "id": id_, "n": number})
    return min(times - lapses, default=None)


def _run(statement: str, **values: Any) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(statement), values)
