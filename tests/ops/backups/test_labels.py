from unittest.mock import patch

import pytest

from memory_api.ops import conversion
from memory_api.store import labels
from tests.harness.api import BOB, ok
from tests.harness.checks import decide, derived_from
from tests.harness.unconverted import unconvert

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


def as_release_0_1_0_did(tx, revision, *, before):
    """It wrote no entry for the labels that a memory inherited."""
    if before == revision.number:
        its = labels.of(tx, revision)
        readers = [tx.keys.names.conceal(name) for name in its.readers]
        named = {"readers": readers, "purposes": its.purposes, "sensitivity": its.sensitivity}
        tx.write_to_ledger("labels", memory=revision.ref, written=revision.created_at, **named)


@pytest.mark.parametrize("is_upgraded_first", [False, True])
@pytest.mark.parametrize("tighter", [SECRET, {"sensitivity": "restricted"}], ids=["names", "level"])
def test_so_it_does_with_those_that_release_0_1_0_passed_on(site, tighter, is_upgraded_first):
    admin, stranger = site.admin, site.admin.agent()
    source, apart = admin.remember("Has a scan in May."), admin.remember("Likes tea.")
    heir = admin.remember("Needs a lift.", BOB, **derived_from(source, source="user"))
    next_heir = admin.remember("Is out on Monday.", BOB, **derived_from(heir, source="user"))
    unconvert(site.service, admin)
    site.back_up("data")
    with patch.object(labels, "write_to_ledger", as_release_0_1_0_did):
        closed = ok(admin.change(source, **tighter))["memory"]
        ok(admin.change(closed, tags=["health"], purge_history=True))
    if is_upgraded_first:
        assert conversion.convert(site.service.services)
    site.back_up("keys")
    with site.restored() as (_, _, restored):
        for memory in (heir, next_heir):
            assert tighter.items() <= ok(restored.read(memory)).items()
        seen = restored.with_key(stranger.key).items("/v1/memories")
        assert [memory["id"] for memory in seen] == [apart["id"]]
