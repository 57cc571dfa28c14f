"""The migration takes back the expiries as pending that 0.1.0 gave to what a person made."""

from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from memory_api.db import migrations
from tests.harness.api import ok
from tests.harness.checks import ORDER, decide, derived_from
from tests.harness.retention import sweep
from tests.harness.service import serving


def test_what_was_left_in_review_waits_for_a_person(tmp_path, own_database):
    with serving(tmp_path, own_database) as service, service.new_tenant() as admin:
        agent, alice = admin.agent(), admin.user()
        source = alice.remember("Moved north.")
        returned = alice.remember("Lives in Oslo.", **derived_from(source))
        ok(alice.change(source, content="Moved south."))
        lasting = alice.remember("Is abroad.", ttl_seconds=60 * 86_400)
        pending = agent.remember(ORDER["content"], **derived_from(lasting, source="tool"))
        approved = ok(decide(alice, "approve", agent.remember("Rich.", **derived_from(pending))))

        lapse = [pending["expires_at"]]
        for table in ("memories", "revisions"):
            service.sql(
                f"UPDATE {table} SET inherited_expiry = %s WHERE trust = 'confirmed'", lapse
            )
        left = "trust = 'confirmed' OR status = 'pending'"
        service.sql(f"UPDATE memories SET expires_at = %s WHERE {left}", lapse)
        service.sql("ALTER TABLE revisions DROP pauses, DROP by_person")
        service.sql("ALTER TABLE runs DROP only_by_tokens")
        service.sql("ALTER TABLE run_records DROP by_token")
        service.sql("ALTER TABLE tenants DROP needs_upgrade")
        scripts = ScriptDirectory.from_config(migrations.alembic_config())
        with (
            migrations.engine(own_database).begin() as connection,
            Operations.context(MigrationContext.configure(connection)),
        ):
            scripts.get_revision("0005").module.upgrade()

        service.clock.advance(days=31)
        sweep(service, admin)
        assert alice.read(pending).status_code == 404
        assert ok(alice.read(returned))["expires_at"] is None
        assert ok(alice.read(approved))["expires_at"] == lasting["expires_at"]
