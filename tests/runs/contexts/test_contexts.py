import pytest

from memory_api.runs.contexts import service as contexts
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.runs import claim, context, put, redact, said, start, step, url

SEATS = "Prefers window seats on long flights."


def kept(api, built):
    return api.get(f"/v1/contexts/{built['id']}")


@pytest.fixture
def seats(agent):
    return agent.remember(SEATS, provenance={"source": "user"}, observed_at="2026-03-01")


@pytest.fixture
def meanwhile(monkeypatch):
    """Have something happen once, after a context is laid out and before it is kept."""

    def arrange(event):
        lay_out, events = contexts.lay_out, [event]

        def overtaken(*arguments):
            layout = lay_out(*arguments)
            while events:
                events.pop()()
            return layout

        monkeypatch.setattr(contexts, "lay_out", overtaken)

    return arrange


def test_a_context_shows_the_run_and_its_memories_and_is_kept(agent, seats):
    run = step(agent, start(agent), messages=[said("Any seat?")], patch=put("/booking", "ZFA04Y"))
    ok(claim(agent, run))
    built = context(agent, run, max_tokens=400)
    memory_line = f"[memory: lasting, 2026-03-01]\nuser: {SEATS}"
    for part in ("Rebook the flight.", "ZFA04Y", "refund-1", "Any seat?", memory_line):
        assert part in built["text"]
    assert (built["memory_ids"], built["run_revision"]) == ([seats["id"]], 1)
    assert 0 < built["tokens"] <= 400

    later = context(agent, step(agent, run, messages=[said("Never mind.")]))
    assert ok(kept(agent, built)) == built
    assert agent.items(url(run, "contexts"), limit=1) == [later, built]
    assert ok(agent.get(f"/v1/memories/{seats['id']}/lineage"))["read_by_runs"] == [run["id"]]


def test_with_no_query_the_latest_user_message_chooses_the_memories(agent, seats):
    diet = agent.remember("Is allergic to peanuts.")
    run = step(agent, start(agent, task="Help."), messages=[said("Which seat do I like?")])
    assert context(agent, run, limit=1)["memory_ids"] == [seats["id"]]
    assert context(agent, run, limit=1, query="allergies")["memory_ids"] == [diet["id"]]


def test_only_the_memories_that_fit_count_as_read(agent):
    memories = agent.remember_all([f"Seat note {n}: {SEATS}" for n in range(8)])
    built = context(agent, start(agent), max_tokens=150)
    lineages = {m["id"]: ok(agent.get(f"/v1/memories/{m['id']}/lineage")) for m in memories}
    assert 0 < len(built["memory_ids"]) < 8
    assert {id_ for id_, found in lineages.items() if found["read_by_runs"]} == {
        *built["memory_ids"]
    }


def test_too_small_a_budget_says_what_is_needed(agent):
    run = start(agent)
    reply = agent.post("/v1/context", json={"run_id": run["id"], "max_tokens": 5})
    needed = problem(reply, 422, "budget_too_small")["needed_tokens"]
    assert context(agent, run, max_tokens=needed)["tokens"] <= needed


def test_a_request_must_name_owners_in_reach_or_a_run_that_it_can_open(admin, agent):
    other = admin.agent("agent:other", owners=[ALICE])
    problem(other.post("/v1/context", json={"query": "seat"}), 422)
    problem(other.post("/v1/context", json={"owners": [BOB]}), 403)
    problem(other.post("/v1/context", json={"run_id": start(agent)["id"]}), 404)
    assert context(other, start(other))["text"]


def test_an_empty_context_leaves_no_trace_of_its_owner(admin, agent):
    built = context(agent, query="seat")
    assert (built["text"], built["memory_ids"]) == ("", [])
    assert ok(kept(agent, built)) == built
    assert admin.items("/v1/owners") == []


def test_users_and_read_only_tokens_may_ask(agent, alice, seats):
    token = agent.token(read_only=True)
    for api, run in [(alice, None), (token, None), (token, start(agent))]:
        assert SEATS in ok(kept(api, context(api, run)))["text"]


def test_it_is_served_only_to_one_who_can_read_all_of_it_now(admin, agent, alice, seats):
    agent.remember("Bob flies on Mondays.", BOB)
    both, run = context(agent, owners=[ALICE, BOB]), start(agent)
    of_run = context(agent, run)
    for owner in (ALICE, BOB):
        problem(kept(admin.agent(owners=[owner]), both), 404)
    other = admin.agent("agent:other")
    ok(kept(other, both))
    problem(kept(other, of_run), 404)

    without = context(agent, run, filter={"kinds": ["episode"]})
    newest = context(agent, run)
    ok(alice.change(seats, sensitivity="restricted"))
    problem(kept(agent, of_run), 404)
    page = ok(agent.get(url(run, "contexts"), params={"limit": 1}))
    assert page == {"items": [without], "next_cursor": None}
    assert admin.items(url(run, "contexts")) == [newest, without, of_run]


@pytest.mark.parametrize("event", ["erased", "corrected", "owner erased", "run deleted", "a week"])
def test_a_context_goes_with_its_sources_or_with_time(admin, agent, clock, seats, event):
    run = start(agent, BOB)
    built = context(agent, run, owners=[ALICE])
    ok(kept(admin, built))
    if event == "erased":
        assert admin.erase(memory_ids=[seats["id"]])["counts"]["contexts"] == 1
    elif event == "corrected":
        ok(admin.change(seats, content="Prefers the aisle."))
    elif event == "owner erased":
        assert admin.erase(owner=ALICE)["counts"]["contexts"] == 1
    elif event == "run deleted":
        ok(agent.delete(url(run)), 204)
    else:
        clock.advance(days=7, seconds=1)
    problem(kept(admin, built), 404)


def test_a_memory_erased_while_it_is_built_is_not_quoted(agent, seats, meanwhile):
    other = agent.remember("Is vegetarian.")
    meanwhile(lambda: agent.erase(memory_ids=[seats["id"]]))
    built = context(agent, start(agent))
    assert built["memory_ids"] == [other["id"]]
    assert SEATS not in built["text"]


@pytest.mark.parametrize("place", ["task", "state", "message", "action"])
def test_a_run_redacted_while_it_is_built_is_not_quoted(service, agent, meanwhile, place):
    texts = {"task": "Help.", "state": "", "message": "Hi", "action": "", place: "Lives in Oslo"}
    run = start(agent, task=texts["task"], state={"note": texts["state"]})
    ok(claim(agent, step(agent, run, messages=[said(texts["message"])]), args=[texts["action"]]))
    assert "Oslo" in context(agent, run)["text"]
    meanwhile(lambda: redact(service, agent, run, "Lives in Oslo"))
    assert "Oslo" not in context(agent, run)["text"]


def test_a_run_deleted_while_it_is_built_leaves_no_context(admin, agent, meanwhile):
    run = start(agent)
    meanwhile(lambda: ok(agent.delete(url(run)), 204))
    problem(agent.post("/v1/context", json={"run_id": run["id"]}), 404)
    assert admin.items("/v1/owners") == []


def test_a_step_taken_while_it_is_built_does_no_harm(agent, meanwhile):
    run = start(agent)
    meanwhile(lambda: step(agent, run, messages=[said("Hello again")], patch=put("/a", 1)))
    assert context(agent, run)["run_revision"] == 0


def test_a_replay_gives_the_same_context_until_it_is_erased(agent, seats):
    def ask():
        return agent.post("/v1/context", json={"owners": [ALICE]}, headers={"Idempotency-Key": "k"})

    assert ok(ask()) == ok(ask())
    agent.erase(memory_ids=[seats["id"]])
    problem(ask(), 410)
