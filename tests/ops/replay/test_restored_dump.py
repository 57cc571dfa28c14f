"""A restored dump undoes nothing that the ledger holds, in one story for each kind of entry."""

import re
from contextlib import closing

import pytest

from memory_api.ops.replay import service as replay
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import ORDER
from tests.harness.runs import claim, said, start, step, url

pytestmark = pytest.mark.slow


def contents(client, owner=ALICE):
    return sorted(memory["content"] for memory in client.items("/v1/memories", owner=owner))


def history(client, memory):
    return [m["content"] for m in client.items(f"/v1/memories/{memory['id']}/history")]


# Each story sets a scene, yields for the dump, acts, and is sent its admin after the restore.


def erased_memory(admin):
    secret, _ = admin.remember_all(["Has asthma.", "Likes tea."])
    summary = admin.summarize(secret)
    derived = admin.remember("Avoid dust.", BOB, provenance={"derived_from": [summary["id"]]})
    yield
    erasure = admin.erase(memory_ids=[secret["id"]])
    admin = yield
    for memory in (secret, summary, derived):
        problem(admin.read(memory), 404)
    assert contents(admin) == ["Likes tea."]
    again = ok(admin.get(f"/v1/erasures/{erasure['id']}"))
    assert (again["status"], again["counts"]) == ("completed", erasure["counts"])


def erasures_stay_their_requesters(admin):
    agent, alice = admin.agent(), admin.user()
    erased, corrected = agent.remember_all(["Has asthma.", "Lives in Porto."])
    yield
    erasure = agent.erase(memory_ids=[erased["id"]])
    correction = {"type": "correction", "memory_id": corrected["id"], "content": "Is in Braga."}
    (purge,) = ok(alice.post("/v1/requests", json=correction))["erasure_ids"]
    admin = yield
    agent, alice = admin.with_key(agent.key), admin.with_key(alice.key)
    assert ok(agent.get(f"/v1/erasures/{erasure['id']}"))["counts"] == erasure["counts"]
    assert ok(alice.get(f"/v1/erasures/{purge}"))["receipt"]
    problem(alice.get(f"/v1/erasures/{erasure['id']}"), 404)


def withdrawals(admin):
    token = admin.token()
    gone, back = admin.remember_all(["Has asthma.", "Likes tea."], provenance={"source": "user"})
    own = token.remember("Seems to be a vegan.")
    heir = admin.remember("Order no meat.", provenance={"derived_from": [own["id"]]})
    yield
    ok(admin.post(f"/v1/memories/{heir['id']}/confirm"))  # Of which the dump knows nothing.
    erasures = [token.erase(memory_ids=[memory["id"]]) for memory in (gone, back, own)]
    ok(admin.post(f"/v1/memories/{back['id']}/approve"))
    admin = yield
    token = admin.with_key(token.key)
    assert contents(token) == ["Likes tea."]
    assert {memory["id"] for memory in admin.items("/v1/reviews")} == {gone["id"], heir["id"]}
    problem(admin.read(own), 404)
    for erasure in erasures:
        again = ok(token.get(f"/v1/erasures/{erasure['id']}"))
        assert (again["status"], again["withdrawn"]) == (erasure["status"], erasure["withdrawn"])
    assert ok(admin.post(f"/v1/memories/{gone['id']}/approve"))["status"] == "active"


def erased_owner(admin):
    admin.remember("Has asthma.")
    admin.remember("Is Alice's doctor.", BOB, subjects=[ALICE])
    admin.remember("Likes tea.", BOB)
    yield
    admin.erase(owner=ALICE)
    admin = yield
    assert (contents(admin), contents(admin, BOB)) == ([], ["Likes tea."])
    assert admin.items("/v1/owners") == [{"owner": BOB, "memories": 1}]
    ok(admin.read(admin.remember("Is back.")))


def derived_only_in_the_dump(admin):
    source = admin.remember("Has asthma.")
    entry = {"owner": BOB, "value": "asthma", "derived_from": [source["id"]]}
    ok(admin.put("/v1/cache/answer", json=entry))
    yield
    ok(admin.put("/v1/cache/answer", json={"owner": BOB, "value": "nothing"}))
    erasure = admin.erase(memory_ids=[source["id"]])
    assert erasure["counts"]["cache_entries"] == 0
    admin = yield
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["counts"]["cache_entries"] == 1


def erased_ref_of_a_revision_that_is_current_in_the_dump(admin):
    memory = admin.remember("The fee is 9.", provenance={"ref": "doc/1"})
    admin.remember("The fee is due in May.", provenance={"ref": "doc/2"})
    yield
    ok(admin.change(memory, content="The fee is 5.", provenance={"ref": "doc/3"}))
    admin.erase(provenance_ref="doc/1")
    admin = yield
    assert contents(admin) == ["The fee is due in May."]


def erased_origin_that_the_dump_never_had(admin):
    yield
    memory = admin.remember("Has asthma.", provenance={"origin": "chat/1"})
    admin.erase(memory_ids=[memory["id"]])
    admin = yield
    problem(admin.write("Has asthma.", provenance={"origin": "chat/1"}), 422, "policy_rejected")
    admin.remember("Has asthma.", provenance={"origin": "chat/2"})


def purge_without_its_new_revision(admin):
    memory = admin.remember("Lives in Graz.")
    derived = admin.remember("Ship to Graz.", provenance={"derived_from": [memory["id"]]})
    yield
    ok(admin.change(memory, content="Lives in Linz.", purge_history=True))
    admin = yield
    problem(admin.read(memory), 404)
    problem(admin.read(derived), 404)


def purge_that_waited_for_review_in_the_dump(admin):
    memory = admin.remember("Lives in Graz.")
    ok(admin.post(f"/v1/memories/{memory['id']}/confirm"))
    ok(admin.agent().change(memory, content="Lives in Linz.", purge_history=True), 202)
    yield
    ok(admin.post(f"/v1/memories/{memory['id']}/approve"))
    admin = yield
    assert history(admin, memory) == contents(admin) == ["Lives in Linz."]


def rejected_change_and_deleted_cache_entry(admin):
    memory = admin.remember("Lives in Graz.")
    ok(admin.post(f"/v1/memories/{memory['id']}/confirm"))
    ok(admin.agent().change(memory, content="Lives on Mars."), 202)
    ok(admin.put("/v1/cache/answer", json={"owner": ALICE, "value": 1}))
    yield
    ok(admin.post(f"/v1/memories/{memory['id']}/reject"))
    ok(admin.delete("/v1/cache/answer", params={"owner": ALICE}), 204)
    admin = yield
    assert (history(admin, memory), admin.items("/v1/reviews")) == (["Lives in Graz."], [])
    problem(admin.get("/v1/cache/answer", params={"owner": ALICE}), 404)


def number_of_a_rejected_revision_that_the_dump_never_had(admin):
    memory = admin.remember("Lives in Graz.")
    ok(admin.post(f"/v1/memories/{memory['id']}/confirm"))
    yield
    ok(admin.agent().change(memory, content="Lives on Mars."), 202)
    ok(admin.post(f"/v1/memories/{memory['id']}/reject"))
    admin = yield
    assert ok(admin.change(memory, content="Lives in Linz."))["memory"]["revision"] == 3


def tightened_labels(admin):
    memory, _ = admin.remember_all(["Has asthma.", "Likes tea."])
    admin.remember("Avoid dust.", provenance={"derived_from": [memory["id"]]})
    yield
    ok(admin.change(memory, readers=["agent:doctor"]))
    admin = yield
    assert contents(admin.agent()) == ["Likes tea."]
    assert len(contents(admin.agent("agent:doctor"))) == 3
    readers = sorted(memory["readers"] for memory in admin.items("/v1/memories"))
    assert readers == [[], ["agent:doctor"], ["agent:doctor"]]


def labels_tightened_once_the_dumps_key_had_been_replaced(admin):
    secret = admin.remember("Has had asthma since she was a child.")
    quoting = admin.remember(
        f"We spoke of trains. {secret['content']} Then of the weather.", kind="episode"
    )
    yield
    assert admin.erase(memory_ids=[secret["id"]])["counts"]["episodes_redacted"] == 1
    changed = ok(admin.change(quoting, tags=["talk"]))["memory"]
    ok(admin.change(changed, purposes=["lawsuit"]))
    admin = yield
    assert ok(admin.read(quoting))["purposes"] == ["lawsuit"]
    assert contents(admin.agent()) == []


def revoked_key(admin):
    revoked = ok(admin.post("/v1/keys", json={"role": "agent", "principal": "agent:old"}))
    kept = admin.agent()
    yield
    ok(admin.delete(f"/v1/keys/{revoked['id']}"), 204)
    admin = yield
    problem(admin.with_key(revoked["key"]).get("/v1/whoami"), 401)
    ok(admin.with_key(kept.key).get("/v1/whoami"))


def removed_identity_provider(admin):
    ok(admin.put("/v1/oidc", json={"issuer": "https://id.example.com", "audience": "memory"}))
    yield
    ok(admin.delete("/v1/oidc"), 204)
    admin = yield
    problem(admin.get("/v1/oidc"), 404)


def holds(admin):
    admin.remember("Has asthma.")
    admin.remember("Likes tea.", BOB)
    released = ok(admin.post("/v1/holds?confirm=true", json={"owner": BOB, "reason": "audit"}))
    yield
    ok(admin.post("/v1/holds?confirm=true", json={"owner": ALICE, "reason": "lawsuit"}))
    erasures = [admin.erase(owner=ALICE), admin.erase(owner=BOB)]
    ok(admin.delete(f"/v1/holds/{released['id']}"), 204)
    admin = yield
    assert [hold["owner"] for hold in admin.items("/v1/holds")] == [ALICE]
    statuses = [ok(admin.get(f"/v1/erasures/{e['id']}"))["status"] for e in erasures]
    assert (statuses, contents(admin)) == (["held", "completed"], [])


def quotes_of_a_memory_that_the_dump_never_had(admin):
    facts = ["Is allergic to peanuts.", "Has had asthma since 2019."]
    run = step(admin, start(admin), messages=[said(" ".join(facts))])
    ok(claim(admin, run, args={"note": facts[0]}), 201)
    yield
    ok(admin.post(url(run, "actions", "refund-1", "complete"), json={"result": facts[0]}))
    for memory in admin.remember_all(facts):
        admin.erase(memory_ids=[memory["id"]])
    admin = yield
    assert admin.items(url(run, "messages"))[0]["message"] == said("[erased] [erased]")
    assert ok(claim(admin, run, args={"note": facts[0]}), 200)["args"] == {"note": "[erased]"}


def source_of_a_promoted_memory(admin):
    run = step(admin, start(admin), messages=[said("I am vegan, by the way.")])
    cited = {"candidates": [{"message": 1, "content": "vegan"}]}
    memory = ok(admin.post(url(run, "promote"), json=cited))["results"][0]["memory"]
    yield
    erasure = admin.erase(memory_ids=[memory["id"]])
    admin = yield
    assert admin.items(url(run, "messages"))[0]["message"] == said("I am [erased], by the way.")
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["counts"] == erasure["counts"]


def deleted_run(admin):
    run = step(admin, start(admin), messages=[said("I am vegan.")])
    ok(admin.post(url(run, "promote"), json={"candidates": [{"message": 1}]}))
    yield
    ok(admin.delete(url(run)), 204)
    admin = yield
    problem(admin.get(url(run)), 404)
    assert contents(admin) == ["I am vegan."]


def quotes_in_an_episode(admin):
    episode = admin.remember("I am vegan. The ferry was late. I live in Graz.", kind="episode")
    summary = admin.summarize(episode)
    yield
    ok(admin.post(f"/v1/memories/{episode['id']}/confirm", json={}))
    erasure = admin.erase(memory_ids=[admin.remember("I am vegan.")["id"]])
    ok(admin.change(admin.remember("I live in Graz."), content="Moved.", purge_history=True))
    admin = yield
    assert [m["content"] for m in admin.search("ferry")] == [
        "[erased] The ferry was late. [erased]"
    ]
    problem(admin.read(summary), 404)
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["counts"]["episodes_redacted"] == 1


def old_words_that_were_held_back(admin):
    agent, memory = admin.agent(), admin.remember("I live in Graz.")
    derived = admin.remember("Cycles in Graz.", provenance={"derived_from": [memory["id"]]})
    ok(admin.change(memory, content="Has moved."))
    ok(admin.post(f"/v1/memories/{derived['id']}/approve", json={}))
    ok(
        admin.change(
            {**memory, "revision": 2},
            content="Left. " + ORDER["content"],
            purge_history=True,
            provenance=ORDER["provenance"],
        ),
        202,
    )
    yield
    ok(admin.post(f"/v1/memories/{memory['id']}/approve", json={}))
    admin = yield
    problem(admin.with_key(agent.key).read(derived), 404)
    assert ok(admin.read(derived))["status"] == "pending"


def erased_mention(admin):
    admin.remember_all(["Sees a doctor.", "Likes tea."])
    run = step(admin, start(admin), messages=[said("Call my doctor.")])
    yield
    admin.erase(mentions={"owner": ALICE, "text": "doctor"})
    admin = yield
    assert contents(admin) == ["Likes tea."]
    assert "Call my [erased]." in admin.get(url(run, "messages")).text


def names_of_members(admin):
    episode = admin.remember("The ferry was late.", kind="episode", metadata={"I am vegan.": 1})
    run = start(admin, state={"doctor": {"age": 50}, "a": "My doctor."})
    run = step(admin, run, patch=[{"op": "replace", "path": "/doctor/age", "value": 51}])
    args = {"doctor": 1, "Zurich": 2}
    ok(admin.put(url(run, "actions", "call"), json={"tool": "call", "args": args}), 201)
    yield
    ok(admin.post(url(run, "actions", "call", "complete"), json={"result": {"doctor": 3}}))
    admin.erase(mentions={"owner": ALICE, "text": "doctor"})
    admin.erase(memory_ids=[admin.remember("I am vegan.")["id"]])

    def seen():
        (action,) = admin.items(url(run, "actions"))
        return ok(admin.get(url(run)))["state"], action["args"], ok(admin.read(episode))["metadata"]

    before = seen()
    admin = yield
    assert seen() == before
    assert not re.search("doctor|vegan", str(before))


STORIES = (
    names_of_members,
    quotes_in_an_episode,
    erased_mention,
    old_words_that_were_held_back,
    quotes_of_a_memory_that_the_dump_never_had,
    source_of_a_promoted_memory,
    deleted_run,
    erased_memory,
    erasures_stay_their_requesters,
    withdrawals,
    erased_owner,
    derived_only_in_the_dump,
    erased_ref_of_a_revision_that_is_current_in_the_dump,
    erased_origin_that_the_dump_never_had,
    purge_without_its_new_revision,
    purge_that_waited_for_review_in_the_dump,
    rejected_change_and_deleted_cache_entry,
    number_of_a_rejected_revision_that_the_dump_never_had,
    tightened_labels,
    labels_tightened_once_the_dumps_key_had_been_replaced,
    revoked_key,
    removed_identity_provider,
    holds,
)


def test_a_restored_dump_undoes_nothing_that_the_ledger_holds(deployment):
    admins = [deployment.service.new_tenant() for _ in STORIES]
    stories = [story(admin) for story, admin in zip(STORIES, admins, strict=True)]
    for story in stories:
        next(story)
    dump = deployment.dump("psql")
    for story in stories:
        next(story)
    with deployment.service.new_tenant() as unknown_to_the_dump:
        unknown_to_the_dump.erase(owner=ALICE)
    words = rb"(?i)alice|asthma|peanuts|vegan|graz|doctor|lawsuit|doc/1|chat/1"
    assert not re.search(words, deployment.service.services.ledger.path.read_bytes())
    tightenings = list(deployment.service.services.ledger.entries(of_types=["labels"]))
    deployment.restore(dump)
    assert replay.catch_up(deployment.service.services) == 0
    assert list(deployment.service.services.ledger.entries(of_types=["labels"])) == tightenings
    for story, admin in zip(stories, admins, strict=True):
        with closing(admin), pytest.raises(StopIteration):
            story.send(deployment.client(admin))
