"""Adding, changing and removing a rule, with no CEL and no ISO 8601."""

import pytest

from tests.harness.admin_pages import Markup, words
from tests.harness.api import ok
from tests.harness.policy_pages import RETENTION, WRITE, hidden, propose, rules, save


def links(page, position):
    """Those that change and remove a rule."""
    return Markup(page).values("href", **{"aria-describedby": f"rule-{position}"})


def test_e_mail_addresses_are_removed_and_phone_numbers_kept(admin, agent, as_admin):
    text = "Write to dana@example.org or call +44 20 7946 0958."
    stored, before = agent.remember(text), rules(admin, "write")
    preview = propose(as_admin, WRITE, action="redact", findings="email", content=text)
    assert preview.request.method == "GET" and rules(admin, "write") == before
    told = words(preview)
    assert "New rule Remove e-mail addresses from every write." in told
    assert "Write to [redacted] or call +44 20 7946 0958." in told
    assert "Fits 1 stored memory" in told and f"/memories/{stored['id']}" in preview.text
    assert "Remove e-mail addresses from every write." in words(save(as_admin, WRITE, preview))
    assert list(rules(admin, "write")) == [*before, "redact-email"]
    assert agent.remember(text)["content"] == "Write to [redacted] or call +44 20 7946 0958."


@pytest.mark.parametrize(
    ("editor", "fields", "field", "mend"),
    [
        (WRITE, {"action": "redact"}, "findings", "Tick the details to remove"),
        (WRITE, {"action": "redact", "findings": "order"}, "findings", "cannot be cut out"),
        (WRITE, {"action": "reject"}, "findings", "would refuse every write"),
        (WRITE, {"action": "review", "words": "pay, bonus"}, "words", "on its own line"),
        (WRITE, {"action": "review", "prefixes": "team:*"}, "prefixes", "Leave it out"),
        (WRITE, {"action": "review", "words": "w" * 2100}, "words", "a second rule"),
        (WRITE, {"action": "review", "longer_than": "1e3"}, "longer_than", "whole number"),
        (WRITE, {"action": "review", "name": "secrets"}, "name", "Another rule has this name"),
        (WRITE, {"action": "review", "name": "a/b"}, "name", "letters, digits"),
        (RETENTION, {"amount": "0"}, "amount", "whole number"),
        (RETENTION, {"amount": "5000", "unit": "years"}, "amount", "at most 1000 years"),
        (RETENTION, {"records": "run", "kinds": "fact"}, "kinds", "Only memories have this"),
        (RETENTION, {"records": "run", "effect": "archive_after"}, "effect", "cannot be done"),
        (RETENTION, {"owners": "user:*"}, "owners", "each name in full"),
        (RETENTION, {"trust": "stated", "sources": "tool"}, "trust", "Tick that source"),
    ],
)
def test_a_mistake_is_named_at_its_field_and_nothing_typed_is_lost(
    as_admin, editor, fields, field, mend
):
    page = propose(as_admin, editor, **{"name": "mine", **fields})
    assert (page.request.method, page.status_code) == ("GET", 422)
    assert mend in page.text.partition(f'id="{field}-error"')[2].partition("</p>")[0]
    markup = Markup(page)
    kept = [*markup.values("value", type="text"), *words(page).split(), words(page)]
    kept += [a["value"] for _, a in markup.elements if {"checked", "selected"} & a.keys()]
    assert all(any(typed in place for place in kept) for typed in fields.values())


def test_what_would_be_deleted_at_once_must_be_confirmed(admin, agent, as_admin, clock):
    episode, fact = agent.remember("Flew to Rome.", kind="episode"), agent.remember("Likes tea.")
    agent.summarize(episode)
    clock.advance(hours=3)
    preview = propose(as_admin, RETENTION, amount="2", unit="hours", kinds="episode")
    assert "1 record would be deleted at once , and 1 more would go" in words(preview)
    asked = save(as_admin, RETENTION, preview)
    assert (asked.request.method, asked.status_code) == ("GET", 409)
    assert "would live for under a day" in words(asked) and "Tick this" in words(asked)
    assert admin.read(episode).status_code == 200
    assert "event): delete after 2 hours." in words(save(as_admin, RETENTION, asked, confirm="on"))
    assert [admin.read(memory).status_code for memory in (episode, fact)] == [404, 200]


def test_a_rule_that_archives_at_once_is_warned_of_everywhere(admin, agent, as_admin, clock):
    agent.remember_all(["Likes tea.", "Likes jazz."])
    assert "at once. A" not in words(propose(as_admin, RETENTION, effect="archive_after"))
    soon = propose(as_admin, RETENTION, effect="archive_after", amount="1", unit="hours")
    assert "out of search only 1 hour after they are written" in words(soon)
    clock.advance(hours=2)
    preview = propose(as_admin, RETENTION, effect="archive_after", amount="1", unit="hours")
    assert "It takes 2 of the stored memories out of search at once." in words(preview)
    assert Markup(preview).values("required", name="archive")
    for ticked in ({}, {"confirm": "on"}):
        assert "Tick this to save" in save(as_admin, RETENTION, preview, **ticked).text
    assert ok(admin.get("/v1/policies/retention"))["version"] == 0

    policy = {"rules": [{"name": "old", "archive_after": "PT1H"}]}
    assert ok(admin.put("/v1/policies/retention?dry_run=true", json=policy))["archive_at_once"] == 2
    warned = [str(ok(admin.put("/v1/policies/retention", json=policy))["warnings"]) for _ in "12"]
    assert ["takes 2 of" in warnings for warnings in warned] == [True, False]


def test_a_rule_that_archives_at_once_is_saved_with_its_tick(admin, agent, as_admin, clock):
    memory = agent.remember("Likes tea.")
    clock.advance(hours=2)
    preview = propose(as_admin, RETENTION, effect="archive_after", amount="1", unit="hours")
    save(as_admin, RETENTION, preview, archive="on")
    assert ok(admin.read(memory))["archived"]


def test_a_rule_is_changed_in_its_place_and_then_removed(admin, as_admin):
    before = list(rules(admin, "retention"))
    change, remove = links(as_admin.read(RETENTION), 2)
    form = as_admin.read(change)
    assert Markup(form).values("value", name="amount") == ["30"]
    typed = {"name": "expire-pending", "records": "pending", "amount": "6", "unit": "weeks"}
    preview = propose(as_admin, RETENTION, **typed, replaces=hidden(form)["replaces"])
    assert "Until now: Memories that wait for review: delete after 30 days." in words(preview)
    again = as_admin.submit(f"{RETENTION}/edit", **hidden(preview))
    assert Markup(again).values("value", name="amount") == ["6"] and hidden(again)["replaces"]
    save(as_admin, RETENTION, preview)
    assert list(rules(admin, "retention")) == before
    assert rules(admin, "retention")["expire-pending"]["max_age"] == "P6W"

    preview = as_admin.get(remove)
    assert "Removed rule Memories that wait for review: delete after 42 days." in words(preview)
    save(as_admin, RETENTION, preview)
    assert "expire-pending" not in rules(admin, "retention")
    for stale in (remove, change):
        assert "no longer in the policy" in words(as_admin.get(stale))


def test_a_rule_joins_what_another_admin_saved_meanwhile(admin, as_admin):
    preview = propose(as_admin, WRITE, action="review", source=["tool", "import"])
    ok(admin.put("/v1/policies/write", json={"shipped": "strict"}))
    overtaken = save(as_admin, WRITE, preview)
    assert overtaken.status_code == 409 and "Version 1 was saved while" in words(overtaken)
    save(as_admin, WRITE, overtaken)
    assert {"not_from_user", "review-tool-import"} <= rules(admin, "write").keys()
