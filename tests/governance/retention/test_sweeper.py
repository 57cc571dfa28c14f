import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from memory_api.core.ids import Ref
from memory_api.erasure import completion, destroy, expiry
from memory_api.governance.retention import sweeper
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.sealing import seal
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.retention import cache, count, hold, keys_of, retain, sweep

pytestmark = pytest.mark.usefixtures("small_batches")

NOTES = [f"Note {n}." for n in range(8)]


def has_work(service, admin):
    return bool(sweeper.tenants_with_work(service.services, [admin.tenant.id]))


def test_what_has_expired_is_destroyed_with_its_copies_and_nothing_else(
    service, admin, agent, clock
):
    notes = agent.remember_all(NOTES, ttl_seconds=60)
    summary = agent.summarize(notes[0], owner=BOB)
    cache(agent, derived_from=[notes[1]["id"]])
    lasting = agent.remember("Prefers aisle seats.")
    assert not has_work(service, admin)
    clock.advance(seconds=61)
    assert sweep(service, admin) == {"memories": 8, "summaries": 1, "cache_entries": 1}
    assert [keys_of(service, m) for m in (*notes, summary, lasting)] == [0] * 9 + [1]
    tables = ("memories", "revisions", "chunks", "owners", "cache_entries", "edges")
    assert [count(service, admin, table) for table in tables] == [1, 1, 1, 1, 0, 0]
    assert not has_work(service, admin)

    audited = service.sql(
        "SELECT record_ids, counts FROM audit_entries "
        "WHERE tenant_id = %s AND action = 'retention.expire'",
        [admin.tenant.id],
    )
    assert {id_ for ids, _ in audited for id_ in ids} > {m["id"] for m in (*notes, summary)}
    assert max(counts.get("memories", 0) for _, counts in audited) == 3


def test_an_old_revision_goes_without_what_was_made_from_it(service, admin, agent, clock):
    retain(admin, {"match": {"records": ["old_revision"]}, "max_age": "P1D"})
    memory = agent.remember("Prefers aisle seats.")
    summary = agent.summarize(memory)
    ok(agent.change(memory, tags=["travel"]))
    clock.advance(days=2)
    assert sweep(service, admin) == {"revisions": 1}
    ok(agent.read(summary))
    agent.erase(memory_ids=[memory["id"]])
    problem(agent.read(summary), 404)


def test_a_change_that_was_never_reviewed_goes_and_the_memory_stays(service, admin, agent, clock):
    memory = ok(admin.post(f"/v1/memories/{agent.remember('Lives in Porto.')['id']}/confirm"))
    ok(agent.change(memory, content="Lives in Lisbon."), 202)
    clock.advance(days=31)
    assert sweep(service, admin) == {"revisions": 1}
    (found,) = agent.search("lives")
    assert (found["content"], found["pending_revision"]) == ("Lives in Porto.", None)
    assert keys_of(service, memory) == count(service, admin, "chunks") == 1


def test_sweepers_at_once_destroy_each_record_once(service, admin, agent, clock):
    for owner, other in ((ALICE, BOB), (BOB, ALICE)):
        for note in agent.remember_all(NOTES, owner, ttl_seconds=60)[:2]:
            agent.summarize(note, owner=other)
    clock.advance(seconds=61)
    with ThreadPoolExecutor(3) as pool:
        passes = list(pool.map(lambda _: sweep(service, admin), range(3)))
    assert sum(counts.total() for counts in passes) == 20
    assert count(service, admin, "memories") == 0


def test_held_rows_give_a_later_pass_nothing_to_do(service, admin, agent, clock):
    agent.remember_all(NOTES, ttl_seconds=60)
    agent.remember_all(NOTES, BOB, ttl_seconds=60)
    hold(admin)
    agent.erase(memory_ids=[agent.remember("Prefers aisle seats.")["id"]])
    clock.advance(seconds=61)
    assert sweep(service, admin) == {"held": 8, "memories": 8}
    assert not has_work(service, admin)


@pytest.mark.parametrize("target", ["memory_ids", "owner", "purge"])
def test_what_an_erasure_still_needs_is_left_to_it(
    service, admin, agent, clock, monkeypatch, target
):
    memory = agent.remember("Prefers aisle seats.", ttl_seconds=60)
    release = hold(admin)
    if target == "purge":
        ok(admin.change(memory, content="Prefers windows.", purge_history=True))
    else:
        admin.erase(**{target: ALICE if target == "owner" else [memory["id"]]})
    release()
    clock.advance(seconds=61)
    keys = keys_of(service, memory)
    with monkeypatch.context() as patch:
        patch.setattr(completion, "finish", lambda *_: 1 / 0)
        assert sweeper.sweep(service.services, only=admin.tenant.id).failures == 1
    assert keys_of(service, memory) == keys > 0
    assert sweep(service, admin)["erasures"] == 1
    assert keys_of(service, memory) == 0


def test_a_row_that_fails_is_passed_over_and_tried_again(
    service, admin, agent, clock, monkeypatch, caplog
):
    notes = agent.remember_all(NOTES, ttl_seconds=60)
    clock.advance(seconds=61)
    bad, whole = Ref.parse(notes[1]["id"], "mem"), expiry.with_cascade

    def failing(tx, rows):
        if any(row.ref == bad for row in rows):
            raise ValueError(NOTES[1])
        return whole(tx, rows)

    with monkeypatch.context() as patch, caplog.at_level(logging.ERROR):
        patch.setattr(expiry, "with_cascade", failing)
        report = sweeper.sweep(service.services, only=admin.tenant.id)
    assert (report.counts, report.failures) == ({"memories": 7}, 1)
    assert "ValueError" in caplog.text
    assert NOTES[1] not in caplog.text
    assert sweep(service, admin) == {"memories": 1}


def test_rows_that_no_longer_open_still_expire(service, admin, agent, clock):
    agent.summarize(agent.remember("Prefers aisle seats."))
    for table in ("revisions", "owners"):
        service.sql(f"UPDATE {table} SET sealed = 'x' WHERE tenant_id = %s", [admin.tenant.id])
    retain(admin, {"match": {"kinds": ["fact"]}, "max_age": "P1D"})
    clock.advance(days=2)
    assert sweep(service, admin) == {"memories": 1, "summaries": 1}


def test_a_copy_kept_for_a_hold_goes_after_its_release(service, admin, agent):
    memory = agent.remember("Prefers aisle seats.")
    ref, release = Ref.parse(memory["id"], "mem"), hold(admin)
    with service.services.transaction(Caller.service(admin.tenant)) as tx:
        old = queries.memories.revision(tx, ref, 1)
        destroy.retire(tx, ref.space, [old])
        new = seal(tx, old, {"content": "Rewritten.", "fields": {"tags": []}})
        tx.update(old, key_id=new.key_id, sealed=new.sealed)
    assert (sweep(service, admin), keys_of(service, memory)) == ({}, 2)
    release()
    assert (sweep(service, admin), keys_of(service, memory)) == ({"held_copies": 1}, 1)


def test_spent_idempotency_records_and_long_expired_tokens_are_cleared(service, admin, clock):
    for n in range(4):
        body = {"owners": [ALICE], "ttl_seconds": 60}
        ok(admin.post("/v1/tokens", json=body, headers={"Idempotency-Key": str(n)}))
    admin.agent(expires_at=(clock() + timedelta(hours=1)).isoformat())
    clock.advance(hours=23)
    assert sweep(service, admin) == {}
    clock.advance(hours=2)
    assert sweep(service, admin) == {"idempotency_records": 4}
    clock.advance(days=7)
    assert sweep(service, admin) == {"tokens": 4}
    assert len(admin.items("/v1/keys")) == 2
