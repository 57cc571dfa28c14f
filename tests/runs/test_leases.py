from tests.harness.api import ok, problem
from tests.harness.runs import at_once, finish, send_step, start, step, url


def lease(api, run, **fields):
    return api.post(url(run, "lease"), json={"ttl_seconds": 60, **fields})


def test_of_workers_that_ask_at_once_exactly_one_gets_the_lease(agent):
    run = start(agent)
    replies = at_once(8, lambda _: lease(agent, run))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 7
    (held,) = (reply.json()["lease"] for reply in replies if reply.is_success)
    assert held not in agent.get(url(run)).text
    for wrong in (None, "another", "None"):
        problem(send_step(agent, run, lease=wrong), 409, "lease_held")
    step(agent, run, lease=held)


def test_a_lease_lapses_unless_renewed_and_then_its_holder_is_kept_out(agent, clock):
    run = start(agent)
    first = ok(lease(agent, run))["lease"]
    clock.advance(seconds=40)
    assert ok(lease(agent, run, lease=first))["lease"] == first
    clock.advance(seconds=40)
    problem(lease(agent, run), 409, "lease_held")
    clock.advance(seconds=21)
    run = step(agent, run)
    assert run["leased_until"] is None

    second = ok(lease(agent, run))["lease"]
    problem(send_step(agent, run, lease=first), 409, "lease_held")
    problem(lease(agent, run, lease=first), 409, "lease_held")
    problem(agent.post(url(run, "finish"), json={"status": "failed", "lease": first}), 409)
    finish(agent, step(agent, run, lease=second), lease=second)
    problem(lease(agent, run), 409, "run_finished")
