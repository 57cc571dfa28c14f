import pytest

from tests.harness.api import BOB, ok
from tests.harness.checks import decide, derived_from

pytestmark = pytest.mark.slow

SECRET = {"purposes": ["fertility-treatment"], "readers": ["ivf-clinic"]}


def test_a_restore_keeps_the_labels_that_were_passed_on_by_a_source_that_has_gone(site):
    admin = site.admin
    stranger, clinic = admin.agent(), admin.agent("ivf-clinic", purposes=SECRET["purposes"])
    source = admin.remember("Has a scan in May.")
    heir = admin.remember("Needs a lift.", BOB, **derived_from(source, source="user"))
    ok(stranger.change(heir, content="Needs a taxi."), 202)
    site.back_up("data")
    closed = ok(admin.change(source, **SECRET))["memory"]
    ok(admin.change(closed, tags=["health"], purge_history=True))
    assert stranger.read(heir).status_code == 404
    site.back_up("keys")
    with site.restored() as (_, _, restored):
        stranger, clinic = restored.with_key(stranger.key), restored.with_key(clinic.key)
        assert stranger.read(heir).status_code == 404
        assert SECRET.items() <= ok(clinic.read(heir)).items()
        ok(decide(restored, "approve", heir))
        assert ok(clinic.read(heir))["content"] == "Needs a taxi."
        assert stranger.read(heir).status_code == 404
