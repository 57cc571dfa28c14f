from contextlib import closing, contextmanager

import pytest

from memory_api.core.errors import SetupError
from memory_api.erasure import completion
from memory_api.interfaces.server import serving_privately
from memory_api.ml.embedding import load_embedder
from memory_api.ops.reindex import build, service
from memory_api.ops.reindex.service import reindex
from memory_api.ops.startup import check_embedder
from memory_api.store.queries import copies
from tests.harness.api import ALICE, BOB, Api, ok, problem
from tests.harness.embedders import Rotated
from tests.harness.retention import hold, retain, sweep
from tests.harness.service import Command

pytestmark = pytest.mark.slow

# The questions share no word with their answers, so only comparable vectors find them.
ANSWERS = {
    "Which pet?": "Has a tabby cat.",
    "Favourite beverage?": "Drinks green tea daily.",
    "Her profession?": "Works as a hospital nurse.",
    "What vehicle?": "Drives an old pickup truck.",
}


class Interrupted(Exception):
    pass


@contextmanager
def restarted(services, admin):
    check_embedder(services)
    with serving_privately(services) as url, Api(url, admin.key) as client:
        yield client


def contents(memories):
    return [memory["content"] for memory in memories]


def answers(client):
    return {question: client.search(question)[0]["content"] for question in ANSWERS}


def stored(old):
    """How many chunks there are of each generation and size."""
    rows = old.sql("SELECT generation, vector_dims(vector), count(*) FROM chunks GROUP BY 1, 2")
    return {(generation, size): count for generation, size, count in rows}


def once(action):
    waiting = [action]
    return lambda *_: waiting and waiting.pop()()


def interrupt(*_):
    raise Interrupted


def test_another_size_then_another_model_is_refused_until_a_reindex(old, admin, with_model):
    admin.remember_all(ANSWERS.values())
    for generation, model in enumerate([Rotated(1, 256), Rotated(2, 256)], 1):
        services = with_model(model)
        with pytest.raises(SetupError, match="memsteward reindex"):
            check_embedder(services)
        assert reindex(services) == 4
        assert stored(old) == {(generation, 256): 4}
        with restarted(services, admin) as new:
            assert answers(new) == ANSWERS
    with pytest.raises(SetupError, match="memsteward reindex"):
        check_embedder(old.services)
    assert old.sql("SELECT count(*) FROM remains WHERE table_name = 'chunks'") == [(2,)]


def test_the_old_server_serves_until_the_switch_and_then_refuses(old, admin, with_model):
    first, *_ = admin.remember_all(ANSWERS.values())
    seen = []
    model = Rotated(on_batch=lambda _: seen.append(answers(admin)))
    reindex(with_model(model))
    assert seen == [ANSWERS]
    search = admin.post("/v1/search", json={"query": "cat", "owners": [ALICE]})
    with old.new_tenant() as later:
        replies = [search, admin.write("Plays chess."), later.write("Plays chess.")]
    for reply in [*replies, admin.change(first, content="Has a dog.")]:
        assert "reindex" in problem(reply, 503, "model_changed")["detail"]
    assert ok(admin.read(first))["revision"] == 1
    assert admin.erase(memory_ids=[first["id"]])["status"] == "completed"
    assert stored(old) == {(1, 384): 3}


def test_a_write_embedded_before_the_switch_is_not_stored_after_it(old, admin, with_model):
    new = with_model(Rotated())
    current = Rotated(on_batch=once(lambda: reindex(new)))
    current.revision = old.services.embedder.revision
    old.services.embedder = current
    problem(admin.write("Plays chess."), 503, "model_changed")
    assert stored(old) == {}


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_search_overtaken_by_a_rebuild_still_finds_all(
    old, admin, with_model, monkeypatch, is_warm
):
    admin.remember_all(ANSWERS.values())
    if is_warm:
        admin.search("cat")
    rebuilding = with_model(old.services.embedder)
    overtake, trail = once(lambda: reindex(rebuilding)), copies.trail

    def overtaken(*arguments):
        overtake()
        return trail(*arguments)

    monkeypatch.setattr(copies, "trail", overtaken)
    assert len(admin.search("cat")) == 4
    assert stored(old) == {(1, 384): 4}


@pytest.mark.parametrize("late_writes", [1, 40])
def test_writes_corrections_and_erasures_in_mid_reindex_hold(old, admin, with_model, late_writes):
    admin.remember_all(ANSWERS.values())
    moved, erased = admin.remember_all(["Lives in Porto.", "Owes money to Quillon."])
    late = [f"Visited town number {number}." for number in range(late_writes)]

    def meanwhile():
        ok(admin.change(moved, content="Lives in Oslo."))
        admin.erase(memory_ids=[erased["id"]])
        admin.remember_all(late, BOB)
        assert admin.search("Oslo")[0]["content"] == "Lives in Oslo."

    model = Rotated(1, 256, on_batch=once(meanwhile))
    services = with_model(model)
    reindex(services)
    assert {"Lives in Porto.", "Owes money to Quillon."} <= set(model.embedded)
    assert stored(old) == {(1, 256): 5 + late_writes}
    assert old.sql("SELECT count(*) FROM reindex_tasks") == [(0,)]
    with restarted(services, admin) as new:
        assert set(contents(new.search("Porto"))) == {*ANSWERS.values(), "Lives in Oslo."}
        assert set(contents(new.search("town", BOB, limit=50))) == set(late)


def test_a_tenant_created_in_mid_reindex_is_switched_too(old, admin, with_model):
    admin.remember("Plays chess.")
    late = []

    def meanwhile():
        late.append(old.new_tenant())
        late[0].remember_all(ANSWERS.values())

    services = with_model(Rotated(on_batch=once(meanwhile)))
    assert reindex(services) == 5
    with closing(late[0]), restarted(services, late[0]) as new:
        assert answers(new) == ANSWERS


def test_what_is_erased_held_archived_or_replaced_is_left_out(old, admin, with_model, monkeypatch):
    retain(admin, {"archive_after": "P1D"})
    admin.remember("Is archived.")
    old.clock.advance(days=2)
    sweep(old, admin)
    admin.remember("Is not indexed.", index=False)
    ok(admin.change(admin.remember("Is replaced."), content="Is kept."))
    admin.erase(memory_ids=[admin.remember("Is erased.")["id"]])
    held = admin.remember("Is hidden under a hold.", BOB)
    hold(admin, BOB)
    admin.erase(memory_ids=[held["id"]])
    admin.remember("Is hidden with its owner.", "user:carol")
    monkeypatch.setattr(completion, "FINISHED_BEFORE_REPLY", 0)
    admin.erase(owner="user:carol")
    model = Rotated()
    services = with_model(model)
    reindex(services)
    assert model.embedded == ["Is kept."]
    assert stored(old) == {(1, 384): 1}
    with restarted(services, admin) as new:
        assert contents(new.search("erased", ALICE, BOB, "user:carol")) == ["Is kept."]


def test_an_interrupted_reindex_resumes_and_erasure_reaches_both_models(
    old, admin, with_model, monkeypatch
):
    monkeypatch.setattr(build, "BATCH", 2)
    erased, *_ = admin.remember_all(["Owes money to Quillon.", *ANSWERS.values()])
    model = Rotated(1, 256, on_batch=lambda _: model.embedded and interrupt())
    services = with_model(model)
    with pytest.raises(Interrupted):
        reindex(services)
    assert stored(old) == {(0, 384): 5, (1, 256): 2}
    assert admin.erase(memory_ids=[erased["id"]])["counts"]["embeddings"] == 1
    assert stored(old) == {(0, 384): 4, (1, 256): 1}
    assert answers(admin) == ANSWERS
    model.on_batch = lambda _: None
    assert reindex(services) == 3
    with restarted(services, admin) as new:
        assert answers(new) == ANSWERS


def test_an_abandoned_reindex_lends_no_vector_to_the_next(old, admin, with_model, monkeypatch):
    admin.remember_all(ANSWERS.values())
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(service, "_switch", interrupt)
        reindex(with_model(Rotated(1, 256)))
    assert stored(old) == {(0, 384): 4, (1, 256): 4}
    assert reindex(with_model(Rotated(2, 128))) == 4
    assert stored(old) == {(2, 128): 4}


def test_only_one_reindex_runs_at_a_time(old, admin, with_model):
    admin.remember("Plays chess.")

    def second():
        with pytest.raises(SetupError, match="Another reindex"):
            reindex(old.services)

    assert reindex(with_model(Rotated(on_batch=once(second)))) == 1


def test_the_command_rebuilds_a_lost_index_under_a_running_server(old, admin):
    admin.remember_all(ANSWERS.values())
    old.sql("DELETE FROM chunks")
    settings = old.services.settings
    done = Command(settings.home, settings.database_url).run("reindex")
    assert done.returncode == 0, done.stderr
    assert "0 of 4 memories" in done.stderr and "Revisions embedded: 4." in done.stdout
    assert answers(admin) == ANSWERS
    admin.remember("Plays chess.")
    assert stored(old) == {(1, 384): 5}


@pytest.mark.parametrize(
    ("model", "question"),
    [
        ("intfloat/e5-small-v2", "Favourite beverage?"),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "好きな飲み物は何ですか"),
    ],
)
def test_a_model_with_prefixes_or_other_languages_takes_over(admin, with_model, model, question):
    pytest.importorskip("sentence_transformers")
    admin.remember_all(ANSWERS.values())
    services = with_model(load_embedder("sentence-transformers", model))
    reindex(services)
    with restarted(services, admin) as new:
        assert new.search(question)[0]["content"] == "Drinks green tea daily."
