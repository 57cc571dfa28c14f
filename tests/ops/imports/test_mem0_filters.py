from tests.harness.api import ALICE, ok


def test_an_imported_listing_answers_mem0_s_filters(run, agent):
    listed = {"user_id": ALICE, "metadata": {"via": "web"}, "created_at": "2024-05-01T10:00:00Z"}
    run(
        [
            {"id": "a1", "memory": "Is vegetarian.", "agent_id": "chef", "run_id": "r1", **listed},
            {"id": "b2", "memory": "Has a dog.", "agent_id": None, **listed},
        ]
    )
    filters = {"user_id": ALICE, "agent_id": "chef", "run_id": "r1", "metadata": {"via": "web"}}
    (found,) = ok(agent.post("/mem0/v3/memories/", json={"filters": filters}))["results"]
    assert (found["memory"], found["created_at"][:10]) == ("Is vegetarian.", "2024-05-01")
