"""The editors of the write and retention policies."""

import pytest

from memory_api.governance.policies.documents import parse_document
from memory_api.interfaces.console.admin.policy_text import written
from tests.harness.admin_pages import ADMIN, Markup, words
from tests.harness.api import ok

WRITE, RETENTION = f"{ADMIN}/policies/write", f"{ADMIN}/policies/retention"
NO_TOOLS = """rules:
  - name: no_tools
    when: source == "tool"
    action: reject
"""


def save(browser, editor, preview, **ticked):
    fields = Markup(preview).hidden("version", "document")
    return browser.submit(f"{editor}/save", **fields, **ticked)


def rule_names(admin, kind):
    return [rule["name"] for rule in ok(admin.get(f"/v1/policies/{kind}"))["rules"]]


def test_a_write_policy_is_saved_only_after_its_dry_run(admin, agent, as_admin):
    agent.remember("The shop opens at nine.", provenance={"source": "tool"})
    agent.remember_all(["Likes tea.", "Likes jazz."])
    preview = as_admin.submit(f"{WRITE}/preview", document=NO_TOOLS, version=0)
    assert "Stored 2 Sent to review 0 Rejected 1" in words(preview)
    assert "<ins>+  - name: no_tools</ins>" in preview.text
    assert "no_tools" not in rule_names(admin, "write")
    assert "Version 1 is in force." in words(save(as_admin, WRITE, preview))
    assert agent.write("It shuts at five.", provenance={"source": "tool"}).status_code == 422


@pytest.mark.parametrize(
    ("text", "message", "lines"),
    [
        (NO_TOOLS + "  - name: b\n    action: burn\n", "Rule 2 (b): action must", ["5", "6"]),
        (NO_TOOLS.replace("==", "=") + "  - name: b", "Rule 1 (no_tools): when", ["2", "3", "4"]),
        ('{"rules": [\n{"name": "a"}\n]}', "Rule 1 (a)", ["2"]),
        ("rules:\n  - name: a\n   when: b", "The text is not YAML at line 3", ["2", "3"]),
        ("", "The text must hold a policy", []),
    ],
)
def test_an_error_is_shown_at_its_rule_and_the_draft_is_kept(as_admin, text, message, lines):
    for step in ("preview", "save", "try"):
        reply = as_admin.submit(f"{WRITE}/{step}", document=text, version=0, content="Tea.")
        assert reply.status_code == 422 and message in words(reply)
        assert Markup(reply).values("data-line") == lines
        assert " ".join(text.split()) in words(reply)


def test_a_sample_is_tried_against_the_draft_and_not_kept(admin, as_admin):
    sample = {"content": "My card is 4111 1111 1111 1111, for flights.", "source": "tool"}
    told = words(as_admin.submit(f"{WRITE}/try", **sample)).partition("Try it")[2]
    assert "Would be stored" in told and "for flights" in told and "4111" not in told
    assert "Would be rejected" in as_admin.submit(f"{WRITE}/try", document=NO_TOOLS, **sample).text
    assert as_admin.submit(f"{WRITE}/try", content="").status_code == 422
    assert admin.items("/v1/memories") == []


def test_a_rule_from_the_form_warns_of_what_expires_at_once(admin, agent, as_admin, clock):
    episode, fact = agent.remember("Flew to Rome.", kind="episode"), agent.remember("Likes tea.")
    agent.summarize(episode)
    clock.advance(hours=3)
    rule = {"name": "trips", "effect": "max_age", "unit": "hours", "kinds": "episode", "tags": ""}
    for wrong, error in (
        ({"amount": "0"}, "This must be a whole number"),
        ({"amount": "2", "records": "run"}, "Kinds does not apply to run"),
    ):
        refused = as_admin.submit(f"{RETENTION}/add-rule", **rule, **wrong)
        assert refused.status_code == 422 and error in words(refused)
    preview = as_admin.submit(f"{RETENTION}/add-rule", **rule, amount="2")
    assert "1 record would expire at once , and 1 more would go" in words(preview)
    asked = save(as_admin, RETENTION, preview)
    assert asked.status_code == 409 and "would live for under a day" in words(asked)
    assert admin.read(episode).status_code == 200
    saved = save(as_admin, RETENTION, asked, confirm="on")
    assert "Memories where the kind is “episode”: delete after 2 hours." in words(saved)
    assert [admin.read(memory).status_code for memory in (episode, fact)] == [404, 200]
    save(
        as_admin,
        RETENTION,
        as_admin.submit(f"{RETENTION}/remove-rule", rule="expire-pending"),
        confirm="on",
    )
    names = rule_names(admin, "retention")
    assert "trips" in names and "expire-pending" not in names


def test_another_admins_change_is_not_overwritten_unseen(admin, as_admin):
    preview = as_admin.submit(f"{WRITE}/preview", document=NO_TOOLS, version=0)
    ok(admin.put("/v1/policies/write", json={"shipped": "strict"}))
    overtaken = save(as_admin, WRITE, preview)
    assert overtaken.status_code == 409 and "Version 1 was saved while" in words(overtaken)
    assert "no_tools" not in rule_names(admin, "write")
    save(as_admin, WRITE, overtaken)
    assert rule_names(admin, "write") == ["no_tools"]


def test_an_earlier_version_is_brought_back(admin, as_admin):
    default = rule_names(admin, "retention")
    ok(admin.put("/v1/policies/retention", json={"rules": []}))
    earlier = Markup(as_admin.read(f"{RETENTION}/versions/0")).hidden("document")
    save(as_admin, RETENTION, as_admin.submit(f"{RETENTION}/preview", **earlier))
    assert rule_names(admin, "retention") == default


@pytest.mark.parametrize("owner", ["zoë", "no", "1e3", "a\x85b", "a\u2028 b", "a\r\nb", " [x]: #"])
def test_the_editors_text_means_the_policy_that_is_stored(owner):
    document = {"rules": [{"name": "r", "match": {"owners": [owner]}, "max_age": "P1D"}]}
    assert parse_document(written(document).encode()) == document


def test_the_preview_shows_warnings_and_refuses_a_rule_that_cannot_match(as_admin):
    doubtful = NO_TOOLS.replace("source", "metadata.from")
    preview = as_admin.submit(f"{WRITE}/preview", document=doubtful, version=0)
    assert "Rule 1 (no_tools): when fails on some writes" in words(preview)
    dead = NO_TOOLS.replace('"tool"', '"tools"')
    refusal = as_admin.submit(f"{WRITE}/preview", document=dead, version=0)
    assert refusal.status_code == 422
    assert "can never match" in words(refusal)
