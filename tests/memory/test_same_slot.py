"""Links that the server makes by itself."""

import pytest

from memory_api.ops.upgrade import upgrade
from memory_api.store import queries
from tests.harness.api import ALICE, ok
from tests.harness.checks import contents, decide

BERLIN, LISBON, PARIS = "I live in Berlin.", "I moved to Lisbon.", "I live in Paris now."


def current(api):
    return contents(api.items("/v1/memories", owner=ALICE, superseded=False))


def successor(api, memory):
    return ok(api.read(memory))["superseded_by"]


def on(month):
    return {"observed_at": f"2024-{month:02}-01T00:00:00Z"}


def test_a_later_statement_supersedes_and_a_late_one_takes_its_place_in_line(alice):
    berlin, paris = alice.remember(BERLIN, **on(1)), alice.remember(PARIS, **on(6))
    assert successor(alice, berlin) == paris["id"]
    lisbon = alice.remember(LISBON, **on(3))
    assert (successor(alice, berlin), lisbon["superseded_by"]) == (lisbon["id"], paris["id"])


@pytest.mark.parametrize(
    "fields",
    [
        {"provenance": {"speaker": "Bob"}},
        {"provenance": {"source": "model"}},
        {"provenance": {"source": "document"}},
        {"subjects": ["user:carol"]},
        {"kind": "episode"},
        {"key": "home"},
    ],
)
def test_another_voice_or_a_less_trusted_one_replaces_nothing(alice, fields):
    alice.remember(BERLIN)
    alice.remember(LISBON, **fields)
    assert current(alice) == [LISBON, BERLIN]


def test_a_token_replaces_only_a_models_notes_until_it_is_approved(agent, alice):
    token = agent.token()
    token.remember("Works at Acme.")
    agent.remember(BERLIN, provenance={"source": "import"})
    token.remember("Works at Globex.")
    token.remember(LISBON)
    waiting = token.remember(PARIS, pinned=True)
    assert current(alice) == [LISBON, "Works at Globex.", BERLIN]
    ok(decide(alice, "approve", waiting))
    assert current(alice) == [PARIS, "Works at Globex."]


def test_saying_it_again_makes_it_current_from_then(alice, clock):
    berlin, lisbon = alice.remember(BERLIN, **on(1)), alice.remember(LISBON, **on(3))
    assert ok(alice.write(BERLIN, **on(1)), 200)["memory"]["superseded_by"] == lisbon["id"]
    again = ok(alice.write(BERLIN), 200)["memory"]
    assert (again["id"], again["superseded_by"]) == (berlin["id"], None)
    assert again["observed_at"] > lisbon["created_at"]
    assert successor(alice, lisbon) == berlin["id"]
    for changed in (decide(alice, "confirm", again), alice.change(again, tags=["home"])):
        ok(changed)
        assert ok(alice.read(berlin))["observed_at"] == again["observed_at"]


def test_a_repeat_outdates_what_arrives_late(alice):
    berlin = alice.remember(BERLIN, **on(1))
    assert ok(alice.write(BERLIN), 200)["memory"] == berlin
    assert alice.remember(LISBON, **on(3))["superseded_by"] == berlin["id"]


@pytest.mark.parametrize("time", [{}, on(1)])
def test_a_batch_is_heard_in_order(alice, time):
    berlin, lisbon, _ = alice.remember_all([BERLIN, LISBON, BERLIN], **time)
    assert (berlin["superseded_by"], lisbon["superseded_by"]) == (None, berlin["id"])


def test_a_link_follows_the_words_and_a_person_can_undo_it(alice):
    berlin, lisbon = alice.remember_all([BERLIN, LISBON])
    trip = ok(alice.change(lisbon, content="I visited Lisbon."))["memory"]
    assert successor(alice, berlin) is None
    porto = ok(alice.change(trip, content="I moved to Porto."))["memory"]
    assert successor(alice, berlin) == lisbon["id"]
    ok(alice.change(berlin, superseded_by=None))
    ok(alice.change(porto, tags=["home"]))
    assert successor(alice, berlin) is None


def test_what_was_stored_before_slots_were_read_is_found(service, alice):
    alice.remember_all([BERLIN, "Has 2 cats.", "The sky is blue."])
    tenant = [alice.tenant.id]
    service.sql("UPDATE revisions SET slots = NULL WHERE tenant_id = %s", tenant)
    service.sql("UPDATE tenants SET needs_upgrade = true WHERE tenant_id = %s", tenant)
    upgrade(service.services)
    alice.remember(LISBON)
    assert BERLIN not in current(alice)


def test_nothing_is_looked_up_without_a_slot_or_a_link(alice, monkeypatch):
    alice.remember(BERLIN)
    monkeypatch.setattr(queries.slots, "_FILLING", None)
    monkeypatch.setattr(queries.successors, "_SERVING", None)
    alice.remember("The sky is blue.")
    assert len(alice.search("sky")) == 2
