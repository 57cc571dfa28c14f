"""What release 0.1.0 stored in the clear is sealed while the service goes on as before."""

import struct
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

from memory_api.ops import conversion, scrub, worker
from memory_api.store import queries
from memory_api.store.maintenance import conversion as ending
from memory_api.store.maintenance import partitions
from tests.harness.api import ALICE, BOB, ok
from tests.harness.checks import derived_from
from tests.harness.disk import files_holding
from tests.harness.logins import database_of_plain_login
from tests.harness.postgres import create_database, throwaway_server
from tests.harness.retention import count as count_rows
from tests.harness.retention import retain
from tests.harness.service import Command, eventually, serving
from tests.harness.unconverted import unconvert

pytestmark = pytest.mark.slow

TAG, PURPOSE = "zq-oncology", 'zq "care", {x}'
FOR_CARE = {"purposes": [PURPOSE], "readers": ["carers"]}
CARER = {"purposes": [PURPOSE], "groups": ["carers"]}
OWNERS = (ALICE, BOB)
CARD = " ".join(["4111", *["1111"] * 3])


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(conversion, "BATCH", 2)


def stored_by_the_old_release(service, admin):
    for owner in OWNERS:
        admin.remember("Likes tea.", owner)
        admin.remember("Has a scan in May.", owner, tags=[TAG, "other"], **FOR_CARE)
        admin.remember("Takes the tram to the clinic.", owner, tags=[TAG])
        changed = admin.remember("Sees a doctor on Mondays.", owner, tags=[TAG])
        ok(admin.change(changed, tags=["other"]))
    unconvert(service, admin)
    admin.erase(memory_ids=[admin.search("scan", BOB)[0]["id"]])  # Its event is in the clear.
    admin.remember("Has a scan in June.", BOB, tags=[TAG], **FOR_CARE)


def is_in_a_dump(service, admin):
    rows = service.dump("--data-only").decode().splitlines()
    marks = (TAG, "zq ", admin.tenant.keys.names.conceal("carers"))
    return any(str(admin.tenant.id) in row and mark in row for row in rows for mark in marks)


def answers(admin, callers):
    shown = {}
    for name, api in callers.items():
        shown[name] = {
            "all": api.items("/v1/memories"),
            "tagged": api.items("/v1/memories", tag=TAG),
            "events": ok(api.get("/v1/events"))["items"],
        }
        for owner in OWNERS:
            found = api.search("a scan at the clinic", owner, filter={"tags": [TAG, "unused"]})
            shown[name][owner] = found
            query = {"query": "a scan at the clinic", "owners": [owner]}
            results = ok(api.post("/v1/search", json=query))["results"]
            shown[name][owner, "scores"] = [result["score"] for result in results]
            shown[name][owner, "tagged"] = api.items("/v1/memories", owner=owner, tag=TAG)
    rule = {"match": {"tags": [TAG]}, "max_age": "P400D"}
    shown["ruled"] = retain(admin, rule, dry_run=True)["rules"]
    return shown


def test_filters_labels_and_rules_give_the_same_results_after_every_batch(service, admin):
    stored_by_the_old_release(service, admin)
    callers = {"admin": admin, "carer": admin.agent(**CARER), "other": admin.agent()}
    before = answers(admin, callers)
    assert [len(before[name]["tagged"]) for name in callers] == [4, 4, 2]
    assert [len(before[name][ALICE]) for name in callers] == [2, 2, 1]
    assert len(before["carer"]["events"]) == len(before["other"]["events"]) + 1
    assert is_in_a_dump(service, admin)
    batches = count()

    def check():
        assert answers(admin, callers) == before
        next(batches)
        return False

    assert conversion.convert(service.services, check)
    assert next(batches) > 6
    assert answers(admin, callers) == before
    assert not is_in_a_dump(service, admin)


@pytest.mark.parametrize("batches", [0, 1, 4, 8])
def test_writes_inherit_and_expire_alike_wherever_it_has_stopped(service, admin, batches):
    stored_by_the_old_release(service, admin)
    done = count(1)
    if batches:
        conversion.convert(service.services, lambda: next(done) >= batches)
    retain(admin, {"match": {"tags": [TAG]}, "max_age": "P400D"})
    for owner in OWNERS:
        scan, tram = (admin.search(query, owner)[0] for query in ("scan", "tram"))
        heir = admin.remember("Needs a lift.", owner, **derived_from(scan, tram, source="user"))
        assert {name: heir[name] for name in FOR_CARE} == FOR_CARE
        ok(admin.change(tram, purposes=[PURPOSE, "travel"]))

    def check():
        for memory in admin.items("/v1/memories"):
            assert bool(memory["expires_at"]) == (
                TAG in memory["tags"] or "lift" in memory["content"]
            )
        assert len(admin.agent().items("/v1/memories")) == 4
        assert len(admin.agent(**CARER).items("/v1/memories", tag=TAG)) == 4

    check()
    assert conversion.convert(service.services)
    check()
    assert not is_in_a_dump(service, admin)


def test_a_repeated_request_gets_its_reasons_before_and_after_they_are_sealed(service, admin):
    def send():
        body = {"owner": ALICE, "content": f"Her card is {CARD}."}
        return ok(admin.post("/v1/memories", json=body, headers={"Idempotency-Key": "one"}))

    def is_clear():
        return count_rows(service, admin, "idempotency_records", "result::text LIKE '%%card%%'")

    first = send()
    unconvert(service, admin)
    assert is_clear()
    assert send() == first
    assert conversion.convert(service.services)
    assert not is_clear()
    assert send() == first


def test_it_maps_the_vectors_and_indexes_needs_as_a_new_write_does(service, admin, embedder):
    need = "Uses a screen reader."
    admin.remember_all([need, "Likes tea."], kind="fact", provenance={"source": "user"})
    chunks = "SELECT vector::real[], terms FROM chunks WHERE tenant_id = %s ORDER BY record_id"
    (_, indexed), _ = service.sql(chunks, [admin.tenant.id])
    unconvert(service, admin)
    (public,) = embedder.embed_documents([need])
    (vector, terms), _ = service.sql(chunks, [admin.tenant.id])
    assert public @ vector > 0.99
    assert terms != indexed
    assert conversion.convert(service.services)
    (vector, terms), _ = service.sql(chunks, [admin.tenant.id])
    assert abs(public @ vector) < 0.3 * np.linalg.norm(vector)
    assert terms == indexed


def test_several_processes_finish_what_a_failure_left(service, admin, monkeypatch):
    stored_by_the_old_release(service, admin)
    before = answers(admin, {"admin": admin})
    with monkeypatch.context() as patch:
        patch.setattr(queries.conversion, "convert_memories", lambda *_: 1 / 0)
        assert not conversion.convert(service.services)
    assert is_in_a_dump(service, admin)
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(conversion.convert, [service.services] * 3))
    assert answers(admin, {"admin": admin}) == before
    assert not is_in_a_dump(service, admin)


def test_it_runs_by_itself_and_is_followed_by_a_scrub_of_rows_and_statistics(tmp_path):
    with throwaway_server(tmp_path), serving(tmp_path, None) as service:
        with service.new_tenant() as admin:
            stored_by_the_old_release(service, admin)
            admin.erase(memory_ids=[admin.search("scan")[0]["id"]])
        service.sql("ANALYZE")
        (vector,), *_ = service.sql("SELECT vector::real[] FROM chunks WHERE salt IS NULL")
        needles = [TAG.encode(), PURPOSE.encode(), struct.pack(f"={len(vector)}e", *vector)]

        def places():
            service.sql("CHECKPOINT")
            return [files_holding(tmp_path, needle) for needle in needles]

        assert places() == [{"base", "pg_wal"}] * 3
        service.sql("DELETE FROM events")  # ANALYZE passes over an empty table.
        with worker.working(service.services):
            eventually(lambda: service.sql("SELECT converted_through FROM tenants") == [(None,)])
            eventually(lambda: not service.sql("SELECT 1 FROM remains"))
        assert places() == [set()] * 3


def test_a_login_that_only_owns_its_database_converts_and_scrubs_it(postgres, tmp_path):
    with serving(tmp_path, database_of_plain_login(postgres), scrub_wait_seconds=60) as service:
        with service.new_tenant() as admin:
            admin.remember("Has a scan.", tags=[TAG], purposes=[PURPOSE])
        service.sql("UPDATE tenants SET converted_through = %s", ["0" * 32])
        assert conversion.convert(service.services)
        result = scrub.scrub(service.services)
        assert {"revisions", "pg_statistic"} <= set(result.rewritten), result.obstacles


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_table_so_large_that_requests_would_wait_is_rewritten_after_a_days_notice(
    tmp_path, monkeypatch, caplog, is_asked
):
    monkeypatch.setattr(ending, "LARGEST_UNANNOUNCED_BYTES", 0)
    with throwaway_server(tmp_path), serving(tmp_path, None) as service:
        with service.new_tenant() as admin:
            stored_by_the_old_release(service, admin)
        conversion.convert(service.services)
        assert "revisions, events" in caplog.text
        service.clock.advance(hours=23)
        scrub.scrub_if_due(service.services)
        assert files_holding(tmp_path, TAG.encode()) == {"base"}
        if is_asked:
            assert Command(tmp_path).run("scrub").returncode == 0
        else:
            service.clock.advance(hours=1)
            scrub.scrub_if_due(service.services)
        assert files_holding(tmp_path, TAG.encode()) == set()


def test_a_whole_table_that_cannot_be_rewritten_is_not_locked_again_at_each_pass(
    tmp_path, postgres, monkeypatch
):
    tried = []

    def no_room(_, partition, *__):
        tried.append(partition.table)
        return "There is no room."

    monkeypatch.setattr(partitions, "rewrite", no_room)
    monkeypatch.setattr(partitions, "older_readers", lambda *_: [])  # Such as another test's.
    with serving(tmp_path, create_database(postgres)) as service, service.new_tenant():
        service.sql("UPDATE tenants SET converted_through = %s", ["0" * 32])
        conversion.convert(service.services)
        service.clock.advance(days=1)
        for hours, times in ((0, 1), (1, 1), (6, 2)):
            service.clock.advance(hours=hours)
            scrub.scrub_if_due(service.services)
            assert tried.count("revisions") == times
