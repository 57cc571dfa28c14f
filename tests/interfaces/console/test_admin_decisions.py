"""Reviews, requests, holds, keys and the audit log."""

import csv
import io
import re

import pytest

from memory_api.core.spreadsheets import as_text
from tests.harness.admin_pages import ADMIN, ORDER, Markup, item, pending, words
from tests.harness.api import ALICE, BOB, ok

REVIEWS = f"{ADMIN}/reviews"


def test_the_queue_shows_reason_source_and_what_a_change_replaces(agent, as_admin):
    pending(agent, ref="page/7")
    memory = agent.remember("Prefers aisle seats.")
    ok(agent.change(memory, content=f"{ORDER} Now.", provenance={"source": "document"}), 202)
    told = words(as_admin.read(REVIEWS))
    assert "gives the agent orders" in told and "Source A tool’s result ( page/7 )" in told
    assert "Now. It would replace Prefers aisle seats." in told


def test_a_bulk_decision_passes_over_what_changed_since_it_was_shown(admin, agent, as_admin):
    kept, stale, erased = (pending(agent, f"{ORDER} {n}") for n in range(3))
    shown = Markup(as_admin.read(REVIEWS)).values("value", name="item")
    ok(agent.change(stale, content=f"{ORDER} Swapped.", provenance={"source": "tool"}), 202)
    admin.erase(memory_ids=[erased["id"]])
    told = words(as_admin.submit(f"{REVIEWS}/approve", item=shown))
    assert "Approved 1 memory." in told and "2 memories had changed or gone" in told
    assert [ok(admin.read(m))["status"] for m in (kept, stale)] == ["active", "pending"]


def test_an_items_own_button_decides_it_alone(admin, agent, as_admin):
    first, second = pending(agent), pending(agent, f"{ORDER} Again.")
    assert "Tick at least one" in words(as_admin.submit(f"{REVIEWS}/reject"))
    assert as_admin.submit(f"{REVIEWS}/reject", item=first["id"]).status_code == 422
    as_admin.submit(f"{REVIEWS}/reject", item=item(second), only=item(first))
    assert [admin.read(memory).status_code for memory in (first, second)] == [404, 200]


def test_a_memory_that_is_due_a_second_look_is_confirmed(admin, agent, as_admin, clock):
    memory = agent.remember("May like jazz.")
    clock.advance(days=91)
    as_admin.sign_in(admin.key)
    shown = Markup(as_admin.read(REVIEWS, due="true")).values("value", name="item")
    assert "Nothing is due" in words(as_admin.submit(f"{REVIEWS}/confirm", item=shown))
    assert ok(admin.read(memory))["trust"] == "confirmed"


def test_requests_are_completed_or_declined_once(admin, agent, as_admin):
    memory = agent.remember("Bob sits by the aisle.", "team:travel", subjects=[BOB])
    bob = admin.user(BOB, owners=["team:travel"])
    erasure, correction, refused = (
        f"{ADMIN}/requests/{ok(bob.post('/v1/requests', json=asked))['id']}"
        for asked in (
            {"type": "erasure"},
            {"type": "correction", "memory_id": memory["id"], "content": "window pls"},
            {"type": "erasure", "memory_id": memory["id"]},
        )
    )
    listed = Markup(as_admin.read(f"{ADMIN}/requests")).values("href")
    assert [a for a in listed if re.search(r"/requests/.{36}$", a)] == [
        erasure,
        correction,
        refused,
    ]
    assert "window pls" in as_admin.read(correction)
    assert as_admin.submit(f"{correction}/complete", content=" ").status_code == 422
    as_admin.submit(f"{correction}/complete", content="Bob sits by the window.")
    assert "Declined" in words(as_admin.submit(f"{refused}/decline"))
    again = as_admin.submit(f"{refused}/complete")
    assert again.status_code == 409 and "declined already" in words(again)
    assert ok(admin.read(memory))["content"] == "Bob sits by the window."
    assert "Memories 1 " in words(as_admin.read(erasure))
    as_admin.submit(f"{erasure}/complete")
    assert admin.read(memory).status_code == 404


def test_a_hold_on_an_unknown_name_needs_a_second_word(admin, agent, as_admin):
    agent.remember("Prefers aisle seats.")
    new = f"{ADMIN}/holds/new"
    assert as_admin.submit(new, owner=ALICE, reason=" ").status_code == 422
    assert "Check its spelling" in words(as_admin.submit(new, owner=BOB, reason="A dispute."))
    assert f"Did you mean {ALICE}" in words(as_admin.submit(new, owner="Alice", reason="A suit."))
    assert admin.items("/v1/holds") == []
    as_admin.submit(new, owner=BOB, reason="A dispute.", anyway="on")
    as_admin.submit(new, owner_id=admin.tenant.keys.space_id(ALICE), reason="An inquiry.")
    of_alice, of_bob = admin.items("/v1/holds")
    assert (of_alice["owner"], of_bob["owner"]) == (ALICE, BOB)
    as_admin.submit(f"{ADMIN}/holds/{of_bob['id']}/release")
    assert admin.items("/v1/holds") == [of_alice]


def test_a_key_is_shown_once_reaches_what_was_asked_and_can_be_revoked(admin, as_admin):
    new = f"{ADMIN}/keys/new"
    fields = {"role": "agent", "principal": "agent:mail", "owners": f"{ALICE}\r\n\r\nteam:a "}
    fields |= Markup(as_admin.read(new)).hidden("attempt")
    refused = as_admin.submit(new, **fields, expires_at="2001-01-01")
    assert refused.status_code == 422 and "This must be in the future." in words(refused)
    secret = re.search(r"msk_[\w-]+", as_admin.submit(new, **fields).text)[0]
    reloaded = as_admin.submit(new, **fields)
    assert "msk_" not in reloaded.text and len(admin.items("/v1/keys")) == 2
    made = admin.with_key(secret)
    key = ok(made.get("/v1/whoami"))
    assert (key["owners"], key["console_links"]) == ([ALICE, "team:a"], False)
    as_admin.submit(f"{ADMIN}/keys/{key['id']}/revoke")
    assert made.get("/v1/whoami").status_code == 401


def test_the_audit_log_is_filtered(agent, as_admin, clock):
    memory = agent.remember("Prefers aisle seats.")
    audit, today = f"{ADMIN}/audit", str(clock().date())
    told = words(as_admin.read(audit, record_id=memory["id"], through=today, key_id=""))
    assert "agent:helper memory.write" in told and "key.create" not in told
    assert "No entries match" in as_admin.read(audit, through="2001-01-01")
    assert "key.create" in as_admin.read(audit, action="key", through="9999-12-31")
    refused = as_admin.get(audit, params={"since": "soon"})
    assert refused.status_code == 422 and 'id="since-error"' in refused.text


def test_verification_finds_an_edited_entry(service, admin, agent, as_admin):
    agent.remember("Prefers aisle seats.")
    assert "The log holds." in words(as_admin.submit(f"{ADMIN}/audit/verify"))
    edit = "UPDATE audit_entries SET action = %s WHERE tenant_id = %s AND action = %s"
    service.sql(edit, ["memory.wrote", admin.tenant.id, "memory.write"])
    told = words(as_admin.submit(f"{ADMIN}/audit/verify"))
    service.sql(edit, ["memory.write", admin.tenant.id, "memory.wrote"])
    assert "does not hold" in told and "was edited or inserted" in told


def test_the_download_has_every_matching_entry_as_text(admin, as_admin, monkeypatch):
    monkeypatch.setattr("memory_api.governance.audit.csv_export._AT_A_TIME", 2)
    names = ["=SUM(A1:A9)", 'zoë, "the\nsecond"', "agent:plain"]
    for name in names:
        admin.agent(name).remember(f"Was written by {name}.")
    reply = as_admin.get(f"{ADMIN}/audit/download", params={"action": "memory.write"})
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))
    assert [row["principal"] for row in reversed(rows)] == [f"'{names[0]}", *names[1:]]
    assert admin.items("/v1/audit", action="audit.export")


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t", "\r", " =", "\u200b=", "＝"])
def test_no_cell_begins_a_formula(start):
    assert as_text(f"{start}1") == f"'{start}1"
    assert as_text(f"a{start}1") == f"a{start}1"


def test_a_correction_shows_a_newer_text_before_it_destroys_it(admin, agent, alice, as_admin):
    note = agent.remember("Alice sits by the door.", "team:office", subjects=[ALICE])
    asked = {"type": "correction", "memory_id": note["id"], "content": "Alice sits upstairs."}
    complete = f"{ADMIN}/requests/{ok(alice.post('/v1/requests', json=asked))['id']}/complete"
    ok(agent.change(note, content="Alice has left."))
    refused = as_admin.submit(complete)
    assert refused.status_code == 409 and "Alice has left." in words(refused)
    as_admin.submit(complete, **Markup(refused).hidden("expected_revision"))
    assert ok(admin.read(note))["content"] == asked["content"]
