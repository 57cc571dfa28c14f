"""What someone learns from a dump, a backup's rows or the ledger, without the key."""

import base64
import hashlib

import numpy as np
import pytest

from memory_api.core.ids import Ref
from memory_api.ops.backups.archive import verified
from memory_api.ops.backups.write import back_up
from memory_api.ops.scrub import scrub
from memory_api.store.index.vector_map import VectorMap, new_salts
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok
from tests.harness.checks import ORDER
from tests.harness.disk import files_holding
from tests.harness.postgres import throwaway_server
from tests.harness.retention import retain
from tests.harness.service import serving

MARK = "zqmark"
OWNER = f"user:{MARK}"
CARD = " ".join(["4111", *["1111"] * 3])


def write_the_mark_everywhere(admin):
    """Returns the secrets of the keys that it used."""
    named = {"tags": [f"{MARK}tag"], "purposes": [f"{MARK}purpose"], "readers": [f"{MARK}group"]}
    grant = {"owners": [OWNER], "groups": named["readers"], "purposes": named["purposes"]}
    agent = admin.agent(f"{MARK}principal", **grant)
    retain(admin, {"name": f"{MARK}rule", "match": {"tags": named["tags"]}, "max_age": "P400D"})
    policy = ok(admin.get("/v1/policies/write"))
    rules = [rule | {"name": MARK + rule["name"]} for rule in policy["rules"]]
    ok(admin.put("/v1/policies/write", json={"rules": rules}))
    body = {
        **named,
        "owner": OWNER,
        "content": f"{MARK}content, paid with {CARD}",
        "key": f"{MARK}slot",
        "namespace": [f"{MARK}namespace"],
        "value": f"{MARK}value",
        "metadata": {f"{MARK}name": f"{MARK}metadata"},
        "subjects": [f"{MARK}subject"],
        "provenance": {name: MARK + name for name in ("ref", "speaker", "episode", "origin")},
    }
    written = ok(agent.post("/v1/memories", json=body, headers={"Idempotency-Key": MARK}))
    assert MARK in written["reasons"][0]["rule"]
    agent.summarize(written["memory"], owner=OWNER)
    agent.remember(f"{ORDER['content']} {MARK}order", OWNER, provenance=ORDER["provenance"])
    tightened = ok(agent.change(agent.remember(f"{MARK}open", OWNER), **named))["memory"]
    admin.erase(memory_ids=[tightened["id"]])
    agent.search(MARK, OWNER, filter={"tags": named["tags"]})
    ok(agent.put(f"/v1/cache/{MARK}", json={"owner": OWNER, "value": MARK}))
    agent.say(f"I am a {MARK}.", conversation=MARK, owner=OWNER, **named)

    data = {MARK: MARK}
    run = runs.start(agent, OWNER, MARK, metadata=data, external_id=MARK, state=data)
    run = runs.step(agent, run, messages=[runs.said(MARK)], patch=runs.put(f"/{MARK}", MARK))
    ok(runs.claim(agent, run, key=MARK, tool=MARK, args=data))
    ok(agent.post(runs.url(run, "records"), json={"put": [{"name": MARK, "value": data}]}))
    assert MARK in runs.context(agent, run, query=MARK, max_tokens=2000)["text"]
    request = {"type": "correction", "memory_id": written["memory"]["id"], "content": MARK}
    ok(admin.user(OWNER).post("/v1/requests", json=request))
    ok(admin.post("/v1/holds", json={"owner": OWNER, "reason": MARK}))
    return agent.key, agent.token(OWNER).key


def assert_it_does_not_show(text, stored):
    plain = text.encode()
    assert plain not in stored
    assert plain.hex().encode() not in stored
    assert base64.b64encode(plain)[:8] not in stored
    assert hashlib.sha256(plain).hexdigest()[:16].encode() not in stored


@pytest.mark.slow
def test_no_word_that_a_caller_sent_is_in_a_dump_the_ledger_or_an_opened_backup(
    own_database, tmp_path
):
    data, keys = tmp_path / "backup.data", tmp_path / "backup.keys"
    with serving(tmp_path / "home", own_database) as service, service.new_tenant() as admin:
        secrets = write_the_mark_everywhere(admin)
        stored = [service.dump(), repr(list(service.services.ledger.entries())).encode()]
        back_up(service.services, data=data, keys=keys)
        with verified(data, keys, service.services.master_key) as pair:
            for file in (pair.data, pair.keys):
                stored.append(b"".join(b"".join(rows) for _, rows in file.sections(pair.secret)))
    for place in stored:
        assert str(admin.tenant.id).encode() in place
        for text in (MARK, OWNER, f"{MARK}tag", f"{MARK}purpose"):
            assert_it_does_not_show(text, place)
        assert not any(secret.encode() in place for secret in secrets)


def test_stored_vectors_of_one_text_match_neither_the_models_nor_each_other(
    service, admin, embedder
):
    text = "Has a scan in May."
    memories = [admin.remember(text, key=key) for key in "ab"]
    rows = service.sql("SELECT vector::real[] FROM chunks WHERE tenant_id = %s", [admin.tenant.id])
    vectors = np.array([*(vector for (vector,) in rows), *embedder.embed_documents([text])])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert np.abs(vectors @ vectors.T - np.eye(3)).max() < 0.3
    admin.remember("Likes tea.")
    found = admin.search("an appointment at the hospital")[:2]
    assert {memory["id"] for memory in found} == {memory["id"] for memory in memories}


@pytest.mark.parametrize("dimensions", [2, 7, 384, 1024])
def test_a_vector_comes_back_the_same_whatever_its_salt(dimensions):
    vectors = np.random.default_rng(0).normal(size=(500, dimensions)) ** 3
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    keyed, salts = VectorMap(bytes(32), dimensions), new_salts(len(vectors))
    back = keyed.from_stored(keyed.to_stored(vectors, salts), salts)
    assert (back == keyed.on_grid(vectors)).all()
    assert np.linalg.norm(back - vectors, axis=1).max() < 0.002


def test_the_map_of_a_key_never_changes_since_stored_vectors_depend_on_it():
    stored = VectorMap(bytes(32), 6).to_stored(np.arange(6)[None] / 8, np.array([1]))
    assert np.allclose(stored, [[0.603, 0.594, 0.16, 0.028, 0.141, -1.184]], atol=0.002)


def test_a_sealed_rows_size_does_not_give_its_texts_length(service, admin):
    admin.remember_all(["a" * length for length in range(1, 40)])
    sizes = "SELECT DISTINCT length(sealed) FROM revisions WHERE tenant_id = %s"
    assert len(service.sql(sizes, [admin.tenant.id])) <= 2


def tag_hashes(service, memory):
    rows = "SELECT tag_hashes FROM memsteward_keys.record_keys WHERE (space, record_id) = (%s, %s)"
    ((hashes,),) = service.sql(rows, Ref.parse(memory["id"], "mem"))
    return hashes


def test_one_tag_looks_different_for_each_owner_and_is_found_for_all(service, admin):
    memories = [admin.remember("Has a scan.", owner, tags=["oncology"]) for owner in (ALICE, BOB)]
    admin.remember("Likes tea.", tags=["food"])
    assert tag_hashes(service, memories[0]) != tag_hashes(service, memories[1])
    assert admin.items("/v1/memories", tag="oncology") == memories[::-1]


@pytest.mark.slow
def test_an_erasure_and_a_scrub_leave_nothing_to_test_a_guess_at_a_tag_against(tmp_path):
    with throwaway_server(tmp_path), serving(tmp_path, None) as service:
        with service.new_tenant() as admin:
            admin.remember("Has a scan.", tags=["oncology"])
            memory = admin.remember("Has gout.", tags=["gout"])
            hashed = tag_hashes(service, memory)[0].to_bytes(8, "little", signed=True)
            service.sql("ANALYZE; CHECKPOINT")
            assert "base" in files_holding(tmp_path, hashed)
            admin.erase(memory_ids=[memory["id"]])
        assert not scrub(service.services).obstacles
        assert files_holding(tmp_path, hashed) == set()
