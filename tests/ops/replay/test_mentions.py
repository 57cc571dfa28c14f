"""Erased words do not come back with a dump, although a replay cannot know them."""

import pytest

from tests.harness.api import ALICE, BOB, ok
from tests.harness.retention import cache, cached
from tests.harness.runs import claim, start, url

pytestmark = pytest.mark.slow

SAID = "I am allergic to peanuts."


def test_it_stays_out_of_ids_and_of_what_had_been_replaced(deployment):
    def report(key, outcome, **told):
        ok(admin.post(url(run, "actions", key, outcome), json=told))

    def keep(**values):
        puts = [{"name": name, "value": value} for name, value in values.items()]
        ok(admin.post(url(run, "records"), json={"put": puts}))

    with deployment.service.new_tenant() as admin:
        run = start(admin, external_id="karl-1")
        cache(admin, "ex", value="Karl"), cache(admin, "seat")
        keep(ex="Karl", karl=1, seat="aisle")
        ok(claim(admin, run, "pay-karl"), 201)
        report("pay-karl", "confirm", result="Sent to Karl.", external_id="karl-7")
        ok(claim(admin, run, "mail-karl", needs_approval=True), 200)
        dump = deployment.dump()
        cache(admin, "ex", value="No one"), keep(ex="No one")
        report("pay-karl", "complete", result="Done.")
        ok(claim(admin, run, "call-karl", needs_approval=True), 200)
        admin.erase(mentions={"owner": ALICE, "text": "Karl"})
        for action in ok(admin.get(url(run)))["obligations"]:
            ok(admin.post(url(run, "actions", action["key"], "approve")))
            ok(claim(admin, run, action["key"]), 201)

    deployment.restore(dump)
    admin = deployment.client(admin)
    assert "karl" not in admin.get("/v1/export", params={"owner": ALICE}).text.lower()
    assert [cached(admin, key).status_code for key in ("ex", "seat")] == [404, 200]
    assert [record["value"] for record in admin.items(url(run, "records"))] == [1, "aisle"]
    assert len(admin.items("/v1/runs", external_id="karl-1")) == 1
    for key in ("pay-karl", "mail-karl", "call-karl"):
        ok(claim(admin, run, key), 200)


def test_a_replaced_record_goes_only_if_the_dump_lacks_the_erased_words(deployment):
    def keep(run, **values):
        puts = [{"name": name, "value": value} for name, value in values.items()]
        ok(admin.post(url(run, "records"), json={"put": puts}))

    with deployment.service.new_tenant() as admin:
        alices, bobs = start(admin), start(admin, BOB)
        memories = [admin.remember(SAID, BOB)]
        for run in (alices, bobs):
            keep(run, draft=f"Note. {SAID}", seat="aisle")
        dump = deployment.dump()
        memories.append(admin.remember(SAID))
        for run, memory in zip((bobs, alices), memories, strict=True):
            keep(run, draft="Empty")
            admin.erase(memory_ids=[memory["id"]])

    deployment.restore(dump)
    admin = deployment.client(admin)
    left = [[r["value"] for r in admin.items(url(run, "records"))] for run in (alices, bobs)]
    assert left == [["aisle"], ["Note. [erased]", "aisle"]]
