"""No token, agent or review takes what a person wrote, other than as it was asked and shown."""

import jwt
import pytest

from tests.harness.api import ALICE, ok, problem
from tests.harness.checks import ORDER, contents, decide, derived_from, history, path
from tests.harness.runs import said, start, step, url

SAID = "I am allergic to peanuts."
EPISODE = f"We spoke about lunch. {SAID} Then we left."


@pytest.fixture
def token(agent):
    return agent.token(ALICE)


def test_a_token_deletes_only_a_run_that_tokens_alone_wrote(agent, token):
    for maker in (agent, token):
        run = step(agent, start(maker), messages=[said(SAID)])
        run = step(token, run, messages=[said("Noted.", "assistant")])
        problem(token.delete(url(run)), 403)
        assert SAID in str(ok(agent.get(url(run, "messages"))))
        ok(agent.delete(url(run)), 204)
    ok(token.delete(url(step(token, start(token), messages=[said(SAID)]))), 204)


def test_a_token_removes_only_records_that_a_token_put(agent, token):
    records = url(start(agent), "records")
    ok(agent.post(records, json={"put": [{"name": "chat/1", "value": said(SAID)}]}))
    for name, status in (("chat/1", 403), ("notes/1", 200)):
        for _ in range(2):
            ok(token.post(records, json={"put": [{"name": name, "value": 1}]}), status)
        ok(token.post(records, json={"delete": [name]}), status)
    assert SAID in str(ok(agent.get(records)))


@pytest.mark.parametrize("target", ["owner", "subject", "provenance_ref", "run_id", "mentions"])
def test_an_admins_token_erases_by_no_other_target(admin, target):
    named = {"run_id": start(admin)["id"], "mentions": {"owner": ALICE, "text": "peanuts"}}
    body = {target: named.get(target, ALICE)}
    problem(admin.token(ALICE).post("/v1/erasures", json=body), 403)
    assert admin.erase(**body)["status"] == "completed"


def test_an_agents_erasure_redacts_only_what_it_may_change(admin, agent, alice):
    hidden = {"sensitivity": "restricted"}
    open_ = alice.remember(EPISODE, kind="episode")
    closed = alice.remember(EPISODE, kind="episode", **hidden)
    derived = alice.remember(f"{SAID} Pack no nuts.", **derived_from(open_), **hidden)

    def quoting():
        return [SAID in ok(alice.read(memory))["content"] for memory in (open_, closed, derived)]

    ids = [agent.remember(SAID)["id"]]
    planned, done = agent.erase(memory_ids=ids, dry_run=True), agent.erase(memory_ids=ids)
    whole = ok(admin.get(f"/v1/erasures/{done['id']}"))
    assert planned["counts"] == whole["counts"]
    assert planned["redacted_ids"] == [open_["id"]]
    assert quoting() == [False, True, True]
    claims = jwt.decode(whole["receipt"], options={"verify_signature": False})
    assert claims["not_reached"]["episodes_spared"] == 1

    alice.erase(memory_ids=[agent.remember(SAID)["id"]])
    assert not quoting()[1]


def back_in_review(writer, alice, **labels):
    """A slot that the writer filled, and that was rewritten from a source since corrected."""
    source = alice.remember("Moved north.")
    writer.remember("Lives in Porto.", key="city")
    memory = alice.remember("Lives in Oslo.", key="city", **derived_from(source), **labels)
    memory = ok(alice.change(memory, tags=["home"]))["memory"]
    ok(alice.change(source, content="Moved south."))
    return memory


def test_a_rejection_puts_a_persons_earlier_words_up_for_review(agent, alice):
    memory = back_in_review(alice, alice, sensitivity="restricted")
    left = ok(decide(alice, "reject", memory))["memory"]
    assert (left["status"], left["expires_at"]) == ("pending", None)
    assert contents(history(alice, memory)) == ["Lives in Porto."]
    assert agent.read(memory).status_code == 404
    ok(decide(alice, "approve", memory))
    assert contents(alice.search("Porto"))[0] == "Lives in Porto."


def test_earlier_words_do_not_take_on_the_expiry_of_what_was_rejected(alice):
    memory = back_in_review(alice, alice, ttl_seconds=600)
    assert ok(alice.read(memory))["expires_at"]
    assert ok(decide(alice, "reject", memory))["memory"]["expires_at"] is None


def test_a_draft_expires_as_pending_once_the_persons_words_before_it_are_erased(agent, alice):
    source = alice.remember("Moved north.")
    memory = alice.remember("Lives in Oslo.", key="city", **derived_from(source))
    ok(alice.change(source, content="Moved south."))
    agent.remember(ORDER["content"], key="city", provenance={"source": "tool"})
    assert ok(alice.read(memory))["expires_at"] is None
    alice.erase(memory_ids=[source["id"]])
    assert ok(alice.read(memory))["expires_at"]


def test_a_withdrawn_draft_does_not_expire_with_the_note_that_was_erased(alice, agent, token):
    note = token.remember("Moved north.", ttl_seconds=600)
    token.remember("Lives in Porto.", key="city")
    agent.remember(ORDER["content"], key="city", **derived_from(note, source="tool"))
    ok(token.delete(path(note)))
    (draft,) = alice.items("/v1/reviews")
    assert draft["expires_at"] > note["expires_at"]


def test_a_rejection_takes_a_models_earlier_words_along(agent, alice):
    memory = back_in_review(agent, alice)
    assert ok(decide(alice, "reject", memory))["memory"] is None


def test_deleting_a_withdrawn_memory_is_rejecting_it(alice, token):
    memory, copy = alice.remember(SAID), alice.remember(SAID, kind="preference")
    episode = alice.remember(EPISODE, kind="episode")
    ok(token.delete(path(memory)), 202)
    assert alice.erase(memory_ids=[memory["id"]], dry_run=True)["counts"]["memories"] == 2
    ok(alice.delete(path(memory)))
    assert alice.read(copy).status_code == 404
    assert ok(token.read(episode))["content"] == EPISODE.replace(SAID, "[erased]")
    assert alice.items("/v1/reviews") == []


def test_what_an_admin_wrote_is_no_models_note_unless_they_say_so(admin, agent, token):
    plain = admin.remember(SAID)
    assert (plain["provenance"]["source"], plain["trust"]) == ("model", "unconfirmed")
    retagged = ok(agent.change(admin.remember("Rows."), tags=["sport"]))["memory"]
    reworded = ok(admin.change(token.remember("Swims."), content="Dives."))["memory"]
    repeated = token.remember("Cycles.")
    assert ok(admin.write("Cycles."))["outcome"] == "duplicate"
    for memory in (plain, retagged, reworded, repeated):
        ok(token.change(memory, content="Eats anything."), 202)
        assert ok(token.delete(path(memory)), 202)["status"] == "withdrawn"

    named = admin.remember("Runs.", provenance={"source": "model"})
    tagged = ok(admin.change(token.remember("Skis."), tags=["sport"]))["memory"]
    for memory in (named, tagged):
        assert ok(token.change(memory, content="Walks."), 200)["outcome"] == "stored"
        assert ok(token.delete(path(memory)))["status"] == "completed"


def test_earlier_words_do_not_return_to_a_filled_slot(alice):
    source, first = alice.remember("Moved north."), alice.remember("Lives in Porto.", key="city")
    ok(alice.change(first, content="Lives in Oslo.", key="town", **derived_from(source)))
    holder = alice.remember("Lives in Faro.", key="city")
    ok(alice.change(source, content="Moved south."))
    problem(decide(alice, "reject", first), 409, "slot_taken")
    ok(alice.delete(path(holder)))
    assert ok(decide(alice, "reject", first))["memory"]["key"] == "city"
