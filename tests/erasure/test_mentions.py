"""Erase all that mentions someone."""

import re

import pytest

from memory_api.erasure import completion
from retention.mentions import Mention
from tests.harness import runs
from tests.harness.admin_pages import Markup
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import ORDER, ids, rows_of
from tests.harness.console import Visitor

KARL = {"owner": ALICE, "text": "Karl"}


@pytest.mark.parametrize(
    ("text", "within", "is_found"),
    [
        ("Karl", "It is KARL’s dog.", True),
        ("Karl", '{"note": "Met\\nkarl"}', True),
        ("Karl Berg", "karl\n berg", True),
        ("卡尔", "我的前夫卡尔很高", True),
        ("Karl", "Karla and Ekarl", False),
        ("Isa", "This is a test.", False),
        ("erased", "It was [erased].", False),
    ],
)
def test_a_mention_is_whole_words_in_any_case(text, within, is_found):
    assert Mention(text).is_in(within) == is_found


def test_it_takes_the_memories_with_the_text_in_any_string_of_any_revision(admin, alice):
    places = [
        {"value": {"people": ["karl"]}},
        {"metadata": {"Karl": True}},
        {"tags": ["KARL"]},
        {"key": "karl_birthday"},
        {"provenance": {"speaker": "Karl"}},
        {"provenance": {"ref": "mail/karl/3"}},
        {"metadata": {"with": "Karl"}, "index": False, "readers": ["agent:doctor"]},
    ]
    doomed = [admin.remember("Has a dog.", **fields) for fields in places]
    doomed.append(admin.remember(f"{ORDER['content']} To Karl.", provenance=ORDER["provenance"]))
    doomed.append(admin.remember("Karl's car is red."))
    ok(admin.change(doomed[-1], content="The car is red."))
    doomed.append(admin.summarize(doomed[0]))
    kept = [admin.remember("Karla is her sister."), admin.remember("Knows Karl.", BOB)]

    planned = alice.erase(mentions=KARL, dry_run=True)
    assert sorted(planned["memory_ids"]) == sorted(ids(doomed))
    erasure = alice.erase(mentions=KARL)
    assert (erasure["status"], erasure["counts"]) == ("completed", planned["counts"])
    assert [admin.read(memory).status_code for memory in doomed] == [404] * len(doomed)
    assert [ok(admin.read(memory)) for memory in kept] == kept


def test_the_text_leaves_runs_copies_and_notes_though_no_memory_has_it(service, admin, alice):
    told = [runs.said("Karl's dog bit Karla.")]
    run, other = (runs.step(admin, runs.start(admin, o), messages=told) for o in (ALICE, BOB))
    context = runs.context(admin, run)
    for key, value in (("ex", {"name": "karl"}), ("sister", "Karla")):
        ok(admin.put(f"/v1/cache/{key}", json={"owner": ALICE, "value": value}))
    ok(alice.post("/v1/requests", json={"type": "correction", "content": "Karl moved out."}))

    planned = admin.erase(mentions=KARL, dry_run=True)
    counts = ok(
        admin.post("/v1/erasures", json={"mentions": KARL}, headers={"Idempotency-Key": "1"})
    )["counts"]
    assert (planned["memory_ids"], planned["counts"]) == ([], counts)
    assert [counts[name] for name in ("runs_redacted", "cache_entries", "contexts")] == [1, 1, 1]
    assert "[erased]'s dog bit karla." in runs.shown(admin, run)
    assert "karl's dog" in runs.shown(admin, other)
    problem(admin.get(f"/v1/contexts/{context['id']}"), 404)
    problem(admin.get("/v1/cache/ex", params={"owner": ALICE}), 404)
    ok(admin.get("/v1/cache/sister", params={"owner": ALICE}))
    assert alice.items("/v1/requests")[0]["content"] == "[erased] moved out."
    entry = [e for e in service.services.ledger.entries() if e["type"] == "erasure"][-1]
    assert entry["requester"]["claim"] is None
    assert not re.search(r"(?i)\bkarl\b", service.services.ledger.path.read_text())


def test_a_crash_leaves_neither_the_name_nor_the_sentence_around_it(admin, alice, monkeypatch):
    admin.remember("Karl owes me money.")
    run = runs.step(
        admin, runs.start(admin), messages=[runs.said("Karl owes me money. Call Karl.")]
    )
    monkeypatch.setattr(completion, "finish_or_hand_over", lambda *_: None)
    assert alice.erase(mentions=KARL)["status"] == "in_progress"
    assert "[erased] call [erased]." in runs.shown(admin, run)


def test_only_an_admin_or_that_user_may(service, admin, agent, alice):
    for api in (agent, admin.user(BOB), admin.token()):
        problem(api.post("/v1/erasures", json={"mentions": KARL}), 403)
    for text in ("", " ", "..."):
        problem(alice.post("/v1/erasures", json={"mentions": {**KARL, "text": text}}), 422)
    assert alice.erase(mentions=KARL)["status"] == "completed"
    assert "owners" not in rows_of(service, admin, ALICE)


def test_the_console_shows_what_would_go_before_it_erases(admin):
    memory = admin.remember("Karl owes me money.")
    form = f"/console/admin/owners/{admin.tenant.keys.space_id(ALICE)}/erase-mention"
    with Visitor(admin.url) as visitor:
        visitor.sign_in(admin.key)
        assert form in visitor.read(form.removesuffix("/erase-mention"))
        assert "Erase for good" not in visitor.read(form)
        assert visitor.submit(form, text=" ").status_code == 422
        preview = visitor.submit(form, text="karl")
        assert "Karl owes me money." in preview.text
        ok(admin.read(memory))
        done = visitor.submit(form, text="karl", **Markup(preview).hidden("seen"))
        assert "Download the receipt" in done.text
    problem(admin.read(memory), 404)
