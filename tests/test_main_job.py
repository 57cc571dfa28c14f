from tests.harness.api import ALICE, BOB, ok, problem


def test_a_memory_is_written_recalled_corrected_and_erased_with_its_copies(admin, agent, alice):
    seat = agent.remember("Prefers aisle seats.", key="seat", provenance={"source": "user"})
    diet = agent.remember("Is vegetarian.", subjects=[BOB])
    assert agent.search("where does she like to sit on a plane?")[0]["id"] == seat["id"]
    problem(admin.user(BOB).read(seat), 404)

    summary = agent.summarize(seat, diet)
    derived = agent.remember("Book seat 12C.", provenance={"derived_from": [summary["id"]]})
    changed = ok(alice.change(seat, content="Prefers window seats.", purge_history=True))["memory"]
    assert [m["content"] for m in agent.items(f"/v1/memories/{seat['id']}/history")] == [
        "Prefers window seats."
    ]
    problem(agent.read(summary), 404)
    assert [m["id"] for m in alice.items("/v1/reviews")] == [derived["id"]]
    assert ok(alice.post(f"/v1/memories/{derived['id']}/approve"))["trust"] == "confirmed"

    cached = {"owner": ALICE, "value": {"answer": "window"}, "derived_from": [changed["id"]]}
    ok(agent.put("/v1/cache/seat/answer", json=cached))
    assert (
        ok(agent.get("/v1/cache/seat/answer", params={"owner": ALICE}))["value"] == cached["value"]
    )
    erasure = ok(agent.delete(f"/v1/memories/{seat['id']}"))
    assert erasure["status"] == "completed"
    assert (erasure["counts"]["memories"], erasure["counts"]["cache_entries"]) == (2, 1)
    problem(agent.get("/v1/cache/seat/answer", params={"owner": ALICE}), 404)
    assert [m["id"] for m in agent.items("/v1/memories")] == [diet["id"]]

    assert admin.items("/v1/owners") == [{"owner": ALICE, "memories": 1}]
    assert alice.erase(owner=ALICE)["counts"]["memories"] == 1
    assert admin.items("/v1/owners") == []
    assert ok(admin.get("/openapi.json"))["paths"]
