"""An erasure was accepted, and the process died before it had redacted any run."""

import pytest

from memory_api.erasure import completion, retry
from memory_api.erasure.redaction import service as redaction
from memory_api.governance.record_lineage import lineage_of
from memory_api.runs import reads
from memory_api.store.ledger.errors import LedgerUnwritable
from memory_api.store.queries.redactions import Unredacted
from tests.harness import runs
from tests.harness.api import ALICE, ok, problem
from tests.harness.checks import caller_of, interrupt
from tests.harness.runs import said, url

FACT = "I am allergic to peanuts and shellfish."


@pytest.fixture
def abandon_erasure(admin, monkeypatch):
    def abandon(content=FACT):
        memory = admin.remember(content)
        with monkeypatch.context() as dead:
            dead.setattr(completion, "finish_or_hand_over", lambda *_: None)
            assert admin.erase(memory_ids=[memory["id"]])["status"] == "in_progress"

    return abandon


@pytest.fixture
def run(admin):
    run = runs.start(admin, task=FACT, state={"note": FACT})
    run = runs.step(admin, run, messages=[said(FACT)])
    ok(runs.claim(admin, run, args={"why": FACT}))
    return run


REQUESTS = {
    "run": lambda api, run: api.get(url(run)),
    "earlier revision": lambda api, run: api.get(url(run), params={"revision": 0}),
    "list": lambda api, run: api.get("/v1/runs"),
    "messages": lambda api, run: api.get(url(run, "messages")),
    "actions": lambda api, run: api.get(url(run, "actions")),
    "repeated claim": lambda api, run: runs.claim(api, run, args={"why": FACT}),
    "step": lambda api, run: runs.send_step(api, run, messages=[said("Go on.")]),
    "finish": lambda api, run: api.post(url(run, "finish"), json={"status": "failed"}),
    "new context": lambda api, run: api.post("/v1/context", json={"run_id": run["id"]}),
    "export": lambda api, run: api.get("/v1/export", params={"owner": ALICE}),
}


@pytest.mark.parametrize("send", REQUESTS.values(), ids=REQUESTS)
def test_no_request_is_shown_a_quote(admin, run, abandon_erasure, send):
    abandon_erasure()
    reply = send(admin, run)
    assert reply.is_success and "[erased]" in reply.text and "peanuts" not in reply.text


def test_a_quote_is_not_promoted_again_or_shown_by_a_kept_context(admin, run, abandon_erasure):
    kept = runs.context(admin, run)
    assert "peanuts" in kept["text"]
    abandon_erasure()
    problem(admin.get(f"/v1/contexts/{kept['id']}"), 404)

    other = runs.step(admin, runs.start(admin), messages=[said(FACT)])
    abandon_erasure()
    assert "peanuts" not in runs.send_promotion(admin, other, {"message": 1}).text
    assert admin.items("/v1/memories") == []


def test_a_finished_child_and_a_graph_show_no_quote(service, admin, abandon_erasure):
    parent = runs.start(admin, "user:bob")
    runs.finish(admin, runs.start(admin, task=FACT, state=[FACT], parent_id=parent["id"]))
    abandon_erasure()
    graph = (service.services, caller_of(service, admin), "run", parent["id"])
    with pytest.raises(Unredacted):
        lineage_of.__wrapped__(*graph)
    assert [child["result"] for child in admin.items(url(parent, "children"))] == [["[erased]"]]
    assert "peanuts" not in repr(lineage_of(*graph))


def test_a_run_that_cannot_be_redacted_is_withheld_but_can_be_erased(
    admin, run, abandon_erasure, monkeypatch
):
    def refuse(*_):
        raise LedgerUnwritable

    abandon_erasure()
    later = runs.start(admin)
    monkeypatch.setattr(redaction, "_redact_some", refuse)
    for send in REQUESTS.values():
        problem(send(admin, run), 503, "ledger_unwritable")
    ok(admin.get(url(later)))
    assert admin.erase(run_id=run["id"])["status"] == "completed"


def test_a_stream_of_erasures_does_not_hold_up_a_request(admin, run, abandon_erasure, monkeypatch):
    def clear_and_fall_behind(*arguments):
        redaction.clear_backlog(*arguments)
        abandon_erasure("Something else that is soon forgotten.")

    abandon_erasure()
    monkeypatch.setattr(retry, "clear_backlog", clear_and_fall_behind)
    assert ok(admin.get(url(run)))["task"] == "[erased]"


def test_an_erasure_just_after_a_finish_does_not_make_it_a_conflict(
    admin, abandon_erasure, monkeypatch
):
    run = runs.start(admin)
    interrupt(monkeypatch, reads, "get", abandon_erasure)
    assert runs.finish(admin, run, promote=True)["status"] == "succeeded"
