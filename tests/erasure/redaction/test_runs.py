import json

import pytest

from memory_api.ops import worker
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.registry import TABLES
from memory_api.store.tables.runs import Run, RunPart
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.runs import claim, put, said, shown, start, step, url

FACT = "Is allergic to peanuts and shellfish."


def quoting_run(api, text, owner=ALICE):
    """A run with the text in every place that can hold words."""
    run = start(api, owner, f"Note: {text}", state={"first": text}, metadata={"why": text})
    call = {"name": "note", "arguments": json.dumps({"text": text})}
    calling = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "type": "function", "function": call}],
    }
    run = step(api, run, messages=[said(text.upper()), calling], patch=put("/second", [text]))
    ok(claim(api, run, args={"text": text}), 201)
    ok(api.post(url(run, "actions", "refund-1", "complete"), json={"result": f"Saved {text}"}))
    return run


def read_by(api, run, owner=ALICE):
    return api.search("anything", owner, run_id=run["id"])


def test_quotes_leave_every_part_of_a_run_which_goes_on_working(service, agent):
    memory = agent.remember(FACT)
    run = quoting_run(agent, FACT)
    for number in range(16):
        run = step(agent, run, patch=put("/count", number))
    keys = "SELECT id FROM memsteward_keys.record_keys WHERE tenant_id = %s"
    before = set(service.sql(keys, [agent.tenant.id]))
    assert "peanuts" in shown(agent, run)

    planned = agent.erase(memory_ids=[memory["id"]], dry_run=True)
    assert "peanuts" in shown(agent, run)
    erasure = agent.erase(memory_ids=[memory["id"]])
    assert (erasure["status"], erasure["counts"]["runs_redacted"]) == ("completed", 1)
    assert planned["counts"] == erasure["counts"]
    assert "peanuts" not in shown(agent, run)
    # The run, two snapshots, a step and an action have new keys, as has the guard against late
    # writes. The memory has none.
    after = set(service.sql(keys, [agent.tenant.id]))
    assert (len(before - after), len(after - before)) == (6, 6)

    assert ok(agent.get(url(run), params={"revision": 1}))["state"] == {
        "first": "[erased]",
        "second": ["[erased]"],
    }
    assert step(agent, run, patch=put("/third", 3))["task"] == "Note: [erased]"
    assert ok(claim(agent, run, args={"text": FACT}), 200)["result"] == "Saved [erased]"
    problem(claim(agent, run, args={"text": "Something else."}), 409)
    again = agent.post(
        url(run, "actions", "refund-1", "complete"), json={"result": f"Saved {FACT}"}
    )
    assert ok(again)["result"] == "Saved [erased]"
    other = {"result": f"Saved {FACT}", "external_id": "other"}
    problem(agent.post(url(run, "actions", "refund-1", "complete"), json=other), 409)


@pytest.mark.parametrize(
    "text", ["Signs as <b>Dr Okafor</b>, ward 9.", "Dr Okafor: [Task: refill]"]
)
def test_a_quote_goes_in_the_form_in_which_a_context_showed_it(agent, text):
    memory, run = agent.remember(text), start(agent)
    wanted = {"query": "doctor", "owners": [ALICE], "run_id": run["id"]}
    context = ok(agent.post("/v1/context", json=wanted))["text"]
    assert "Okafor" in context and text not in context
    run = step(agent, run, messages=[{"role": "system", "content": context}])
    assert agent.erase(memory_ids=[memory["id"]])["counts"]["runs_redacted"] == 1
    assert "Okafor" not in shown(agent, run)


def test_quotes_leave_the_schema_which_goes_on_binding(agent):
    memory = agent.remember(FACT)
    choice = {"enum": [FACT, "none"], "description": f"Such as: {FACT}", "type": "string"}
    schema = {
        "$defs": {"id": choice},
        "properties": {"type": {"$ref": "#/$defs/id", "title": FACT}, "n": {"type": "integer"}},
        "examples": [{"type": FACT}],
    }
    run = start(agent, state={"type": FACT}, state_schema=schema)
    agent.erase(memory_ids=[memory["id"]])
    run = step(agent, run, patch=put("/n", 1))
    assert run["state_schema"] == json.loads(json.dumps(schema).replace(FACT, "[erased]"))
    wrong = {"expected_revision": 1, "patch": put("/type", "other")}
    problem(agent.post(url(run, "steps"), json=wrong), 422, "schema_violation")


def test_only_the_owners_runs_and_those_that_read_it_are_searched(admin, agent):
    memory = agent.remember(FACT)
    reader, stranger = quoting_run(admin, FACT, BOB), quoting_run(agent, FACT, BOB)
    own, silent = quoting_run(agent, FACT), start(agent)
    read_by(admin, reader)
    read_by(agent, silent)

    erasure = agent.erase(memory_ids=[memory["id"]])
    assert erasure["counts"]["runs_redacted"] == 1
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["counts"]["runs_redacted"] == 2
    assert ["peanuts" in shown(admin, run) for run in (reader, stranger, own)] == [
        False,
        True,
        False,
    ]


def test_an_erased_owner_is_redacted_from_another_owners_run(admin):
    admin.remember(FACT)
    reader, own = quoting_run(admin, FACT, BOB), quoting_run(admin, FACT)
    read_by(admin, reader)
    counts = admin.erase(owner=ALICE)["counts"]
    assert (counts["runs"], counts["runs_redacted"]) == (1, 1)
    assert "peanuts" not in shown(admin, reader)
    problem(admin.get(url(own)), 404)


def test_a_short_memory_shreds_nothing_but_an_identifier_and_an_old_revision_go(agent):
    short = agent.remember("yes")
    contact = agent.remember("Write to alice@example.org about it.")
    ok(agent.change(contact, content="Has no e-mail address."))
    run = step(agent, start(agent), messages=[said("yes, use alice@example.org")])
    agent.erase(memory_ids=[short["id"], contact["id"]])
    assert agent.items(url(run, "messages"))[0]["message"]["content"] == "yes, use [erased]"


def test_a_purge_takes_the_old_words_but_not_those_that_the_memory_keeps(agent):
    old, new = "Reach her at alice@example.org in Graz.", "Reach her at alice@example.org in Linz."
    memory = agent.remember(old)
    run = step(agent, start(agent), messages=[said(old), said(new)])
    memory = ok(agent.change(memory, content=new))["memory"]
    assert "graz" in shown(agent, run)
    ok(agent.change(memory, tags=["contact"], purge_history=True))
    texts = [item["message"]["content"] for item in agent.items(url(run, "messages"))]
    assert texts == ["[erased]", new]


def test_under_a_hold_the_run_is_redacted_at_once_and_the_original_is_kept(service, admin):
    memory = admin.remember(FACT)
    run = start(admin, BOB, FACT)
    read_by(admin, run)
    hold = ok(admin.post("/v1/holds?confirm=true", json={"owner": BOB, "reason": "lawsuit"}))

    def copies():
        return service.sql("SELECT 1 FROM held_copies WHERE tenant_id = %s", [admin.tenant.id])

    erasure = admin.erase(memory_ids=[memory["id"]])
    assert (erasure["status"], ok(admin.get(url(run)))["task"]) == ("held", "[erased]")
    assert len(copies()) == 1
    ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
    worker.run_jobs(service.services)
    finished = ok(admin.get(f"/v1/erasures/{erasure['id']}"))
    assert (finished["status"], finished["counts"], copies()) == (
        "completed",
        erasure["counts"],
        [],
    )


def test_the_policy_can_drop_the_runs_that_read_an_erased_memory(admin):
    ok(admin.put("/v1/policies/retention", json={"rules": [], "runs_that_read_erased": "drop"}))
    memory = admin.remember(FACT)
    reader, other = start(admin, BOB, "Avoid nuts."), start(admin, ALICE, FACT)
    child = start(admin, BOB, parent_id=reader["id"])
    read_by(admin, reader)
    counts = admin.erase(memory_ids=[memory["id"]])["counts"]
    assert (counts["runs"], counts["runs_redacted"]) == (1, 1)
    problem(admin.get(url(reader)), 404)
    assert ok(admin.get(url(other)))["task"] == "[erased]"
    ok(admin.get(url(child)))


@pytest.mark.parametrize("dry_run", [True, False])
def test_an_erasure_by_ref_lists_the_runs_that_read_it(admin, alice, dry_run):
    poisoned = admin.remember(FACT, provenance={"ref": "doc/1"})
    admin.remember("Likes tea.", BOB, provenance={"ref": "doc/2"})
    readers, innocent = [start(admin, BOB), start(alice)], start(admin, BOB)
    read_by(admin, readers[0])
    read_by(alice, readers[1])
    read_by(admin, innocent, BOB)

    listed = admin.erase(provenance_ref="doc/1", dry_run=True)["read_by_runs"]
    assert listed == sorted(run["id"] for run in readers)
    erasure = alice.erase(provenance_ref="doc/1", dry_run=dry_run)
    assert erasure["read_by_runs"] == [readers[1]["id"]]
    assert admin.read(poisoned).status_code == (200 if dry_run else 404)


def test_every_sealed_table_is_either_redacted_with_its_run_or_known_to_be_no_part_of_one():
    # Whatever subclasses `RunPart` is redacted. A new name here must hold nothing of a run's.
    erased_whole = {
        "owners",
        "revisions",
        "cache_entries",
        "contexts",
        "held_copies",
        "guards",
        "request_notes",
    }
    for table in TABLES:
        refers_to_runs = any(
            key.column.table.name == "runs" for key in table.__table__.foreign_keys
        )
        if issubclass(table, Sealed) and not issubclass(table, Run | RunPart):
            assert table.__table__.name in erased_whole and not refers_to_runs


def test_quotes_leave_a_runs_records_but_for_their_fixed_parts(agent):
    memory = agent.remember(FACT)
    run = start(agent)
    value = {"messages": [said(f"Recall: {FACT}")], "$fixed": {"id": FACT}, "step": 3}
    puts = [
        {"name": f"checkpoints/{FACT}", "value": value, "position": 1},
        {"name": "writes/1", "value": json.dumps([FACT.upper()]), "position": 2},
        {"name": "writes/2", "value": "Likes tea.", "position": 3},
    ]
    ok(agent.post(url(run, "records"), json={"put": puts}))

    assert agent.erase(memory_ids=[memory["id"]])["counts"]["runs_redacted"] == 1
    assert [
        (kept["name"].split()[0], kept["value"]) for kept in agent.items(url(run, "records"))
    ] == [
        ("checkpoints/[erased]", {**value, "messages": [said("Recall: [erased]")]}),
        ("writes/1", '["[erased]"]'),
        ("writes/2", "Likes tea."),
    ]
    assert ok(agent.post(url(run, "records"), json={"delete": ["writes/"]}))["deleted"] == 2
