"""What each main route asks of Postgres, with the check of its key and its audit entry."""

from itertools import count

import pytest

from tests.harness.api import ALICE, ok
from tests.harness.citus import workers
from tests.harness.statements import round_trips

# The most round trips and statements. When a route needs fewer, lower its line.
BUDGETS = {
    "read by id": (3, 4),
    "list of 50": (3, 3),
    "search for 1": (4, 4),
    "search for 50": (4, 4),
    "context": (6, 15),
    "write": (6, 12),
    "batch of 20": (7, 32),
    "conversation turn": (11, 32),
    "step": (9, 13),
}


@pytest.fixture(scope="module")
def routes(service):
    if workers(service.services.database.url):
        pytest.skip("Citus takes statements of its own")
    with service.new_tenant() as admin:
        agent, numbers, revisions = admin.agent(), count(), count()
        memory, *_ = agent.remember_all([f"Has {n} cats." for n in range(50)])
        run = ok(agent.post("/v1/runs", json={"owner": "user:runner", "task": "Count."}))

        def note():
            return {"owner": "user:writer", "content": f"Owns {next(numbers)} hats."}

        def search(limit):
            reply = agent.post(
                "/v1/search", json={"owners": [ALICE], "query": "cats", "limit": limit}
            )
            assert len(ok(reply)["results"]) == limit
            return reply

        yield {
            "read by id": lambda: agent.read(memory),
            "list of 50": lambda: agent.get("/v1/memories", params={"owner": ALICE}),
            "search for 1": lambda: search(1),
            "search for 50": lambda: search(50),
            "context": lambda: agent.post(
                "/v1/context", json={"owners": [ALICE], "query": "cats", "max_tokens": 2000}
            ),
            "write": lambda: agent.post("/v1/memories", json=note()),
            "batch of 20": lambda: agent.post(
                "/v1/memories/batch", json={"memories": [note() for _ in range(20)]}
            ),
            "conversation turn": lambda: agent.chat(
                f"What is {next(numbers)} times seven?", owner="user:talker"
            ),
            "step": lambda: agent.post(
                f"/v1/runs/{run['id']}/steps",
                json={
                    "expected_revision": next(revisions),
                    "messages": [{"role": "user", "content": "Go on."}],
                },
            ),
        }


@pytest.mark.parametrize("route", BUDGETS)
def test_a_route_keeps_to_its_round_trips_and_statements(routes, route):
    for _ in range(2):  # The first makes an owner, loads an index or notes a memory's use.
        ok(routes[route]())
    with round_trips() as trips:
        ok(routes[route]())
    used = len(trips), sum(map(len, trips))
    sent = "\n".join(
        f"{n}: {sql[:50]} … {sql[50:][-110:]}"
        for n, trip in enumerate(trips, 1)
        for sql in dict.fromkeys(trip)
    )
    assert all(0 < n <= most for n, most in zip(used, BUDGETS[route], strict=True)), (
        f"{used}\n{sent}"
    )
