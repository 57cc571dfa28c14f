"""An erased memory's quotes leave its owner's episodes."""

import json

import pytest

from memory_api.erasure import completion
from memory_api.erasure.kept_records import embedding
from memory_api.memory import save
from memory_api.ops import worker
from memory_api.store import queries
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import contents, derived_from, history, ids, interrupt
from tests.harness.retention import hold

FACT = "I am pregnant."
TOLD, LEFT = (
    f"We drove to the coast. {FACT} The ferry was late.",
    "We drove to the coast. [erased] The ferry was late.",
)


@pytest.fixture
def episode(admin):
    return admin.remember(TOLD, kind="episode", provenance={"origin": "chat/1"})


@pytest.fixture
def erase_fact(admin):
    fact = admin.remember(FACT)
    return lambda api=admin, **options: api.erase(memory_ids=[fact["id"]], **options)


def test_the_quote_goes_from_every_revision_and_the_rest_stays(service, admin, episode, erase_fact):
    ok(admin.change(episode, metadata={"raw": FACT.upper()}))
    bystanders = [admin.remember(TOLD, BOB, kind="episode"), admin.remember(f"{FACT} Due in May.")]
    hashes = """SELECT key_id::text FROM revisions WHERE space = %(space)s AND kind = 'episode'
        UNION SELECT fingerprint::text FROM revisions WHERE space = %(space)s AND kind = 'episode'
        UNION SELECT unnest(ARRAY[terms::text, vector::text]) FROM chunks
            WHERE space = %(space)s AND revision = 2"""
    space = {"space": admin.tenant.keys.space_id(ALICE)}
    before = set(service.sql(hashes, space))

    planned = erase_fact(dry_run=True)
    assert ok(admin.read(episode))["content"] == TOLD
    erasure = erase_fact()
    assert (erasure["status"], erasure["counts"]) == ("completed", planned["counts"])
    assert erasure["counts"]["episodes_redacted"] == 1
    assert contents(history(admin, episode)) == [LEFT, LEFT]
    assert ok(admin.read(episode))["metadata"] == {"raw": "[erased]"}
    assert contents(admin.search("the late ferry"))[0] == LEFT
    after = set(service.sql(hashes, space))
    assert len(before) == len(after) == 6 and not before & after
    assert [ok(admin.read(memory)) for memory in bystanders] == bystanders
    assert "previously_erased" in admin.write(TOLD, provenance={"origin": "chat/1"}).text


def test_what_was_made_from_it_goes_if_it_shows_the_quote(admin, episode, erase_fact):
    summary = admin.summarize(episode)
    noted = admin.remember(f"She said: {FACT}", BOB, **derived_from(episode))
    for key, value in (("quoting", TOLD), ("other", "By the sea.")):
        body = {"owner": ALICE, "value": value, "derived_from": [episode["id"]]}
        ok(admin.put(f"/v1/cache/{key}", json=body))
    context = runs.context(admin, query="ferry", filter={"kinds": ["episode"]})
    run = runs.start(admin, BOB)
    admin.search("ferry", run_id=run["id"], filter={"kinds": ["episode"]})
    runs.step(admin, run, messages=[runs.said(TOLD, "assistant")])

    planned, counts = erase_fact(dry_run=True)["counts"], erase_fact()["counts"]
    assert planned == counts
    assert {counts[n] for n in ("summaries", "cache_entries", "contexts", "runs_redacted")} == {1}
    problem(admin.read(summary), 404)
    problem(admin.get(f"/v1/contexts/{context['id']}"), 404)
    problem(admin.get("/v1/cache/quoting", params={"owner": ALICE}), 404)
    ok(admin.get("/v1/cache/other", params={"owner": ALICE}))
    assert ok(admin.read(noted))["content"] == "She said: [erased]"
    assert "pregnant" not in runs.shown(admin, run)


def test_an_erased_summary_takes_nothing_from_its_sources(admin, episode):
    tea = admin.remember("Likes green tea.")
    assert "ferry" in admin.summarize(episode, tea)["content"]
    assert admin.erase(memory_ids=[tea["id"]])["counts"]["summaries"] == 1
    assert ok(admin.read(episode)) == episode


def test_a_models_erasure_touches_no_episode(admin, episode):
    token = admin.token()
    erasure = token.erase(memory_ids=[token.remember(FACT)["id"]])
    assert (erasure["status"], erasure["counts"]["episodes_redacted"]) == ("completed", 0)
    assert ok(admin.read(episode)) == episode


def test_an_agent_leaves_the_episodes_that_it_cannot_read(admin, agent, erase_fact):
    episode = admin.remember(TOLD, kind="episode", readers=["agent:doctor"])
    erasure = erase_fact(agent)
    assert erasure["counts"]["episodes_redacted"] == 0
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["counts"]["episodes_redacted"] == 0
    assert ok(admin.read(episode))["content"] == TOLD


def test_after_a_crash_it_is_redacted_and_the_sweep_embeds_it(
    service, admin, episode, erase_fact, monkeypatch
):
    with monkeypatch.context() as dead:
        dead.setattr(completion, "finish_or_hand_over", lambda *_: None)
        assert erase_fact()["status"] == "in_progress"
    assert (ok(admin.read(episode))["content"], admin.search("ferry")) == (LEFT, [])
    worker.run_jobs(service.services)
    assert contents(admin.search("ferry")) == [LEFT]


def test_a_hold_keeps_the_original_until_its_release(service, admin, episode, erase_fact):
    def held():
        export = admin.get("/v1/export", params={"owner": ALICE, "held": True})
        lines = map(json.loads, export.text.splitlines())
        return [c["payload"]["fields"]["content"] for c in lines if c["type"] == "held_copy"]

    hold = ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "A lawsuit."}))
    erasure = erase_fact()
    assert (erasure["status"], contents(admin.search("ferry")), held()) == ("held", [LEFT], [TOLD])
    ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
    worker.run_jobs(service.services)
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["status"] == "completed"
    assert held() == []


def test_the_feed_tells_of_each_redaction(admin, episode):
    after = None
    for memory in admin.remember_all([FACT, "The ferry was late."]):
        admin.erase(memory_ids=[memory["id"]])
        page = ok(admin.get("/v1/events", params={"after": after}))
        assert ids(e for e in page["items"] if e["type"] == "redacted") == [episode["id"]]
        after = page["position"]


def test_a_change_in_flight_does_not_bring_the_quote_back(admin, episode, erase_fact, monkeypatch):
    interrupt(monkeypatch, save, "lock_for", erase_fact)
    assert ok(admin.change(episode, tags=["trip"]))["memory"]["content"] == LEFT


def test_a_summary_in_flight_is_refused(admin, episode, erase_fact, monkeypatch):
    interrupt(monkeypatch, save, "lock_for", erase_fact)
    problem(admin.post("/v1/summaries", json={"owner": ALICE, "memory_ids": [episode["id"]]}), 409)
    assert "[erased]" in admin.summarize(episode)["content"]


def test_words_that_are_erased_while_it_is_embedded_are_not_indexed(
    admin, episode, erase_fact, monkeypatch
):
    def erase_more():
        with monkeypatch.context() as dead:
            dead.setattr(embedding, "_embed", lambda *_: None)
            admin.erase(memory_ids=[late["id"]])

    late = admin.remember("The ferry was late.")
    interrupt(monkeypatch, queries.index, "entries_for", erase_more)
    erase_fact()
    assert admin.search("ferry") == []


def test_a_dry_run_shows_what_was_made_from_an_episode_and_loses_the_quote(admin):
    agent, fact, episode = admin.agent(), admin.remember(FACT), admin.remember(TOLD, kind="episode")
    seen, unseen, _ = (
        admin.remember(text, readers=readers, **derived_from(episode))
        for text, readers in ((f"Said: {FACT}", []), (f"Wrote: {FACT}", [BOB]), ("Sails.", []))
    )
    for caller, shown in ((admin, [seen, unseen]), (agent, [seen])):
        planned = caller.erase(memory_ids=[fact["id"]], dry_run=True)
        assert planned["counts"]["memories_redacted"] == len(shown)
        assert planned["redacted_ids"] == [memory["id"] for memory in (episode, *shown)]
    assert agent.erase(memory_ids=[fact["id"]])["counts"] == planned["counts"]
    assert ok(admin.read(unseen))["content"] == unseen["content"]


def test_a_dropped_summary_that_a_hold_keeps_takes_nothing_from_its_episode(admin):
    told, fact = admin.remember("We took the ferry.", kind="episode"), admin.remember("Likes tea.")
    admin.summarize(told, fact)
    hold(admin)
    ok(admin.change(fact, content="Likes coffee."))
    admin.erase(memory_ids=[fact["id"]])
    assert ok(admin.read(told))["content"] == "We took the ferry."


def test_only_what_may_have_the_quote_is_read_whole(admin, episode, erase_fact, monkeypatch):
    ok(admin.change(episode, content="We drove to the coast."))
    admin.remember("The ferry was late.", kind="episode"), admin.remember("Likes ferries.")
    opened, read = queries.kept_records.opened, set()

    def noting(tx, node_type, refs):
        read.update(ref.public("mem") for ref in refs)
        return opened(tx, node_type, refs)

    monkeypatch.setattr(queries.kept_records, "opened", noting)
    monkeypatch.setattr(queries.kept_records, "_BATCH", 1)
    erase_fact()
    assert read == {episode["id"]}
    assert set(contents(history(admin, episode))) == {LEFT, "We drove to the coast."}


def test_an_episode_that_the_quick_look_cannot_open_is_searched(
    admin, episode, erase_fact, monkeypatch
):
    monkeypatch.setattr(queries.kept_records, "peek_at_revision", lambda *_: None)
    erase_fact()
    assert ok(admin.read(episode))["content"] == LEFT
