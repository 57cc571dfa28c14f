"""An imported chat goes through the conversation call."""

import pytest

from tests.harness.api import ALICE, BOB, ok
from tests.harness.chats import BOTH, DIET, HOME, logged, part_of


def chat(*texts, name="c1", day="2024-03-01"):
    messages = [
        {"uuid": f"m{n}", "sender": "human", "text": text, "created_at": f"{day}T10:00:0{n}Z"}
        for n, text in enumerate(texts)
    ]
    return {"uuid": name, "chat_messages": messages}


def kept(admin, owner=ALICE):
    return {memory["content"]: memory for memory in admin.items("/v1/memories", owner=owner)}


def test_a_turn_gives_its_episode_and_statements_with_the_exports_origin_and_time(
    run, service, admin
):
    assert run([chat(BOTH)], dry_run=True) == {"stored": 1}
    assert admin.items("/v1/owners") == []
    assert run([chat(BOTH)]) == {"stored": 1}
    memories = kept(admin)
    assert memories.keys() == {BOTH, DIET, HOME}
    assert part_of(service, memories[DIET]) == part_of(service, memories[HOME]) is not None
    for memory in memories.values():
        assert (memory["status"], memory["observed_at"]) == ("active", "2024-03-01T10:00:00Z")
        named = [memory["provenance"][name] for name in ("source", "ref", "episode", "origin")]
        assert named == ["import", "claude/c1", "claude/c1", "claude/c1/m0"]


def test_a_later_export_adds_only_its_new_turns(run, admin):
    first = [chat(BOTH, "Yes."), chat(DIET, name="c2")]
    assert run(first) == {"stored": 2, "duplicate": 1}
    before = kept(admin)
    assert run(first) == {"duplicate": 3}
    assert kept(admin) == before
    assert run([chat(BOTH, "Yes.", "Yes.")]) == {"duplicate": 2, "stored": 1}


def test_nothing_is_added_to_the_episodes_that_the_first_release_imported(run, read, admin):
    for body in read(chat(BOTH, DIET)).bodies:
        ok(admin.post("/v1/memories", json={**body, "owner": ALICE}))
    before = kept(admin)
    assert run([chat(BOTH, DIET)]) == {"duplicate": 2}
    assert kept(admin) == before


def test_an_imported_request_to_forget_withdraws_nothing(run, admin):
    admin.remember("My salary is 90,000 euros.", provenance={"source": "user"})
    run([chat(DIET, "Don't store that.", "Forget what I told you about my salary.")])
    assert {memory["status"] for memory in kept(admin).values()} == {"active"}
    assert DIET in kept(admin)


def test_the_newer_fact_stands_though_the_export_lists_it_first(run, admin):
    run([chat("I live in Lisbon.", name="new", day="2025-01-01"), chat(HOME)])
    memories = kept(admin)
    assert memories[HOME]["superseded_by"] == memories["I live in Lisbon."]["id"]


@pytest.mark.parametrize("erased", [DIET, BOTH, "owner", "ref"])
def test_an_erased_turn_comes_back_only_if_it_is_restored(run, admin, erased):
    run([chat(BOTH)])
    targets = {"owner": {"owner": ALICE}, "ref": {"provenance_ref": "claude/c1"}}
    admin.erase(**targets.get(erased) or {"memory_ids": [kept(admin)[erased]["id"]]})
    assert run([chat(BOTH)]) == {"rejected": 1}
    assert run.messages[0].endswith("previously_erased")
    assert "vegetarian" not in str(kept(admin))
    for outcome in ("stored", "duplicate"):
        assert run([chat(BOTH)], restore_erased=True) == {outcome: 1}
    assert kept(admin)[BOTH]["kind"] == "episode"


def test_a_secret_or_a_bad_turn_costs_only_itself(run, admin):
    secret = "ghp_" + "a1B2" * 9
    turns = chat(secret, "x " * 300_000, f"Why does the login with {secret} fail?")
    for outcome in ("stored", "duplicate"):
        assert run([turns], BOB) == {"rejected": 1, "broken": 1, outcome: 1}
    (memory,) = kept(admin, BOB).values()
    assert secret not in str([memory, logged(admin, memory["provenance"]["run_id"])])
