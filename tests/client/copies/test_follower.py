import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from memory_api.governance.events import prune_events
from memory_api.governance.retention.sweeper import sweep_expired
from memsteward import Invalid, Unauthenticated, Unreachable
from memsteward.copies import follower as following
from tests.harness.api import ALICE, BOB, ok
from tests.harness.caches import HOST
from tests.harness.examples import code_blocks, run_example
from tests.harness.service import eventually

pytestmark = pytest.mark.slow
VECTOR_STORES = ["qdrant", "chroma", "pinecone"]
each_store = pytest.mark.parametrize("store", ["redis", "memcached", *VECTOR_STORES], indirect=True)
each_vector_store = pytest.mark.parametrize("store", VECTOR_STORES, indirect=True)


class Line(httpx.HTTPTransport):
    """The way to memsteward, which can be cut."""

    is_cut = False

    def handle_request(self, request):
        if self.is_cut:
            raise httpx.ConnectError("cut")
        return super().handle_request(request)


def test_the_example_prints_what_its_page_says(admin, agent, redis, tmp_path):
    page = "how-to/copies.md"
    output = run_example(
        page,
        MEMSTEWARD_URL=agent.url,
        MEMSTEWARD_KEY=agent.key,
        MEMSTEWARD_ADMIN_KEY=admin.key,
        REDIS_URL=f"redis://{HOST}:{redis.server.port}",
        FOLLOWER_FILE=str(tmp_path / "follower.json"),
        no_proxy="*",
    )
    assert output.splitlines() == re.findall(r"^# (.*)", code_blocks(page, "python")[0], re.M) != []


@each_store
def test_copies_go_with_their_memories_and_no_others(
    service, admin, client, clock, store, follower, remember, copy
):
    follower(store).catch_up()
    erased, corrected = remember("Keeps bees."), remember("Drives a van.")
    withdrawn = client.correct(remember("Plays chess.").id, 1, tags=["games"]).memory
    told = remember("We took the ferry. Is allergic to peanuts.", kind="episode")
    quoted = remember("Is allergic to peanuts.")
    brief, bobs = remember("Is in Porto.", ttl_seconds=600), remember("Rows.", BOB)
    stays = remember("Likes jazz.")
    every = [erased, corrected, withdrawn, told, brief, bobs, stays]
    copy(store, *every)
    assert store.held() == {memory.id for memory in every}

    admin.erase(memory_ids=[erased.id, quoted.id])
    assert "[erased]" in client.get_memory(told.id).content
    client.correct(corrected.id, 1, content="Rides a tram.")
    ok(admin.token().delete(f"/v1/memories/{withdrawn.id}"), 202)
    client.correct(stays.id, 1, tags=["music"])
    admin.erase(owner=BOB)
    clock.advance(minutes=11)
    sweep_expired(service.services, admin.tenant)
    follower(store).catch_up()
    assert store.held() == {stays.id}


@each_store
def test_tenants_that_share_a_store_delete_only_their_own_copies(
    service, connect, admin, clock, store, follower, remember, tmp_path
):
    with service.new_tenant() as other:
        theirs = [other.remember(text)["id"] for text in ("Rows.", "Skis.")]
        erased, bobs = remember("Keeps bees."), remember("Sings.", BOB)
        expired = remember("Is in Porto.", "user:carol", ttl_seconds=600)
        for id_ in (*theirs, erased.id, bobs.id, expired.id):
            store.write({"memory_id": id_})
        admin.erase(memory_ids=[erased.id]), admin.erase(owner=BOB)
        clock.advance(minutes=11)
        sweep_expired(service.services, admin.tenant)
        admin.items("/v1/events")  # Numbers them.
        clock.advance(days=31)
        prune_events(service.services, admin.tenant)
        assert admin.items("/v1/events") == []
        follower(store).catch_up()
        assert store.held() == {*theirs}

        store.write({"memory_id": (ours := remember("Likes jazz.").id)})
        other.erase(memory_ids=theirs[:1])
        following.Follower(connect(other), {"same": store.copies}, tmp_path / "other").catch_up()
    follower(store).catch_up()
    assert store.held() == {theirs[1], ours}


@each_store
def test_a_copy_written_just_after_an_erasure_does_not_stay(admin, store, follower, remember, copy):
    memory = remember("Keeps bees.")
    admin.erase(memory_ids=[memory.id])
    follower(store).catch_up()
    copy(store, memory)
    assert store.held() == set()


@each_store
def test_after_a_pruned_feed_every_copy_is_checked(
    service, admin, client, clock, store, follower, remember, monkeypatch
):
    monkeypatch.setattr(following, "_AT_ONCE", 2)
    erased, corrected, stays = map(remember, ["Keeps bees.", "Drives a van.", "Likes jazz."])
    follower(store).catch_up()
    for id_ in (erased.id, corrected.id, stays.id, "not-a-memory"):
        store.write({"memory_id": id_})
    admin.erase(memory_ids=[erased.id])
    client.correct(corrected.id, 1, content="Rides a tram.")
    admin.items("/v1/events")  # Numbers them.
    clock.advance(days=31)
    prune_events(service.services, admin.tenant)
    assert admin.items("/v1/events") == []
    follower(store, recheck_seconds=None).catch_up()
    assert store.held() == {stays.id, "not-a-memory"}


@each_vector_store
def test_a_copy_of_the_new_words_outlives_their_correction(client, store, follower, remember, copy):
    follower(store).catch_up()
    old = remember("Drives a van.")
    copy(store, old)
    store.write({"memory_id": old.id})
    copy(store, client.correct(old.id, 1, content="Rides a tram.").memory)
    client.correct(old.id, 2, tags=["travel"])
    before = {version for id_, version in store.copies.listed() if id_ == old.id}
    follower(store, recheck_seconds=0).catch_up()
    (after,) = [version for id_, version in store.copies.listed() if id_ == old.id]
    with store.copies.storing(client, old) as stale:
        assert before - {None, stale["memory_id_version"]} == {after}
    assert store.held() == {old.id}


@each_vector_store
def test_a_copy_of_several_memories_goes_with_any(admin, store, follower, remember):
    bees, jazz = remember("Keeps bees."), remember("Likes jazz.")
    store.write({"memory_id": [bees.id, jazz.id]})
    follower(store).catch_up()
    assert len(store.held()) == 1
    admin.erase(memory_ids=[jazz.id])
    follower(store).catch_up()
    assert store.held() == set()


@pytest.mark.parametrize("store", ["chroma", "pinecone"], indirect=True)
def test_a_record_under_the_memorys_own_id_is_a_copy(admin, store, follower, remember):
    bees, jazz = remember("Keeps bees."), remember("Likes jazz.")
    for memory in (bees, jazz):
        store.write({"topic": "hobbies"}, memory.id)
    follower(store).catch_up()
    admin.erase(memory_ids=[bees.id])
    follower(store).catch_up()
    assert store.held() == {jazz.id}


@each_store
def test_an_owners_erasure_takes_more_than_a_page_of_copies(admin, store, follower):
    follower(store).catch_up()
    for memory in admin.remember_all([f"Note {n}." for n in range(120)], index=False):
        store.write({"memory_id": memory["id"]})
    assert len({id_ for id_, _ in store.copies.listed() if id_.startswith("mem_")}) == 120
    admin.erase(owner=ALICE)
    follower(store).catch_up()
    assert store.held() == set()


def test_a_hold_keeps_no_copy_outside(service, admin, clock, qdrant, follower, remember, copy):
    follower(qdrant).catch_up()
    copy(qdrant, remember("Keeps bees."), remember("Is in Porto.", BOB, ttl_seconds=600))
    for owner in (ALICE, BOB):
        ok(admin.post("/v1/holds", json={"owner": owner, "reason": "A dispute."}))
    assert admin.erase(owner=ALICE)["status"] == "held"
    clock.advance(minutes=11)
    sweep_expired(service.services, admin.tenant)
    follower(qdrant).catch_up()
    assert qdrant.held() == set()


def test_a_withdrawn_memorys_earlier_revision_is_not_copied(admin, client, qdrant, remember, copy):
    first = remember("Plays chess.")
    client.correct(first.id, 1, tags=["games"])
    ok(admin.token().delete(f"/v1/memories/{first.id}"), 202)
    copy(qdrant, first)
    assert qdrant.held() == set()


def test_the_daily_check_finds_a_late_copy_and_keeps_a_current_one(
    admin, client, qdrant, follower, remember
):
    bees, van, chess = map(remember, ["Keeps bees.", "Drives a van.", "Plays chess."])
    admin.erase(memory_ids=[bees.id])
    client.correct(van.id, 1, content="Rides a tram.")
    client.correct(chess.id, 1, tags=["games"])
    ok(admin.token().delete(f"/v1/memories/{chess.id}"), 202)
    follower(qdrant).catch_up()
    for memory in (bees, van, chess):
        qdrant.write({"memory_id": memory.id})
    follower(qdrant).catch_up()
    assert len(qdrant.held()) == 3
    follower(qdrant, recheck_seconds=0).catch_up()
    assert qdrant.held() == {van.id}
    assert admin.items("/v1/audit", action="memory.read") == []


def test_a_store_that_is_down_holds_up_no_other_and_catches_up(
    admin, pinecone, qdrant, follower, remember, copy
):
    memory = remember("Keeps bees.")
    for store in (pinecone, qdrant):
        copy(store, memory)
    follower(pinecone, qdrant).catch_up()
    admin.erase(memory_ids=[memory.id])
    pinecone.index.fails = lambda path: path == "/vectors/delete" and 403
    with pytest.raises(Exception, match="'store-0' has not caught up"):
        follower(pinecone, qdrant).catch_up()
    assert (pinecone.held(), qdrant.held()) == ({memory.id}, set())
    pinecone.index.fails = lambda path: None
    follower(pinecone, qdrant).catch_up()
    assert pinecone.held() == set()


def test_it_runs_through_outages_and_a_snapshot_brings_nothing_back(
    admin, connect, redis, follower, remember, copy, caplog
):
    bees, jazz = remember("Keeps bees."), remember("Likes jazz.")
    copy(redis, bees, jazz)
    line, stop = Line(), Event()
    running = follower(redis, client=connect(admin, transport=line))
    running.catch_up()
    redis.raw.save()
    with ThreadPoolExecutor() as threads:
        ended = threads.submit(running.run, stop, pause_seconds=0.01)
        try:
            line.is_cut = True
            eventually(lambda: "falling behind (Unreachable)" in caplog.text)
            admin.erase(memory_ids=[bees.id])
            line.is_cut = False
            eventually(lambda: redis.held() == {jazz.id} and "following again" in caplog.text)
            redis.server.stop()
            eventually(lambda: "falling behind (ConnectionError)" in caplog.text)
            redis.server.start()
            eventually(lambda: caplog.text.count("following again") == 2)
            eventually(lambda: redis.held() == {jazz.id})
        finally:
            stop.set()
    ended.result()


def test_a_copy_that_cannot_be_checked_does_not_stay(agent, connect, qdrant, remember):
    line = Line()
    line.is_cut = True
    cut_off, memory = connect(agent, transport=line), remember("Keeps bees.")
    with pytest.raises(Unreachable), qdrant.copies.storing(cut_off, memory) as fields:
        qdrant.write(fields)
    assert qdrant.held() == set()


def test_a_key_that_is_not_told_of_everything_must_be_chosen(
    admin, client, qdrant, follower, remember, copy
):
    bees, jazz = remember("Keeps bees."), remember("Likes jazz.")
    copy(qdrant, bees, jazz)
    ok(admin.change(bees.model_dump(), readers=["agent:doctor"]))
    admin.erase(memory_ids=[bees.id])
    for start in ("run", "catch_up"):
        with pytest.raises(ValueError, match="admin's key"):
            getattr(follower(qdrant, client=client), start)()
    follower(qdrant, client=client, narrow_key=True).catch_up()
    assert qdrant.held() == {jazz.id}


def test_a_wrong_key_or_file_ends_it_and_deletes_nothing(
    service, admin, connect, qdrant, follower, remember, copy, tmp_path
):
    copy(qdrant, memory := remember("Keeps bees."))
    follower(qdrant).catch_up()
    with service.new_tenant() as stranger, pytest.raises(Invalid, match="not this tenant's"):
        follower(qdrant, client=connect(stranger), recheck_seconds=0).run()
    with pytest.raises(Unauthenticated):
        follower(qdrant, client=connect(admin.with_key("unknown"))).run()
    (tmp_path / "file.json").write_text("Some notes.")
    with pytest.raises(ValueError, match="not a follower's file"):
        follower(qdrant)
    assert qdrant.held() == {memory.id}
