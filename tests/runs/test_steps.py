import json

import pytest

from memory_api.runs.steps import PATCHES_PER_SNAPSHOT
from tests.harness.api import ALICE, ok, problem
from tests.harness.runs import at_once, finish, put, said, send_step, start, step, url


def test_every_revision_and_message_reads_back(agent):
    run = start(agent, state={"seen": []}, metadata={"channel": "chat"})
    assert (run["revision"], run["status"], run["usage"]["steps"]) == (0, "running", 0)
    history, sent = [run], []
    for n in range(3 * PATCHES_PER_SNAPSHOT + 5):
        messages = [said(f"step {n}, message {m}") for m in range(n % 3)]
        patch = put("/seen/-", n) if n % 4 else []
        history.append(step(agent, history[-1], messages=messages, patch=patch))
        sent += messages
    assert history[-1]["state"] == {"seen": [n for n in range(len(history) - 1) if n % 4]}
    assert ok(agent.get(url(run))) == history[-1]
    for then in history[:-1]:
        read = ok(agent.get(url(run), params={"revision": then["revision"]}))
        assert read == {**then, "obligations": None}
    problem(agent.get(url(run), params={"revision": len(history)}), 404)
    for limit in (1, 7, 500):
        assert agent.items(url(run, "messages"), limit=limit) == [
            {"number": n, "message": message} for n, message in enumerate(sent, 1)
        ]


@pytest.mark.parametrize("state", [None, 0, False, "nul \0 é 🙂", [], [2**80, 0.1], {"": None}])
def test_the_state_is_any_json_value(agent, state):
    assert json.dumps(ok(agent.get(url(start(agent, state=state))))["state"]) == json.dumps(state)
    run = step(agent, start(agent), patch=put("", state))
    assert json.dumps(ok(agent.get(url(run)))["state"]) == json.dumps(state)


def test_every_public_patch_case_passes(agent, public_data):
    files = sorted((public_data / "json-patch-tests").glob("*.json"))
    cases = [c for f in files for c in json.loads(f.read_text()) if not c.get("disabled")]
    assert len(cases) == 108
    for case in cases:
        run = start(agent, state=case["doc"])
        reply = send_step(agent, run, patch=case["patch"])
        stored = ok(agent.get(url(run)))
        if "error" in case:
            problem(reply, 422)
            assert stored == run
        else:
            assert ok(reply, 201)["state"] == stored["state"] == case["expected"]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"patch": [*put("/n", 2), {"op": "remove", "path": "/absent"}]}, "invalid_patch"),
        ({"patch": put("/n", "two")}, "schema_violation"),
        ({"messages": [said("fine"), {"role": "narrator", "content": "x"}]}, "invalid"),
        ({"usage": {"tokens": -1}}, "invalid"),
        ({"usage": {"dollars": 1}}, "invalid"),
    ],
)
def test_a_step_goes_in_whole_or_not_at_all(agent, fault, code):
    run = start(agent, state={"n": 1}, state_schema={"properties": {"n": {"type": "integer"}}})
    good = {"messages": [said("Hello.")], "patch": put("/n", 2), "usage": {"tokens": 5}}
    problem(send_step(agent, run, **{**good, **fault}), 422, code)
    assert ok(agent.get(url(run))) == run
    assert agent.items(url(run, "messages")) == []
    after = step(agent, run, **good)
    assert (after["state"], after["usage"]["tokens"], after["message_count"]) == ({"n": 2}, 5, 1)


def test_a_run_that_cannot_be_kept_is_refused_at_its_start(agent):
    def sent(**fields):
        return agent.post("/v1/runs", json={"owner": ALICE, "task": "t", **fields})

    problem(sent(state=1, state_schema={"type": "string"}), 422, "schema_violation")
    problem(sent(state_schema=False), 422, "schema_violation")
    problem(sent(state_schema={"$ref": "other.json"}), 422, "invalid_schema")
    problem(sent(state="x" * 8 * 2**20), 413)
    problem(sent(budget={"dollars": 1}), 422)
    problem(sent(id="mine"), 422)
    assert agent.items("/v1/runs") == []
    ok(sent(state="x", state_schema={"type": "string"}), 201)


def test_of_steps_at_one_revision_exactly_one_goes_in(agent):
    run = start(agent)
    replies = at_once(8, lambda n: send_step(agent, run, patch=put("/by", n)))
    assert sorted(reply.status_code for reply in replies) == [201] + [409] * 7
    winner = next(n for n, reply in enumerate(replies) if reply.status_code == 201)
    assert ok(agent.get(url(run)))["state"] == {"by": winner}
    assert problem(send_step(agent, run), 409, "stale_revision")["current_revision"] == 1


@pytest.mark.parametrize("counter", ["steps", "tokens", "errors"])
def test_the_step_that_passes_a_budget_is_kept_and_is_the_last(agent, counter):
    run = start(agent, budget={counter: 2})
    for status in ("running", "running", "exhausted"):
        run = step(agent, run, messages=[said("Again.")], usage={"tokens": 1, "errors": 1})
        assert run["status"] == status
    problem(send_step(agent, run), 409, "run_exhausted")
    assert (run["usage"][counter], len(agent.items(url(run, "messages")))) == (3, 3)
    assert finish(agent, run, "failed")["status"] == "failed"


def test_seconds_are_those_that_passed_or_those_reported(agent, clock):
    timed, reported = (step(agent, start(agent, budget={"seconds": 600})) for _ in range(2))
    assert timed["status"] == "running"
    assert step(agent, reported, usage={"seconds": 601})["status"] == "exhausted"
    clock.advance(seconds=601)
    assert step(agent, timed)["status"] == "exhausted"


def test_a_finished_run_takes_no_more_steps(agent):
    run = finish(agent, step(agent, start(agent)), score=0.5)
    assert (run["status"], run["score"], run["revision"]) == ("succeeded", 0.5, 1)
    problem(send_step(agent, run), 409, "run_finished")
    problem(agent.post(url(run, "finish"), json={"status": "failed"}), 409, "run_finished")
    assert {**ok(agent.get(url(run))), "results": []} == run


def test_a_request_sent_again_does_nothing_again(agent):
    once = {"Idempotency-Key": "k"}
    body = {"owner": ALICE, "task": "t", "external_id": "thread-1"}
    starts = at_once(4, lambda _: ok(agent.post("/v1/runs", json=body, headers=once), 201))
    run = starts[0]
    assert starts == [run] * 4
    steps = at_once(4, lambda _: ok(send_step(agent, run, once, patch=put("/n", 1)), 201))
    assert steps == [steps[0]] * 4
    step(agent, steps[0], patch=put("/n", 2))
    assert ok(send_step(agent, run, once, patch=put("/n", 1)), 201)["state"] == {"n": 1}
    problem(send_step(agent, run, once, patch=put("/n", 3)), 422, "idempotency_key_reused")
    for path, sent in [("lease", {"ttl_seconds": 60}), ("finish", {"status": "failed"})]:
        first, again = (ok(agent.post(url(run, path), json=sent, headers=once)) for _ in range(2))
        assert first == again

    ok(agent.delete(url(run)), 204)
    problem(agent.post("/v1/runs", json=body, headers=once), 410)
    problem(send_step(agent, run, once, patch=put("/n", 1)), 410)
    assert agent.items("/v1/runs") == []
