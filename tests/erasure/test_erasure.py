import pytest

from memory_api.ops import worker
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import (
    ORDER,
    assert_gone,
    contents,
    decide,
    derived_from,
    ids,
    path,
    rows_of,
)


def counts(erasure):
    return {name: count for name, count in erasure["counts"].items() if count}


def cache(client, key, *sources, owner=ALICE):
    body = {"owner": owner, "value": "A quote.", "derived_from": ids(sources)}
    ok(client.put(f"/v1/cache/{key}", json=body))


def test_an_erasure_takes_all_that_was_made_from_a_memory_across_owners(service, admin, agent):
    kept = agent.remember("Likes tea.")
    memory = agent.remember("Has asthma.", **derived_from(kept))
    summary = agent.summarize(memory, kept)
    bobs = agent.remember("Alice wheezes.", BOB, **derived_from(summary))
    ok(decide(admin, "approve", bobs))
    back = agent.remember("Bob knows.", **derived_from(bobs))
    cache(agent, "k", bobs, owner=BOB)
    expected = {"memories": 3, "summaries": 1, "embeddings": 4, "cache_entries": 1}

    before = rows_of(service, admin, ALICE)
    planned = ok(agent.post("/v1/erasures", json={"memory_ids": ids([memory]), "dry_run": True}))
    assert (planned["status"], counts(planned)) == ("planned", expected)
    assert rows_of(service, admin, ALICE) == before
    ok(agent.read(memory))

    erasure = ok(agent.delete(path(memory)), 200)
    assert (erasure["status"], counts(erasure)) == ("completed", expected)
    for gone in (memory, summary, bobs, back):
        assert_gone(admin, gone)
    problem(admin.get("/v1/cache/k", params={"owner": BOB}), 404)
    assert rows_of(service, admin, BOB) == {}
    assert admin.items("/v1/memories") == [kept]
    assert ok(admin.get(path(kept, "lineage")))["derived"] == []


def test_no_row_of_an_erased_owner_is_left_in_any_table(service, admin, agent, clock):
    bobs = agent.remember("Likes coffee.", BOB)
    untouched = rows_of(service, admin, BOB)
    slot = agent.remember("Oslo", key="city", provenance={"origin": "chat/1"}, subjects=[BOB])
    ok(decide(admin, "confirm", agent.remember("Bergen", key="city")))
    agent.remember("Rome", key="city")
    agent.remember(**ORDER)
    agent.remember("Expires.", ttl_seconds=1)
    agent.remember("Bob likes coffee.", **derived_from(bobs))
    agent.remember("Alice moved.", BOB, **derived_from(agent.summarize(slot)))
    agent.remember("Knows Alice.", BOB, subjects=[ALICE])
    cache(agent, "own", slot)
    cache(agent, "other", slot, owner=BOB)
    clock.advance(seconds=2)
    populated = {"memories", "revisions", "chunks", "edges", "cache_entries", "owners"}
    assert populated | {"memsteward_keys.record_keys"} <= set(rows_of(service, admin, ALICE))

    assert admin.erase(owner=ALICE)["status"] == "completed"
    assert rows_of(service, admin, ALICE) == {}
    # Of five ids, an origin, and the emptied space.
    hashes = "SELECT count(*) FROM erased_origins WHERE space = %s"
    assert service.sql(hashes, [admin.tenant.keys.space_id(ALICE)]) == [(7,)]
    assert rows_of(service, admin, BOB) == untouched
    assert admin.items("/v1/memories") == [bobs]


@pytest.mark.slow
def test_one_erasure_takes_2501_memories_and_spares_what_is_written_after_it(service, admin):
    admin.remember_all([f"Note {number}." for number in range(2500)], index=False)
    last = admin.remember("The last note.", provenance={"origin": "chat/1"})
    erasure = admin.erase(owner=ALICE)
    assert counts(erasure) == {"memories": 2501, "embeddings": 1}
    assert_gone(admin, last)
    assert admin.items("/v1/memories") == admin.items("/v1/owners") == []
    problem(admin.write("Again.", provenance={"origin": "chat/1"}), 422, "policy_rejected")
    fresh = admin.remember("The last note.")

    worker.run_jobs(service.services)
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["status"] == "completed"
    assert admin.search("note") == [fresh]
    assert rows_of(service, admin, ALICE)["memories"] == 1


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"dry_run": True},
        {"owner": None},
        {"owner": ""},
        {"memory_ids": []},
        {"owners": [ALICE]},
        {"owner": ALICE, "subject": ALICE},
        {"owner": ALICE, "dry_run": "true"},
    ],
)
def test_an_erasure_without_exactly_one_target_is_refused(admin, body):
    memory = admin.remember("Likes tea.")
    problem(admin.post("/v1/erasures", json=body), 422)
    ok(admin.read(memory))


def test_an_agent_erases_only_by_id_and_a_user_only_what_is_theirs(admin, agent, alice):
    own, secret = alice.remember("Likes tea."), alice.remember("Gout.", sensitivity="restricted")
    about = agent.remember("Knows Alice.", BOB, subjects=[ALICE])
    for target in ("owner", "subject", "provenance_ref"):
        problem(agent.post("/v1/erasures", json={target: ALICE}), 403)
    problem(agent.post("/v1/erasures", json={"memory_ids": ids([own, secret])}), 404)
    problem(alice.post("/v1/erasures", json={"memory_ids": ids([own, about])}), 404)
    problem(alice.post("/v1/erasures", json={"owner": BOB}), 403)
    assert alice.erase(owner=ALICE)["counts"]["memories"] == 2
    assert admin.items("/v1/memories") == [about]


def test_a_caller_is_told_only_of_what_it_could_read(admin, alice):
    agent = admin.agent(owners=[ALICE])
    memory = alice.remember("Has asthma.")
    secret = alice.remember("Wheezes.", sensitivity="restricted", **derived_from(memory))
    admin.remember("Alice wheezes.", BOB, **derived_from(memory))
    admin.summarize(secret)
    cache(admin, "k", memory, secret)
    seen = {"memories": 1, "embeddings": 1}
    assert counts(agent.erase(memory_ids=ids([memory]), dry_run=True)) == seen
    assert alice.erase(owner=ALICE, dry_run=True)["counts"]["memories"] == 2

    erasure = ok(agent.delete(path(memory)))
    followed = f"/v1/erasures/{erasure['id']}"
    assert counts(erasure) == counts(ok(agent.get(followed))) == seen
    everything = {"memories": 3, "summaries": 1, "embeddings": 4, "cache_entries": 1}
    assert counts(ok(admin.get(followed))) == everything
    problem(admin.agent("agent:other").get(followed), 404)


def test_an_erased_origin_is_refused_but_a_fresh_statement_is_welcome(agent):
    origin = {"provenance": {"origin": "chat-7/message-3"}}
    ok(agent.delete(path(agent.remember("Has asthma.", **origin))))
    refusal = problem(agent.write("Asthmatic.", **origin), 422, "policy_rejected")
    assert [reason["rule"] for reason in refusal["reasons"]] == ["previously_erased"]
    ok(agent.write("Has asthma.", BOB, **origin), 201)
    ok(agent.write("Has asthma."), 201)
    assert contents(agent.search("asthma")) == ["Has asthma."]


def test_each_change_and_read_is_audited_by_id(service, admin, agent):
    memory = agent.remember("Has asthma.")
    admin.read(memory)
    agent.search("asthma")
    agent.items("/v1/memories")
    agent.change(memory, content="Has gout.")
    agent.delete(path(memory))
    entries = service.sql(
        "SELECT action, key_id::text FROM audit_entries WHERE %s = ANY(record_ids) ORDER BY at",
        [memory["id"]],
    )
    admins, agents = (ok(client.get("/v1/whoami"))["id"] for client in (admin, agent))
    assert entries[:6] == [
        ("memory.write", agents),
        ("memory.read", admins),
        ("memory.search", agents),
        ("memory.list", agents),
        ("memory.change", agents),
        ("erasure.accept", agents),
    ]
