"""A memory that a correction of its source has sent back to review, beside its other drafts."""

import pytest

from tests.harness.api import ok
from tests.harness.checks import ORDER, contents, decide, derived_from, history


@pytest.fixture
def source(alice):
    return alice.remember("Moved north.")


@pytest.fixture
def memory(alice, source):
    return alice.remember("Lives in Oslo.", key="city", **derived_from(source))


@pytest.fixture
def send_back(alice, source, memory):
    def correct_the_source():
        latest = ok(alice.read(source))
        ok(alice.change(latest, content=f"{latest['content']} And on."))
        assert ok(alice.read(memory))["status"] == "pending"

    return correct_the_source


def test_a_draft_that_a_later_change_overtook_never_returns(agent, alice, memory, send_back):
    ok(agent.change(memory, **ORDER), 202)
    ok(alice.change(memory, content="Lives in Bergen."))
    ok(agent.change(ok(agent.read(memory)), **ORDER), 202)
    send_back()
    ok(decide(alice, "reject", memory, revision=3))
    assert ok(decide(alice, "reject", memory, revision=4))["memory"]["revision"] == 1
    assert ok(decide(alice, "reject", memory, revision=1))["memory"] is None


def test_it_is_found_again_once_its_change_is_rejected(agent, alice, memory, send_back):
    send_back()
    ok(agent.change(memory, **ORDER), 202)
    assert ok(decide(alice, "reject", memory))["memory"]["content"] == "Lives in Oslo."
    ok(decide(alice, "approve", memory))
    assert "Lives in Oslo." in contents(alice.search("Oslo"))


def test_rejecting_it_spares_the_change_that_was_waiting(agent, alice, memory, send_back):
    ok(decide(alice, "confirm", memory))
    ok(agent.change(memory, content="Lives in Bergen."), 202)
    send_back()
    ok(decide(alice, "reject", memory, revision=1))
    assert contents(alice.items("/v1/reviews")) == ["Lives in Bergen."]
    ok(decide(alice, "approve", memory, revision=2))
    assert "Lives in Bergen." in contents(alice.search("Bergen"))


def test_once_corrected_it_stays_in_the_history(alice, memory, send_back, clock):
    send_back()
    ok(alice.change(memory, content="Lives in Bergen."), 200)
    clock.advance(days=31)
    assert contents(history(alice, memory)) == ["Lives in Bergen.", "Lives in Oslo."]
