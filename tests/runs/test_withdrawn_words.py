"""A run shows withdrawn words as if they were erased, until they return."""

import json

import pytest

from memory_api.runs import mask
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok
from tests.harness.runs import said, url

SAID = "I am allergic to peanuts."
OTHER = "My sister lives in Lisbon."
RESTATED = "So you have a peanut allergy."


def withdraw(agent, memory):
    ok(agent.token().delete(f"/v1/memories/{memory['id']}"), 202)


def approve(alice, memory):
    ok(alice.post(f"/v1/memories/{memory['id']}/approve"))


def kept(api, run):
    return {record["name"]: record["value"] for record in api.items(url(run, "records"))}


def keep(agent, run, **values):
    puts = [{"name": name, "value": value} for name, value in values.items()]
    ok(agent.post(url(run, "records"), json={"put": puts}))


@pytest.mark.parametrize("owner", [ALICE, BOB])
def test_no_route_shows_them_to_an_agent_until_they_are_approved(admin, agent, alice, owner):
    memory, parent = alice.remember(SAID), runs.start(agent, owner)
    told = {"state": {"diet": SAID}, "metadata": {"title": SAID}, "parent_id": parent["id"]}
    run = runs.start(agent, owner, SAID, **told)
    run = runs.step(agent, run, messages=[said(SAID), said(f"{RESTATED} Fine.", "assistant")])
    context = runs.context(agent, run, owners=[BOB])
    agent.search("peanuts", run_id=run["id"])
    keep(agent, run, chat=[said(SAID), said(RESTATED, "assistant")])
    ok(runs.claim(agent, run, args={"note": SAID}), 201)
    ok(agent.post(url(run, "actions", "refund-1", "complete"), json={"result": SAID}))
    runs.finish(agent, run)
    paths = [url(run), url(run) + "?revision=0", "/v1/runs", url(parent, "children")]
    paths += [url(run, part) for part in ("messages", "records", "actions")]
    paths += [url(run, "actions", "refund-1")]

    def showing(api):
        return [path for path in paths if "peanut" in str(ok(api.get(path)))]

    withdraw(agent, memory)
    assert (showing(agent), showing(admin)) == ([], paths)
    assert "peanut" not in runs.claim(agent, run, args={"note": SAID}).text
    assert SAID not in agent.get(f"/v1/contexts/{context['id']}").text
    assert "[erased] Fine." in agent.get(url(run, "messages")).text
    ok(alice.post(f"/v1/memories/{memory['id']}/approve"))
    assert showing(agent) == paths
    assert SAID in agent.get(f"/v1/contexts/{context['id']}").text


def test_a_list_that_is_sent_again_hides_the_old_message_and_shows_a_new_one(agent, alice):
    old, new = ({**said(SAID), "id": id_} for id_ in ("m1", "m2"))
    run = runs.start(agent, state={"chat": [old]})
    keep(agent, run, first=[old])
    withdraw(agent, alice.remember(SAID))
    keep(agent, run, second=[old, new])
    run = runs.step(agent, run, patch=runs.put("/chat", [old, new]))
    hidden = {**old, "content": "[erased]"}
    assert run["state"] == {"chat": [hidden, new]}
    assert [r["value"] for r in agent.items(url(run, "records"))] == [[hidden], [hidden, new]]


def test_an_open_action_and_a_later_run_are_shown_as_they_are(agent, alice):
    run = runs.start(agent)
    ok(runs.claim(agent, run, args={"note": SAID}), 201)
    withdraw(agent, alice.remember(SAID))
    assert ok(agent.get(url(run)))["obligations"][0]["args"] == {"note": SAID}
    assert runs.start(agent, state={"diet": SAID})["state"] == {"diet": SAID}


def test_no_route_shows_them_in_a_name(admin, agent, alice):
    named, parent = {SAID: 1}, runs.start(agent)
    schema = {"properties": {SAID: {"type": "integer"}}, "required": [SAID]}
    told = {"state": named, "metadata": named, "state_schema": schema, "parent_id": parent["id"]}
    run = runs.start(agent, **told)
    result = {"role": "tool", "tool_call_id": "1", "content": json.dumps(named)}
    run = runs.step(agent, run, messages=[result], patch=runs.put(f"/{SAID}", 2))
    context = runs.context(agent, run)
    keep(agent, run, notes=named)
    ok(runs.claim(agent, run, args=named), 201)
    ok(agent.post(url(run, "actions", "refund-1", "complete"), json={"result": named}))
    runs.finish(agent, run)
    paths = [url(run), url(run) + "?revision=0", "/v1/runs", url(parent, "children")]
    paths += [url(run, part) for part in ("messages", "records", "actions", "contexts")]
    paths += [url(run, "actions", "refund-1"), f"/v1/contexts/{context['id']}"]

    def showing(api):
        return [path for path in paths if "peanut" in str(ok(api.get(path)))]

    withdraw(agent, memory := alice.remember(SAID))
    assert (showing(agent), showing(admin)) == ([], paths)
    assert "peanut" not in runs.context(agent, run)["text"]
    shown = ok(agent.get(url(run)))
    (name,) = shown["state"]
    assert name.startswith("[erased] ")
    assert [*shown["metadata"], *shown["state_schema"]["required"]] == [name, name]
    approve(alice, memory)
    assert showing(agent) == paths


STATE = {
    "diet": f"Note: {SAID}",
    "by/name": {SAID: {"seen": 1, "text": OTHER}},
    "chat": [said("Hello."), said(SAID), said(OTHER, "assistant")],
    "list": [SAID, OTHER],
}


@pytest.fixture
def withdrawn(agent, alice):
    """A run as the agent is shown it, and the two memories that it quotes."""
    run, memories = runs.start(agent, state=STATE), [alice.remember(t) for t in (SAID, OTHER)]
    keep(agent, run, notes=STATE)
    for memory in memories:
        withdraw(agent, memory)
    return ok(agent.get(url(run))), memories


@pytest.mark.parametrize("is_back_first", [False, True])
def test_what_is_written_back_keeps_what_it_stood_for(agent, alice, withdrawn, is_back_first):
    def edited(state):
        chat = [*state["chat"][1:], said("Thanks."), said("[erased]")]
        return {**state, "chat": chat, "new": "[erased]"}

    (run, memories), notes = withdrawn, kept(agent, withdrawn[0])["notes"]
    sent = edited(run["state"])
    for memory in memories * is_back_first:
        approve(alice, memory)
    for _ in range(2):
        run = runs.step(agent, run, patch=runs.put("", sent))
        keep(agent, run, notes=edited(notes))
        if not is_back_first:
            assert run["state"] == kept(agent, run)["notes"] == sent
    for memory in memories * (not is_back_first):
        approve(alice, memory)
    assert ok(agent.get(url(run)))["state"] == kept(agent, run)["notes"] == edited(STATE)


def test_a_patch_against_the_masked_state_applies(agent, alice, withdrawn):
    run, memories = withdrawn
    (name,) = run["state"]["by/name"]
    patch = [
        {"op": "test", "path": f"/by~1name/{name}/text", "value": "[erased]"},
        {"op": "replace", "path": f"/by~1name/{name}/seen", "value": 2},
        {"op": "add", "path": f"/by~1name/{SAID}/early", "value": True},
        {"op": "move", "from": "/diet", "path": "/food"},
        {"op": "remove", "path": "/list/0"},
    ]
    run = runs.step(agent, run, patch=patch)
    assert run["state"]["by/name"] == {name: {"seen": 2, "text": "[erased]", "early": True}}
    for memory in memories:
        approve(alice, memory)
    assert ok(agent.get(url(run)))["state"] == {
        "food": STATE["diet"],
        "by/name": {SAID: {"seen": 2, "text": OTHER, "early": True}},
        "chat": STATE["chat"],
        "list": [OTHER],
    }


@pytest.mark.parametrize(
    "patch",
    [
        [*runs.put("/new", said("")), {"op": "copy", "from": "/diet", "path": "/new/content"}],
        [*runs.put("/new", said("")), {"op": "move", "from": "/diet", "path": "/new/content"}],
        runs.put("/chat/1/id", "fresh"),
        runs.put("/chat/2/role", "user"),
        [*runs.put("/role", "user"), *runs.put("/content", "Hi.")],
    ],
)
def test_no_patch_makes_them_a_fresh_message(agent, withdrawn, patch):
    run, headers = withdrawn[0], {"Idempotency-Key": "once"}
    replies = [ok(runs.send_step(agent, run, headers, patch=patch), 201) for _ in range(2)]
    shown = str([replies, ok(agent.get(url(run))), runs.context(agent, run)])
    assert "peanut" not in shown
    assert "Lisbon" not in shown


def test_a_test_does_not_tell_a_right_guess_from_a_wrong_one(agent, withdrawn):
    def refusal(path, value):
        patch = [{"op": "test", "path": path, "value": value}]
        return ok(runs.send_step(agent, withdrawn[0], patch=patch), 422)["errors"]

    assert refusal("/list/0", SAID) == refusal("/list/0", "I am not.")
    assert refusal(f"/by~1name/{SAID}/seen", 1) == refusal("/by~1name/I am not./seen", 1)


def test_a_schema_judges_what_the_writer_is_shown(agent, alice):
    schema = {"properties": {SAID: {"type": "integer"}, "probe": {"pattern": "nuts"}}}
    run = runs.start(agent, state={"diet": SAID, SAID: 1}, state_schema=schema)
    withdraw(agent, alice.remember(SAID))
    _, name = sorted(ok(agent.get(url(run)))["state"], reverse=True)
    for patch in ([{"op": "copy", "from": "/diet", "path": "/probe"}], runs.put(f"/{name}", "x")):
        refusal = ok(runs.send_step(agent, run, patch=patch), 422)
        assert refusal["code"] == "schema_violation"
        assert "peanut" not in str(refusal)
    runs.step(agent, run, patch=runs.put(f"/{name}", 2))


def test_a_promotion_does_not_read_them_out(agent, withdrawn):
    run = withdrawn[0]
    run = runs.step(agent, run, patch=runs.put("/more", 1))
    results = runs.promote(agent, run, {"pointer": "/diet"}, {"pointer": "/by~1name"})
    assert [result["outcome"] for result in results] == ["rejected"] * 2


def test_a_promotion_does_not_read_them_out_of_a_name_in_a_message(agent, alice):
    run = runs.step(agent, runs.start(agent), messages=[said(json.dumps({SAID: 1}), "assistant")])
    withdraw(agent, alice.remember(SAID))
    assert runs.promote(agent, run, {"message": 1})[0]["outcome"] == "rejected"


def test_a_restatement_that_is_written_back_stays_hidden(agent, alice, clock):
    memory, run = alice.remember(SAID), runs.start(agent)
    agent.search("peanuts", run_id=run["id"])
    chat = [said(RESTATED, "assistant")]
    keep(agent, run, chat=chat, single=chat[0])
    withdraw(agent, memory)
    clock.advance(days=2)
    keep(agent, run, chat=kept(agent, run)["chat"], single=said("[erased]"))
    assert "peanut" not in str(kept(agent, run))
    approve(alice, memory)
    assert kept(agent, run)["chat"] == chat


def test_writing_back_revives_nothing_that_was_erased(admin, agent, alice, withdrawn):
    run, (first, second) = withdrawn
    admin.erase(memory_ids=[second["id"]])
    runs.step(agent, run, patch=runs.put("", run["state"]))
    keep(agent, run, notes=run["state"])
    approve(alice, first)
    assert ok(agent.get(url(run)))["state"]["list"] == [SAID, "[erased]"]
    assert kept(agent, run)["notes"]["list"] == [SAID, "[erased]"]
    assert "Lisbon" not in admin.get("/v1/export", params={"owner": ALICE}).text


def test_one_of_two_masks_that_look_alike_is_not_guessed(agent, alice, withdrawn):
    run, memories = withdrawn
    runs.step(agent, run, patch=runs.put("/list", ["[erased]"]))
    for memory in memories:
        approve(alice, memory)
    assert ok(agent.get(url(run)))["state"]["list"] == ["[erased]"]


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("/list/1", "[erased]", [SAID, OTHER]),
        ("/list/-", "[erased]", [SAID, OTHER, "[erased]"]),
        ("/list", ["[erased]", "[erased]", SAID], [SAID, OTHER, SAID]),
    ],
)
def test_each_item_of_a_list_keeps_its_own_words(agent, alice, withdrawn, path, value, expected):
    run, memories = withdrawn
    op = "add" if path.endswith("-") else "replace"
    runs.step(agent, run, patch=[{"op": op, "path": path, "value": value}])
    for memory in memories:
        approve(alice, memory)
    assert ok(agent.get(url(run)))["state"]["list"] == expected


def test_an_action_is_reported_and_claimed_again_as_it_was_shown(agent, alice):
    run = runs.start(agent)
    action = url(run, "actions", "refund-1")
    ok(runs.claim(agent, run, args={"note": SAID}), 201)
    ok(agent.post(f"{action}/confirm", json={"result": {SAID: SAID}}))
    withdraw(agent, memory := alice.remember(SAID))
    for _ in range(2):
        ok(agent.post(f"{action}/complete", json={"result": ok(agent.get(action))["result"]}))
    ok(runs.claim(agent, run, args=ok(agent.get(action))["args"]), 200)
    approve(alice, memory)
    assert ok(agent.get(action))["result"] == {SAID: SAID}


def test_an_id_that_holds_them_is_shown_as_an_alias_that_works(agent, alice):
    run = runs.start(agent, external_id=SAID)
    keep(agent, run, **{SAID: 1})
    ok(runs.claim(agent, run, SAID), 201)
    ok(agent.post(url(run, "actions", SAID, "complete"), json={}))
    withdraw(agent, memory := alice.remember(SAID))
    (name,), (action,) = kept(agent, run), agent.items(url(run, "actions"))
    keep(agent, run, **{name: 2})
    assert "peanut" not in str([ok(agent.get(url(run))), kept(agent, run), action])
    assert ok(agent.get(url(run, "actions", action["key"]))) == action
    approve(alice, memory)
    assert kept(agent, run) == {SAID: 2}


def test_another_owner_s_chat_does_not_show_them(admin, agent, alice):
    memory, run = alice.remember(SAID), runs.start(agent, BOB)
    agent.search("peanuts", run_id=run["id"])
    runs.step(agent, run, messages=[said(SAID, "assistant")])
    bob = admin.user(BOB, owners=[ALICE])
    withdraw(agent, memory)
    assert [m["content"] for m in bob.items(f"/v1/chats/{run['id']}/messages")] == ["[erased]"]


def test_an_earlier_revision_hides_a_message_that_the_state_has_since_dropped(agent, alice):
    run = runs.start(agent, state={"chat": [said(SAID)]})
    runs.step(agent, run, patch=runs.put("/chat", []))
    withdraw(agent, alice.remember(SAID))
    assert ok(agent.get(url(run), params={"revision": 0}))["state"] == {"chat": [said("[erased]")]}


@pytest.mark.parametrize("writer", ["agent", "admin"])
def test_a_record_hides_an_old_message_from_a_worker_that_read_it_before(
    request, agent, alice, writer
):
    old, new = ({**said(SAID), "id": id_} for id_ in ("m1", "m2"))
    run = runs.start(agent)
    keep(agent, run, chat=[old])
    withdraw(agent, memory := alice.remember(SAID))
    for _ in range(2):
        keep(request.getfixturevalue(writer), run, chat=[old, new])
        assert kept(agent, run)["chat"] == [{**old, "content": "[erased]"}, new]
    approve(alice, memory)
    assert kept(agent, run)["chat"] == [old, new]


def test_a_rejection_takes_the_words_that_were_written_back(admin, agent, alice, withdrawn):
    def write_back(run):
        keep(agent, run, notes=shown | {"more": 1})
        return runs.step(agent, run, patch=runs.put("", shown | {"more": 1}))

    (run, memories), shown = withdrawn, withdrawn[0]["state"]
    for memory in memories:
        run = write_back(run)
        ok(alice.post(f"/v1/memories/{memory['id']}/reject"))
    write_back(run)
    left = runs.shown(admin, run) + admin.get("/v1/export", params={"owner": ALICE}).text.lower()
    assert "peanut" not in left
    assert "lisbon" not in left


@pytest.mark.parametrize("name", ["item", "moved"])
def test_a_record_of_one_message_that_is_put_again_is_not_said_afresh(agent, alice, name):
    run = runs.start(agent)
    keep(agent, run, item=said(SAID))
    withdraw(agent, memory := alice.remember(SAID))
    changes = {"put": [{"name": name, "value": said(SAID)}], "delete": ["item"] * (name != "item")}
    for _ in range(2):
        ok(agent.post(url(run, "records"), json=changes))
        assert kept(agent, run) == {name: said("[erased]")}
    keep(agent, run, fresh=said(SAID))
    assert kept(agent, run) == {name: said("[erased]"), "fresh": said(SAID)}
    approve(alice, memory)
    assert kept(agent, run)[name] == said(SAID)


def test_nor_is_a_list_that_many_other_records_have_followed(agent, alice, monkeypatch):
    monkeypatch.setattr(mask, "RECORDS_SEARCHED", 1)
    run = runs.start(agent)
    keep(agent, run, chat=[said(SAID)], later=1)
    withdraw(agent, alice.remember(SAID))
    keep(agent, run, chat=[said(SAID)])
    assert kept(agent, run)["chat"] == [said("[erased]")]


NOTES = {"diet": f"Diet: {SAID} Family: {OTHER} End.", "bare": SAID, "kin": f"Kin: {OTHER}"}
CHANGES = {
    "appended to": lambda notes: notes | {name: f"{notes[name]} More." for name in notes},
    "edited": lambda notes: notes | {"diet": notes["diet"].replace("Family", "Sister")},
    "cut": lambda notes: notes | {"diet": notes["diet"].partition(" Family")[0]},
    "moved": lambda notes: {"old": list(notes.values())},
    "swapped": lambda notes: notes | {"diet": notes["kin"], "kin": notes["diet"]},
    "copied": lambda notes: notes | {"diet": notes["kin"]},
    "overwritten": lambda notes: notes | {"kin": "Somebody said [erased]"},
}


@pytest.mark.parametrize("is_back_first", [False, True])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_string_that_is_edited_or_moved_keeps_its_words(agent, alice, change, is_back_first):
    run, memories = runs.start(agent, state=NOTES), [alice.remember(t) for t in (SAID, OTHER)]
    action = url(run, "actions", "refund-1")
    keep(agent, run, notes=NOTES)
    ok(runs.claim(agent, run), 201)
    ok(agent.post(f"{action}/confirm", json={"result": NOTES}))

    def everywhere():
        state, result = ok(agent.get(url(run)))["state"], ok(agent.get(action))["result"]
        return [state, kept(agent, run)["notes"], result]

    for memory in memories:
        withdraw(agent, memory)
    sent = change(kept(agent, run)["notes"])
    for memory in memories * is_back_first:
        approve(alice, memory)
    runs.step(agent, ok(agent.get(url(run))), patch=runs.put("", sent))
    keep(agent, run, notes=sent)
    ok(agent.post(f"{action}/complete", json={"result": sent}))
    assert is_back_first or everywhere() == [sent] * 3
    for memory in memories * (not is_back_first):
        approve(alice, memory)
    assert everywhere() == [change(NOTES)] * 3


def test_a_moved_and_edited_string_gets_no_other_words(agent, alice):
    run, memories = runs.start(agent, state=NOTES), [alice.remember(t) for t in (SAID, OTHER)]
    keep(agent, run, notes=NOTES)
    for memory in memories:
        withdraw(agent, memory)
    shown = kept(agent, run)["notes"]
    change = {"bare": f"{shown['kin']} More."}
    runs.step(agent, ok(agent.get(url(run))), patch=runs.put("", shown | change))
    keep(agent, run, notes=shown | change)
    for memory in memories:
        approve(alice, memory)
    assert ok(agent.get(url(run)))["state"] == kept(agent, run)["notes"] == NOTES | change


def test_old_messages_that_change_places_are_not_said_afresh(agent, alice):
    run = runs.start(agent)
    keep(agent, run, first=said(SAID), second=said("Hello."))
    withdraw(agent, alice.remember(SAID))
    keep(agent, run, first=said("Hello."), second=said(SAID))
    assert kept(agent, run) == {"first": said("Hello."), "second": said("[erased]")}


def test_a_record_that_is_renamed_keeps_its_words(agent, alice):
    run, notes = runs.start(agent), {SAID: [said(SAID)]}
    keep(agent, run, old=notes)
    withdraw(agent, memory := alice.remember(SAID))
    put = [{"name": "new", "value": (shown := kept(agent, run)["old"])}]
    ok(agent.post(url(run, "records"), json={"put": put, "delete": ["old"]}))
    assert kept(agent, run) == {"new": shown}
    approve(alice, memory)
    assert kept(agent, run) == {"new": notes}


@pytest.mark.parametrize("edit", ["Note: x[erased]x", "Note: [erased]s", "Note: not[erased] ok"])
def test_no_edit_brings_them_out_from_under_the_mask(admin, agent, alice, edit):
    run = runs.start(agent, state={"diet": (note := f"Note: {SAID[:-1]}")})
    action = url(run, "actions", "refund-1")
    keep(agent, run, diet=note)
    ok(runs.claim(agent, run), 201)
    ok(agent.post(f"{action}/confirm", json={"result": note}))
    withdraw(agent, memory := alice.remember(SAID))
    run = runs.step(agent, ok(agent.get(url(run))), patch=runs.put("/diet", edit))
    keep(agent, run, diet=edit)
    result = ok(agent.post(f"{action}/complete", json={"result": edit}))["result"]
    assert [run["state"]["diet"], kept(agent, run)["diet"], result] == [edit] * 3
    ok(alice.post(f"/v1/memories/{memory['id']}/reject"))
    assert "peanut" not in admin.get("/v1/export", params={"owner": ALICE}).text
