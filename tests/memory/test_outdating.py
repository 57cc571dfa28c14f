from tests.harness.api import ALICE, BOB, ok, problem


def outdate(api, memory, **body):
    return api.post(f"/v1/memories/{memory['id']}/outdate", json=body)


def test_what_is_out_of_date_leaves_the_profile_until_that_is_undone(agent, alice):
    def profile():
        return ok(agent.get("/v1/profile", params={"owner": ALICE}))["text"]

    memory = agent.remember("Keeps bees.", pinned=True)
    marked = ok(outdate(alice, memory))
    note = ok(agent.get(f"/v1/memories/{marked['superseded_by']}"))
    assert note["content"] == "No longer true: Keeps bees."
    assert "Keeps bees." not in profile().replace(note["content"], "")
    assert ok(outdate(alice, memory)) == marked

    ok(alice.change(memory, superseded_by=None))
    assert [m["id"] for m in alice.items("/v1/memories")] == [memory["id"]]
    assert "Keeps bees." in profile() and "No longer" not in profile()


def test_the_note_goes_with_the_words_that_it_repeats(agent, alice):
    erased, corrected = agent.remember_all(["Keeps bees.", "Has asthma."])
    for memory in (erased, corrected):
        ok(outdate(alice, memory))
    alice.erase(memory_ids=[erased["id"]])
    ok(alice.change(corrected, content="Has hay fever.", purge_history=True))
    assert [m["content"] for m in agent.search("bees asthma")] == ["Has hay fever."]
    assert "bees" not in alice.get("/v1/export", params={"owner": ALICE}).text


def test_what_is_true_now_takes_its_place_under_the_same_labels(admin, alice):
    memory = admin.remember("Keeps bees.", readers=["agent:farm"], sensitivity="restricted")
    ok(alice.change(memory, pinned=True))
    new = ok(outdate(alice, memory, content="Keeps hens."))["superseded_by"]
    new = ok(alice.get(f"/v1/memories/{new}"))
    assert (new["content"], new["trust"], new["pinned"]) == ("Keeps hens.", "confirmed", True)
    assert (new["readers"], new["sensitivity"]) == (["agent:farm"], "restricted")


def test_a_refusal_marks_nothing(admin, agent, alice):
    memory = alice.remember("Keeps bees.")
    problem(outdate(agent, memory), 403)
    problem(outdate(admin.token(), memory), 403)
    problem(outdate(admin.user(BOB), memory), 404)
    problem(outdate(alice, memory, revision=2), 409, "stale_revision")
    for content in ("", " ", "Keeps bees.", " ".join(["4111"] + ["1111"] * 3)):
        problem(outdate(alice, memory, content=content), 422)
    assert alice.items("/v1/memories") == [memory]
