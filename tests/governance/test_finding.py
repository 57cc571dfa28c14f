"""What an admin finds from an owner, a part of a name, a subject or a source."""

from datetime import timedelta

from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok, problem


def ids(items):
    return [item["id"] for item in items]


def found(admin, query, **more):
    reply = ok(admin.post("/v1/owners/search", json={"query": query, **more}))
    return [(each["owner"], each["memories"], each["mentioned_in"]) for each in reply["items"]]


def test_part_of_a_name_finds_owners_and_subjects_until_they_are_erased(admin, agent, alice):
    agent.remember("Likes tea.")
    agent.remember("Met them.", "user:Zoë.Alvarez", subjects=[ALICE, "user:malik"])
    assert found(admin, "ALI") == [(ALICE, 1, 1), ("user:malik", 0, 1)]
    assert [name for name, *_ in found(admin, "al")] == [ALICE, "user:Zoë.Alvarez", "user:malik"]
    assert found(admin, "alvarez zoe") == [("user:Zoë.Alvarez", 1, 0)]
    assert found(admin, "alcie") == [(ALICE, 1, 1)]
    assert found(admin, "%") == found(admin, " ") == []
    assert ok(admin.post("/v1/owners/search", json={"query": "ali", "limit": 1}))["has_more"]
    for caller in (agent, alice):
        problem(caller.post("/v1/owners/search", json={"query": "ali"}), 403)
    admin.erase(subject="user:malik")
    assert found(admin, "user:") == [(ALICE, 1, 0)]


def test_memories_are_listed_across_owners_by_subject_and_by_source(admin, agent):
    cited = {"subjects": ["user:carol"], "provenance": {"ref": "wiki/7"}}
    first, second, moved = (
        agent.remember(text, owner, **cited)
        for text, owner in (("Is late.", ALICE), ("Is early.", BOB), ("Is away.", BOB))
    )
    agent.remember("Likes tea.")
    ok(agent.change(moved, subjects=[], provenance={"ref": "wiki/8"}))
    for wanted in ({"subject": "user:carol"}, {"provenance_ref": "wiki/7"}):
        assert ids(admin.items("/v1/memories", limit=1, **wanted)) == ids([second, first])
        assert ids(agent.items("/v1/memories", owner=ALICE, **wanted)) == ids([first])
        problem(agent.get("/v1/memories", params=wanted), 403)
        assert {*ids([first, second])} <= {*admin.erase(**wanted, dry_run=True)["memory_ids"]}


def test_erasures_are_listed_by_status_and_owner_and_a_user_gets_their_own(admin, agent, alice):
    own = alice.erase(memory_ids=[alice.remember("Likes tea.")["id"]])
    agent.remember("Met Alice.", BOB, subjects=[ALICE])
    ok(admin.post("/v1/holds", json={"owner": BOB, "reason": "A dispute."}))
    about = admin.erase(subject=ALICE)
    whole = admin.erase(owner="user:carol")
    assert ids(admin.items("/v1/erasures", limit=2)) == ids([whole, about, own])
    assert ids(admin.items("/v1/erasures", status="held")) == ids([about])
    for owner, theirs in ((ALICE, [about, own]), (BOB, [about]), ("user:carol", [whole])):
        assert ids(admin.items("/v1/erasures", owner=owner)) == ids(theirs)
    assert alice.items("/v1/erasures") == alice.items("/v1/erasures", owner=ALICE) == [own]
    problem(alice.get("/v1/erasures", params={"owner": BOB}), 403)
    problem(agent.get("/v1/erasures"), 403)


def test_the_audit_log_is_filtered_by_owner_even_after_their_erasure(admin, agent, alice):
    agent.remember("Likes tea.")
    runs.start(agent)
    other = agent.remember("Keeps bees.", BOB)
    asked = ok(alice.post("/v1/requests", json={"type": "correction", "content": "Wrong."}))
    ok(admin.post(f"/v1/requests/{asked['id']}/decline"))
    admin.erase(owner=ALICE)
    entries = admin.items("/v1/audit", owner=ALICE, limit=2)
    expected = {"memory.write", "run.start", "request.decline", "erasure.complete"}
    assert expected <= {entry["action"] for entry in entries}
    assert not any(other["id"] in entry["record_ids"] for entry in entries)
    assert [e["record_ids"] for e in admin.items("/v1/audit", owner=BOB)] == [[other["id"]]]


def test_an_admin_files_a_request_that_waits_and_is_the_persons_own(admin, agent, alice):
    memory = agent.remember("Lives in Porto.")
    asked = {"type": "correction", "memory_id": memory["id"], "content": "Lives in Braga."}
    filed = ok(admin.post("/v1/requests", json={**asked, "owner": ALICE}), 201)
    assert (filed["owner"], filed["status"]) == (ALICE, "open")
    assert alice.items("/v1/requests") == admin.items("/v1/requests", owner=ALICE) == [filed]
    assert admin.items("/v1/requests", owner=BOB) == []
    assert ok(admin.read(memory))["content"] == "Lives in Porto."
    ok(admin.post(f"/v1/requests/{filed['id']}/complete"))
    assert ok(admin.read(memory))["content"] == "Lives in Braga."
    for caller, owner in ((admin, None), (alice, BOB), (agent, ALICE)):
        problem(caller.post("/v1/requests", json={"type": "export", "owner": owner}), 403)
    ok(alice.post("/v1/requests", json={"type": "export", "owner": ALICE}), 201)


def test_a_reason_for_declining_is_shown_sealed_exported_and_erased(service, admin, alice):
    def declined(reason, **fields):
        filed = ok(admin.post("/v1/requests", json={"type": "erasure", "owner": ALICE, **fields}))
        ok(admin.post(f"/v1/requests/{filed['id']}/decline", json={"reason": reason}))
        return lambda: ok(admin.get(f"/v1/requests/{filed['id']}"))["reason"]

    note = admin.remember("Alice pays late.", "team:billing", subjects=[ALICE])
    about_note, general = declined("Tax law.", memory_id=note["id"]), declined("Karl objects.")
    assert [r["reason"] for r in alice.items("/v1/requests")] == ["Karl objects.", "Tax law."]
    assert "Tax law." in alice.get("/v1/export", params={"owner": ALICE}).text
    assert "Tax law" not in repr(service.sql("SELECT * FROM request_notes"))
    admin.erase(memory_ids=[note["id"]])
    admin.erase(mentions={"owner": ALICE, "text": "Karl"})
    assert about_note() is None and "Karl" not in general() and "objects" in general()
    waiting = ok(admin.post("/v1/requests", json={"type": "export", "owner": ALICE}))
    admin.erase(owner=ALICE)
    assert general() is None
    late = admin.post(f"/v1/requests/{waiting['id']}/decline", json={"reason": "Too late."})
    problem(late, 409, "requester_gone")
    assert admin.items("/v1/owners") == []


def test_an_admin_lists_what_models_were_shown_for_an_owner(admin, agent):
    memory = agent.remember("Prefers aisle seats.")
    shown = ok(agent.post("/v1/context", json={"owners": [ALICE], "query": "seat"}))
    assert ids(admin.items("/v1/contexts", owner=ALICE)) == ids([shown])
    problem(agent.get("/v1/contexts", params={"owner": ALICE}), 403)
    admin.erase(memory_ids=[memory["id"]])
    assert admin.items("/v1/contexts", owner=ALICE) == []


def test_an_admin_lists_what_came_of_a_run_and_what_a_memory_replaced(admin, agent):
    run = runs.step(agent, runs.start(agent), messages=[runs.said("I always want an aisle seat.")])
    old = runs.promote(agent, run, {"message": 1})[0]["memory"]
    new = agent.remember("Wants a window seat.", supersedes=[old["id"]])
    runs.context(agent, run)
    for wanted in ({"run_id": run["id"]}, {"superseded_by": new["id"]}):
        assert ids(admin.items("/v1/memories", **wanted)) == ids([old])
        problem(agent.get("/v1/memories", params={"owner": ALICE, **wanted}), 403)


def test_what_the_overview_counts_can_be_listed(admin, agent, clock):
    soon = agent.remember("Is in Rome.", ttl_seconds=3600)
    agent.remember("Likes tea.")
    assert agent.write("4111 1111 1111 1111").status_code == 422
    runs.start(agent)
    chat = {"owner": ALICE, "conversation": "c", "messages": [runs.said("Hi.", "assistant")]}
    run_id = ok(agent.post("/v1/conversations", json=chat))["run_id"]
    tomorrow = (clock() + timedelta(days=1)).isoformat()
    assert ids(admin.items("/v1/memories", expires_before=tomorrow)) == ids([soon])
    assert admin.items("/v1/runs", expires_before=tomorrow) == []
    assert ids(admin.items("/v1/runs", expires_before="2999-01-01")) == [run_id]
    by_outcome = [
        len(admin.items("/v1/audit", outcome=o)) for o in ("stored", "rejected", "review")
    ]
    assert by_outcome == [2, 1, 0]
