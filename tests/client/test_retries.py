from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import pytest

import memsteward
from memsteward import Retries, drivers
from tests.harness.api import ALICE
from tests.harness.wire import LOST_REPLY, NO_CONNECTION, FaultyWire


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(drivers, "time", SimpleNamespace(sleep=taken.append))
    return taken


def busy(status, retry_after=None):
    return httpx.Response(status, headers={"Retry-After": retry_after} if retry_after else {})


def test_a_write_whose_reply_is_lost_is_done_once(connect, agent):
    wire = FaultyWire(LOST_REPLY, LOST_REPLY)
    client = connect(agent, transport=wire)
    assert client.remember(ALICE, "Likes tea.").outcome == "stored"
    assert client.remember(ALICE, "Likes tea.").outcome == "duplicate"
    *first, second = (request.headers["Idempotency-Key"] for request in wire.sent)
    assert first == [first[0]] * 3
    assert second != first[0]


def test_pauses_double_until_the_attempts_run_out(connect, agent, pauses):
    wire = FaultyWire(*[NO_CONNECTION] * 9)
    client = connect(agent, transport=wire, retries=Retries(5, first_pause=1, longest_pause=5))
    with pytest.raises(memsteward.Unreachable) as raised:
        client.whoami()
    assert (len(wire.sent), raised.value.maybe_done) == (5, False)
    assert all(most / 2 <= p <= most for p, most in zip(pauses, [1, 2, 4, 5], strict=True))


def test_retry_after_is_honoured_in_both_of_its_forms(connect, agent, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=25), usegmt=True)
    wire = FaultyWire(busy(429, "7"), busy(503, date), busy(502, "soon"))
    assert connect(agent, transport=wire).whoami().role == "agent"
    assert pauses[0] == 7
    assert 8 < pauses[1] <= 25
    assert pauses[2] < 1


def test_a_wait_past_the_longest_pause_is_left_to_the_caller(connect, agent, pauses):
    with pytest.raises(memsteward.TooFast):
        connect(agent, transport=FaultyWire(busy(429, "3600"))).whoami()
    assert pauses == []


@pytest.mark.parametrize("status", [400, 403, 409, 500])
def test_a_refusal_that_would_stand_is_not_retried(connect, agent, status):
    with pytest.raises(memsteward.ApiError) as raised:
        connect(agent, transport=FaultyWire(busy(status))).whoami()
    assert raised.value.status == status


def test_a_correction_is_sent_again_only_if_it_surely_was_not_made(connect, agent):
    memory = agent.remember("Likes tea.")
    wire = FaultyWire(NO_CONNECTION, busy(429), None, LOST_REPLY, busy(503))
    client = connect(agent, transport=wire)
    assert client.correct(memory["id"], 1, content="Likes coffee.").memory.revision == 2
    with pytest.raises(memsteward.Unreachable) as raised:
        client.correct(memory["id"], 2, content="Likes cocoa.")
    assert raised.value.maybe_done
    with pytest.raises(memsteward.Unavailable):
        client.correct(memory["id"], 3, content="Likes milk.")
    assert len(wire.sent) == 5


def test_a_deletion_whose_reply_is_lost_still_succeeds(connect, agent):
    client = connect(agent, transport=FaultyWire(None, LOST_REPLY))
    run = client.start_run(ALICE, "Plan a trip.")
    client.delete_run(run.id)
    with pytest.raises(memsteward.NotFound):
        client.delete_run(run.id)
