import pytest

from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.runs import claim, finish, put, said, send_step, start, step, url


def reads(api, run):
    paths = [(), ("messages",), ("children",), ("actions",), ("actions", "refund-1")]
    search = {"query": "seat", "owners": [ALICE], "run_id": run["id"]}
    replies = [api.get(url(run, *path)) for path in paths]
    if api.get("/v1/memories", params={"owner": ALICE}).is_success:
        replies.append(api.post("/v1/search", json=search))
    return {reply.status_code for reply in replies}


def changes(api, run):
    replies = [
        send_step(api, run),
        api.post(url(run, "lease"), json={"ttl_seconds": 60}),
        claim(api, run, "refund-2"),
        *(api.post(url(run, "actions/refund-1", verb)) for verb in ("confirm", "complete")),
        api.post(url(run, "actions/refund-2/fail")),
        api.post(url(run, "finish"), json={"status": "failed"}),
    ]
    return {reply.status_code for reply in replies}


CALLERS = {
    "admin": (lambda admin: admin, "change"),
    "another key of the maker": (lambda admin: admin.agent(), "change"),
    "the maker's token": (lambda admin: admin.agent().token(), "change"),
    "a reader": (lambda admin: admin.agent("agent:reader"), "change"),
    "a reader by group": (lambda admin: admin.agent("agent:x", groups=["desk"]), "change"),
    "a read-only token": (lambda admin: admin.agent().token(read_only=True), "read"),
    "a user who reads": (lambda admin: admin.user(BOB, owners=[ALICE], groups=["desk"]), "read"),
    "another agent": (lambda admin: admin.agent("agent:other"), "nothing"),
    "a group named as the maker": (lambda a: a.agent("x", groups=["agent:helper"]), "nothing"),
    "the maker out of reach": (lambda admin: admin.agent(owners=[BOB]), "nothing"),
    "a reader out of reach": (lambda admin: admin.agent("agent:reader", owners=[BOB]), "nothing"),
    "the owner": (lambda admin: admin.user(), "nothing"),
}


@pytest.mark.parametrize("who", CALLERS)
def test_only_admins_the_maker_and_readers_open_a_run(admin, agent, who):
    make, may = CALLERS[who]
    run = start(agent, readers=["agent:reader", "desk"])
    ok(claim(agent, run), 201)
    caller = make(admin)
    assert reads(caller, run) == ({404} if may == "nothing" else {200})
    listed = [found["id"] for found in caller.items("/v1/runs")]
    assert listed == ([] if may == "nothing" else [run["id"]])
    assert changes(caller, run) == {"change": {200, 201}, "read": {403}, "nothing": {404}}[may]
    usual = {"change": 204, "read": 403, "nothing": 404}[may]
    ok(caller.delete(url(run)), {"the owner": 204, "the maker's token": 403}.get(who, usual))


def test_another_tenant_sees_nothing(service, agent):
    run = start(agent)
    ok(claim(agent, run), 201)
    with service.new_tenant() as stranger:
        start(stranger)
        assert reads(stranger, run) == changes(stranger, run) == {404}
    assert reads(agent, run) == {200}


def test_starting_a_run_needs_a_key_that_writes_for_its_owner(admin, agent, alice):
    for barred in (admin.agent(owners=[BOB]), agent.token(read_only=True), admin.user(BOB)):
        problem(barred.post("/v1/runs", json={"owner": ALICE, "task": "t"}), 403)
    assert ok(alice.get(url(start(alice))))["made_by"] == ALICE


def test_a_replay_is_read_under_the_permissions_of_today(admin, agent):
    run, once = start(agent), {"Idempotency-Key": "k"}
    ok(send_step(agent, run, once), 201)
    problem(send_step(admin.agent(owners=[BOB]), run, once), 404)
    ok(send_step(admin.agent(), run, once), 201)


def test_an_external_id_names_one_live_run_of_an_owner(admin, agent):
    first, bobs = start(agent, external_id="thread"), start(agent, BOB, external_id="thread")
    again = {"owner": ALICE, "task": "t", "external_id": "thread"}
    problem(agent.post("/v1/runs", json=again), 409, "external_id_taken")
    other = ok(agent.get(url(finish(agent, start(agent, external_id="other")))))
    assert agent.items("/v1/runs", owner=ALICE, external_id="thread") == [first]
    assert agent.items("/v1/runs", external_id="thread", limit=1) == [bobs, first]
    assert agent.items("/v1/runs", status="succeeded") == [other]
    problem(admin.agent(owners=[BOB]).get("/v1/runs", params={"owner": ALICE}), 403)
    ok(agent.delete(url(first)), 204)
    assert ok(agent.post("/v1/runs", json=again), 201)["id"] != first["id"]


def test_a_page_of_large_runs_ends_early_and_misses_none(agent):
    made = [start(agent, state="x" * 6 * 2**20)["id"] for _ in range(4)]
    page = ok(agent.get("/v1/runs"))
    rest = agent.items("/v1/runs", cursor=page["next_cursor"])
    assert len(rest) == 1
    assert [run["id"] for run in page["items"] + rest] == made[::-1]


def test_a_child_sees_only_what_it_was_given_and_its_parent_reads_the_result(admin, agent):
    worker = admin.agent("agent:pricing")
    parent = step(agent, start(agent, state={"card": "gold"}), messages=[said("Price it.")])
    handoff = {"parent_id": parent["id"], "state_schema": {"required": ["route"]}}
    problem(agent.post("/v1/runs", json={"owner": ALICE, "task": "t", **handoff}), 422)
    child = start(agent, **handoff, state={"route": "LHR-JFK"}, readers=["agent:pricing"])

    seen = ok(worker.get(url(child)))
    assert (seen["state"], seen["parent_id"]) == ({"route": "LHR-JFK"}, parent["id"])
    assert worker.items(url(child, "messages")) == []
    problem(worker.get(url(parent)), 404)
    adopted = {"owner": ALICE, "task": "t", "parent_id": parent["id"]}
    assert problem(worker.post("/v1/runs", json=adopted), 404)["errors"][0]["field"] == "parent_id"

    finish(worker, step(worker, child, patch=put("/price", 410)), score=1)
    result = {"route": "LHR-JFK", "price": 410}
    assert agent.items(url(parent, "children")) == [
        {"id": child["id"], "status": "succeeded", "score": 1, "result": result}
    ]


def test_a_parent_gets_no_more_than_the_result_of_a_child_made_by_another(admin, agent):
    worker = admin.agent("agent:pricing")
    parent = start(agent, readers=["agent:pricing"])
    child = start(worker, BOB, parent_id=parent["id"], state={"price": 410})
    assert [c["result"] for c in agent.items(url(parent, "children"))] == [None]
    finish(worker, child)
    assert [c["result"] for c in agent.items(url(parent, "children"))] == [{"price": 410}]
    problem(agent.get(url(child)), 404)
    assert admin.agent(owners=[ALICE]).items(url(parent, "children")) == []
