import pytest

from tests.harness.api import ok

pytestmark = pytest.mark.slow


def test_a_restore_keeps_pins_and_links_and_goes_on_linking(site):
    berlin = site.admin.remember("Lives in Berlin.")
    lisbon = site.admin.remember("Lives in Lisbon.", pinned=True)
    site.back_up("data", "keys")
    with site.restored() as (_, _, admin):
        assert ok(admin.read(berlin))["superseded_by"] == lisbon["id"]
        paris = admin.remember("Lives in Paris.")
        assert ok(admin.read(lisbon)) == {**lisbon, "superseded_by": paris["id"]}
