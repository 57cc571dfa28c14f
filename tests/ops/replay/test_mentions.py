"""Erased words do not come back with a dump, although a replay cannot know them."""

import pytest

from memory_api.erasure.redaction import overwritten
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


@pytest.mark.parametrize("dump_has_memory", [False, True])
def test_a_replaced_cache_entry_or_result_does_not_bring_a_quote_back(deployment, dump_has_memory):
    with deployment.service.new_tenant() as admin:
        run, memory = start(admin), dump_has_memory and admin.remember(SAID)
        cache(admin, "diet", value=SAID), cache(admin, "seat")
        cache(admin, "diet", owner=BOB, value=SAID)
        for key, result in (("order", SAID), ("pay", "Paid.")):
            ok(claim(admin, run, key), 201)
            ok(admin.post(url(run, "actions", key, "confirm"), json={"result": result}))
        dump = deployment.dump()
        cache(admin, "diet", value="None"), cache(admin, "diet", owner=BOB, value="None")
        ok(admin.post(url(run, "actions", "order", "complete"), json={"result": "Done."}))
        bobs = admin.remember(SAID, BOB)  # He has no run.
        admin.erase(memory_ids=[(memory or admin.remember(SAID))["id"], bobs["id"]])

    deployment.restore(dump)
    admin = deployment.client(admin)
    for owner in (ALICE, BOB):
        assert "peanuts" not in admin.get("/v1/export", params={"owner": owner}).text
    assert [cached(admin, key).status_code for key in ("diet", "seat")] == [404, 200]
    assert [a["result"] for a in admin.items(url(run, "actions"))] == ["[erased]", "Paid."]


def test_the_ledger_vouches_for_only_the_oldest_of_a_large_cache(deployment, monkeypatch):
    monkeypatch.setattr(overwritten, "_MOST_CACHED", 2)
    keys = ("first", "diet", "second", "third")
    with deployment.service.new_tenant() as admin:
        for key in keys:
            cache(admin, key, value=SAID if key == "diet" else "None")
        dump = deployment.dump()
        cache(admin, "diet", value="None")
        admin.erase(memory_ids=[admin.remember(SAID)["id"]])
        assert [cached(admin, key).status_code for key in keys] == [200] * 4

    deployment.restore(dump)
    admin = deployment.client(admin)
    assert [cached(admin, key).status_code for key in keys] == [200, 404, 200, 404]


def test_an_id_that_a_later_report_replaced_does_not_come_back(deployment):
    with deployment.service.new_tenant() as admin:
        run, ids = start(admin), {"mail": ("karl-7", "m-7"), "pay": ("re_81", "re_81")}
        for key, (first, _) in ids.items():
            ok(claim(admin, run, key), 201)
            ok(admin.post(url(run, "actions", key, "confirm"), json={"external_id": first}))
        dump = deployment.dump()
        for key, (_, last) in ids.items():
            ok(admin.post(url(run, "actions", key, "complete"), json={"external_id": last}))
        admin.erase(mentions={"owner": ALICE, "text": "Karl"})

    deployment.restore(dump)
    actions = deployment.client(admin).items(url(run, "actions"))
    assert [action["external_id"] for action in actions] == ["[erased]", "re_81"]


def test_a_mention_leaves_another_owners_copy_of_a_run_and_none_of_their_others(deployment):
    def keep(run, name, value, **fields):
        puts = [{"name": name, "value": value}]
        ok(admin.post(url(run, "records"), json={"put": puts, **fields}))

    def values(api, run):
        return [record["value"] for record in api.items(url(run, "records"))]

    with deployment.service.new_tenant() as admin:
        original, copy, own = start(admin), start(admin, BOB), start(admin, BOB)
        keep(original, "ex", "Karl left."), keep(own, "boss", "Karl called.")
        keep(copy, "ex", "Karl left.", copied_from=original["id"]), keep(copy, "draft", "Karl")
        cache(admin, owner=BOB)
        dump = deployment.dump()
        keep(copy, "draft", "Empty"), cache(admin, owner=BOB)
        asked = {"mentions": {"owner": ALICE, "text": "Karl"}}
        assert admin.erase(**asked, dry_run=True)["counts"]["runs_redacted"] == 2
        assert admin.user().erase(**asked)["counts"]["runs_redacted"] == 1  # She is told of hers.
        keep(copy, "late", "Ask Karl.")
        assert values(admin, copy) == ["[erased] left.", "Empty", "Ask [erased]."]

    deployment.restore(dump)
    admin = deployment.client(admin)
    assert [values(admin, run) for run in (copy, own)] == [["[erased] left."], ["Karl called."]]
    ok(cached(admin, owner=BOB))
