import pytest

from tests.harness.api import ok
from tests.harness.checks import path

pytestmark = pytest.mark.slow


def test_what_a_user_withdrew_is_still_due_for_erasure_after_a_restore(deployment):
    admin = deployment.service.new_tenant()
    pay, diet = admin.say("I earn 90k a year.", "I'm vegetarian.")
    dump = deployment.dump()
    assert ok(admin.chat("Forget my salary."))["withdrawn"] == [pay["id"]]
    before = ok(admin.get(path(pay)))

    deployment.restore(dump)
    admin = deployment.client(admin)
    after = ok(admin.get(path(pay)))
    assert (after["status"], after["reasons"]) == ("pending", before["reasons"])
    assert after["expires_at"][:16] == before["expires_at"][:16]
    assert [memory["id"] for memory in admin.search("What do I earn and eat?")] == [diet["id"]]
