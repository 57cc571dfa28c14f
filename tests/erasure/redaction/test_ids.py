"""Erased words in what a program looks things up by, and in a state's schema."""

import jwt
import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.runs import claim, put, send_step, shown, start, step, url


def forget(api, text="Karl"):
    return api.erase(mentions={"owner": ALICE, "text": text})


def records(api, run, *names):
    found = ok(api.post(url(run, "records", "query"), json={"names": list(names)}))
    return {record["name"]: record["value"] for record in found["items"]}


def keep(api, run, values):
    puts = [{"name": name, "value": value} for name, value in values.items()]
    ok(api.post(url(run, "records"), json={"put": puts}))


def test_a_run_is_found_by_its_old_external_id_and_by_its_alias(admin):
    runs = {name: start(admin, external_id=name) for name in ("karl-1", "karl-2", "karla-1")}
    bobs = start(admin, BOB, external_id="karl-1")
    assert forget(admin)["counts"]["runs_redacted"] == 2
    for old, run in runs.items():
        new = ok(admin.get(url(run)))["external_id"]
        assert new == old if old == "karla-1" else new.startswith("[erased] ")
        for name in (old, new):
            found = admin.items("/v1/runs", owner=ALICE, external_id=name)
            assert [(each["id"], each["external_id"]) for each in found] == [(run["id"], new)]
            again = {"owner": ALICE, "task": "Again.", "external_id": name}
            problem(admin.post("/v1/runs", json=again), 409, "external_id_taken")
        assert admin.items("/v1/runs", external_id=f"other:{new}") == []
    assert ok(admin.get(url(bobs)))["external_id"] == "karl-1"


def test_an_action_is_granted_once_under_either_key(admin):
    run = start(admin)
    ok(claim(admin, run, "pay-karl"), 201)
    ok(claim(admin, run, "mail-karl", needs_approval=True), 200)
    forget(admin)
    paid, mailed = (action["key"] for action in ok(admin.get(url(run)))["obligations"])
    assert [claim(admin, run, key).status_code for key in ("pay-karl", paid)] == [200, 200]
    ok(admin.post(url(run, "actions", paid, "complete"), json={"external_id": "Karl-7"}))
    assert ok(admin.get(url(run, "actions", "pay-karl")))["status"] == "completed"
    ok(admin.post(url(run, "actions", mailed, "approve")))
    assert [claim(admin, run, key).status_code for key in (mailed, "mail-karl")] == [201, 200]
    # As a worker would make it from the redacted state.
    problem(claim(admin, run, "pay-[erased]"), 409, "action_mismatch")
    assert [claim(admin, run, "call-karl").status_code for _ in range(2)] == [201, 200]
    child = start(admin, parent_id=run["id"], external_id="karl-2")
    assert "karl" not in shown(admin, run) + shown(admin, child)


def test_a_record_is_found_by_either_name_or_folder(admin):
    run = start(admin)
    keep(admin, run, {"people/Karl/phone": 1, "people/Karl/town": 2, "people/Karla/town": 3})
    forget(admin)
    ((new, _),) = records(admin, run, "people/Karl/phone").items()
    assert [part.split()[0] for part in new.split("/")] == ["people", "[erased]", "phone"]
    for folder in ("people/Karl/", new.rpartition("/")[0] + "/"):
        assert sorted(records(admin, run, folder).values()) == [1, 2]
    keep(admin, run, {new: 4, "people/Karl/town": 5})
    kept = records(admin, run, "people/")
    assert (sorted(kept.values()), kept[new], kept["people/Karla/town"]) == ([3, 4, 5], 4, 3)
    assert "Karl/" not in str(kept)


def test_a_schema_follows_the_names_of_its_state(admin):
    schema = {
        "$defs": {"Karl": {"type": "integer"}},
        "properties": {"Karl": {"$ref": "#/$defs/Karl"}, "who": {"pattern": "^(Karl|Ann|Bo)$"}},
        "required": ["Karl", "who"],
        "dependentRequired": {"Karl": ["who"], "who": ["Karl"]},
        "additionalProperties": False,
    }
    run = start(admin, state={"Karl": 1, "who": "Ann"}, state_schema=schema)
    forget(admin)
    run = step(admin, run, patch=[*put("/Karl", 2), *put("/who", "Bo")])
    for patch in (put("/Karl", "two"), put("/other", 1), [{"op": "remove", "path": "/who"}]):
        problem(send_step(admin, run, patch=patch), 422, "schema_violation")
    assert "karl" not in shown(admin, run)


@pytest.mark.parametrize(("tool", "left"), [("mail_karl", 1), ("mail", 0)])
def test_the_receipt_counts_the_names_that_a_program_needs(admin, tool, left):
    ok(claim(admin, start(admin, task="Write to Karl."), tool=tool), 201)
    told = jwt.decode(forget(admin)["receipt"], options={"verify_signature": False})
    assert told["not_reached"]["structural_names"] == left


def test_the_keys_of_an_erased_value_are_quotes_unless_they_are_labels(admin):
    value = {"Owes the bank money": "yes", "notes": [{"is pregnant": True}], "first name": "Al"}
    memory = admin.remember("Has news.", value={**value, "dana@example.com": 1})
    task = "owes the bank money; is pregnant; dana@example.com; first name; notes"
    run = start(admin, task=task)
    admin.erase(memory_ids=[memory["id"]])
    assert ok(admin.get(url(run)))["task"] == "[erased]; " * 3 + "first name; notes"
