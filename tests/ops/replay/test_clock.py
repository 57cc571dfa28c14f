"""An erasure, and its replay, do the same whatever the clock says."""

import pytest

from memory_api.core.ids import Ref
from memory_api.ops import worker
from tests.harness.api import ALICE, BOB, ok
from tests.harness.retention import hold, retain
from tests.harness.runs import said, shown, start, step

pytestmark = pytest.mark.slow

FACT = "Is allergic to peanuts."


def test_with_the_clock_set_back_runs_are_redacted_and_a_replay_does_the_same(deployment):
    with deployment.service.new_tenant() as admin:
        erased, corrected = admin.remember_all([FACT, "Lives in Graz."])
        run = step(admin, start(admin), messages=[said(f"{FACT} Lives in Graz.")])
        dump = deployment.dump()
        deployment.service.clock.advance(days=-30)
        assert admin.erase(memory_ids=[erased["id"]])["counts"]["runs_redacted"] == 1
        ok(admin.change(corrected, content="Lives in Linz.", purge_history=True))
        assert "[erased] [erased]" in shown(admin, run)

    deployment.restore(dump)
    admin = deployment.client(admin)
    assert "[erased] [erased]" in shown(admin, run)
    assert admin.items("/v1/memories", owner=ALICE) == []


def test_a_run_that_had_expired_only_by_a_fast_clock_comes_back_redacted(admin, clock):
    retain(admin, {"match": {"records": ["run"]}, "max_age": "P10D"})
    memory, run = admin.remember(FACT), start(admin, task=FACT)
    clock.advance(days=20)
    try:
        assert admin.get(f"/v1/runs/{run['id']}").status_code == 404
        admin.erase(memory_ids=[memory["id"]])
    finally:
        clock.advance(days=-20)
    assert ok(admin.get(f"/v1/runs/{run['id']}"))["task"] == "[erased]"


def test_a_cutoff_hides_nothing_made_later_and_ends_with_its_hold(service, admin, clock):
    admin.remember("Likes tea.", BOB), admin.remember("Likes tea.")
    release, _ = hold(admin), hold(admin, BOB)
    clock.advance(days=20)
    try:
        erasure = admin.erase(owner=ALICE)
    finally:
        clock.advance(days=-20)
    later = admin.remember(FACT)
    ok(admin.read(later))

    release()
    worker.run_jobs(service.services)
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["status"] == "completed"
    ok(admin.read(later))


@pytest.mark.parametrize("days", [-30, 30])
def test_a_replay_finds_the_same_matches_whatever_the_clock_said(deployment, days):
    service = deployment.service
    with service.new_tenant() as admin:
        admin.remember("Likes tea.", BOB)
        fields = ({"subjects": [ALICE]}, {"provenance": {"ref": "doc/1"}})
        matching = [admin.remember(FACT, BOB, **each) for each in fields]
        service.clock.advance(days=days)
        for target in ({"subject": ALICE}, {"provenance_ref": "doc/1"}):
            admin.erase(**target)
        service.clock.advance(days=-days)
        # The entries name neither of these. One is as old as a dump's, and one came later.
        for old, each in zip(matching, fields, strict=True):
            space, id_ = Ref.parse(old["id"], "mem")
            ((last,),) = service.sql("SELECT last_id FROM owners WHERE space = %s", [space])
            service.sql("UPDATE owners SET last_id = %s WHERE space = %s", [id_ - 2, space])
            service.clock.advance(days=-1)
            admin.remember(FACT, BOB, **each)
            service.clock.advance(days=1)
            service.sql("UPDATE owners SET last_id = %s WHERE space = %s", [last, space])
        admin.remember("Came later.", BOB, subjects=[ALICE], provenance={"ref": "doc/1"})
        service.sql("DELETE FROM ledger_marks; DELETE FROM erasures")
        left = [memory["content"] for memory in admin.items("/v1/memories", owner=BOB)]
    assert sorted(left) == ["Came later.", "Likes tea."]
