import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import memsteward
from memsteward import AsyncClient
from tests.harness.api import ALICE
from tests.harness.wire import LOST_REPLY, FaultyWire

HELLO = {"role": "user", "content": "Hello."}


class Refund:
    def __init__(self):
        self.orders = []

    def __call__(self, order):
        self.orders.append(order)
        return {"refunded": order}


def test_a_run_counts_its_own_revisions_and_finishes_with_its_block(client):
    with client.run(ALICE, "Plan a trip.") as run:
        run.lease(60)
        run.step(messages=[HELLO])
        run.step(patch=[{"op": "add", "path": "/city", "value": "Oslo"}])
        assert run.state == {"city": "Oslo"}
        assert [m.message for m in run.messages()] == [HELLO]
    assert (client.get_run(run.id).status, run.view.revision) == ("succeeded", 2)


@pytest.mark.parametrize(("external_id", "status"), [(None, "failed"), ("job-7", "running")])
def test_an_error_fails_a_run_unless_it_can_be_resumed(client, external_id, status):
    with pytest.raises(KeyError), client.run(ALICE, "Plan.", external_id=external_id) as run:
        raise KeyError
    assert client.get_run(run.id).status == status


def test_a_worker_that_fell_behind_does_not_fail_the_run_of_another(client):
    with pytest.raises(memsteward.StaleRevision), client.run(ALICE, "Plan.") as run:
        client.append_step(run.id, 0, messages=[HELLO])
        run.step(messages=[HELLO])
    assert run.refresh().status == "running"


def test_a_resumed_run_gets_the_result_without_acting_again(client):
    refund = Refund()
    with suppress(KeyError), client.run(ALICE, "Refund.", external_id="job-7") as first:
        first.act("refund/42", refund, {"order": 42})
        raise KeyError
    with client.run(ALICE, "Refund.", external_id="job-7") as second:
        assert second.act("refund/42", refund, {"order": 42}) == {"refunded": 42}
    assert (second.id, refund.orders) == (first.id, [42])


def test_a_claim_whose_grant_is_lost_is_not_mistaken_for_a_rivals(connect, agent):
    refund, wire = Refund(), FaultyWire(None, LOST_REPLY, None, LOST_REPLY)
    with connect(agent, transport=wire).run(ALICE, "Refund.") as run:
        assert run.act("refund", refund, {"order": 42}) == {"refunded": 42}
    assert refund.orders == [42]
    assert [request.method for request in wire.sent[1:5]] == ["PUT", "PUT", "POST", "POST"]


def test_a_retried_claim_does_not_take_over_a_rivals(connect, agent, client):
    run = client.start_run(ALICE, "Refund.")
    assert client.claim_action(run.id, "refund", "refund", {}).may_act
    late = connect(agent, transport=FaultyWire(LOST_REPLY))
    assert not late.claim_action(run.id, "refund", "refund", {}).may_act


def test_of_many_workers_one_acts(client):
    refund = Refund()

    def work(_):
        with suppress(memsteward.ActionInDoubt):
            run.act("refund", refund, {"order": 42})

    with client.run(ALICE, "Refund.") as run, ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert refund.orders == [42]


def test_a_tool_that_raised_is_in_doubt_until_someone_settles_it(client):
    def pay():
        raise TimeoutError

    with client.run(ALICE, "Pay.") as run:
        with pytest.raises(TimeoutError):
            run.act("pay", pay)
        with pytest.raises(memsteward.ActionInDoubt):
            run.act("pay", pay)
        client.fail_action(run.id, "pay")
        with pytest.raises(memsteward.ActionFailed):
            run.act("pay", pay)


def test_an_action_that_needs_approval_waits_for_it_even_through_a_lost_reply(
    connect, agent, alice
):
    refund, wire = Refund(), FaultyWire()
    client = connect(agent, transport=wire)
    with pytest.raises(memsteward.AwaitingApproval), client.run(ALICE, "Refund.") as run:
        run.act("refund", refund, {"order": 42}, needs_approval=True)
    assert refund.orders == []
    connect(alice).approve_action(run.id, "refund")
    wire.faults = [LOST_REPLY]
    run.act("refund", refund, {"order": 42}, needs_approval=True)
    assert refund.orders == [42]


def test_an_async_tool_is_awaited_once_and_refused_by_a_blocking_run(agent, client):
    refund = Refund()

    async def tool(order):
        return refund(order)

    async def work():
        async with AsyncClient(agent.url, agent.key) as other, other.run(ALICE, "Refund.") as run:
            return [await run.act("refund", tool, {"order": 42}) for _ in range(2)]

    assert asyncio.run(work()) == [{"refunded": 42}] * 2
    assert refund.orders == [42]
    with client.run(ALICE, "Refund.") as run:
        with pytest.raises(TypeError, match="AsyncClient"):
            run.act("refund", tool, {"order": 42})
        assert list(client.list_actions(run.id)) == []
