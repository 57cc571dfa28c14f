import pytest

from memory_api.governance.audit import verification
from memory_api.governance.audit.chain import Passes
from tests.harness.api import ALICE, ok

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("server", ["stopped", "running"])
def test_a_restore_leaves_a_reported_gap_in_the_audit_log_and_the_same_receipt_key(
    deployment, server
):
    with deployment.service.new_tenant() as admin:
        admin.remember("Has asthma.")
        dump = deployment.dump("pg_restore")
        admin.erase(owner=ALICE)
        published = ok(admin.get("/.well-known/jwks.json"))
    deployment.service.new_tenant().close()
    Passes(deployment.service.services).run()
    if server == "stopped":
        deployment.restore(dump)
    else:
        deployment.load_over(dump)
        Passes(deployment.service.services).run()
    kept, made_since = verification.verify_all(deployment.service.services)
    assert kept.faults == made_since.faults == []
    assert kept.acknowledged[0].startswith("entries 2 to 4 are missing (acknowledged after a rest")
    assert "missing, with the tenant" in made_since.acknowledged[0]
    assert ok(deployment.client(admin).get("/.well-known/jwks.json")) == published
