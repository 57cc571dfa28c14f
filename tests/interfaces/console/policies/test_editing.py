"""The editors of the write and retention policies."""

import pytest

from memory_api.governance.policies import documents
from memory_api.governance.policies.documents import parse_document
from memory_api.interfaces.console.admin.policies.text import written
from memory_api.interfaces.console.admin.policies.variables import VARIABLES
from policies import conditions
from tests.harness.admin_pages import Markup, words
from tests.harness.api import ok
from tests.harness.policy_pages import RETENTION, WRITE, rules, save

NO_TOOLS = """rules:
  - name: no_tools
    when: source == "tool"
    action: reject
"""


def test_a_write_policy_is_saved_only_after_its_dry_run(admin, agent, as_admin):
    agent.remember("The shop opens at nine.", provenance={"source": "tool"})
    agent.remember_all(["Likes tea.", "Likes jazz."])
    preview = as_admin.submit(f"{WRITE}/preview", document=NO_TOOLS, version=0)
    assert "Stored 2 Held for review 0 Refused 1" in words(preview)
    assert "<ins>+  - name: no_tools</ins>" in preview.text
    assert "no_tools" not in rules(admin, "write")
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
    for step in ("preview", "save"):
        reply = as_admin.submit(f"{WRITE}/{step}", document=text, version=0, content="Tea.")
        assert reply.status_code == 422 and message in words(reply)
        assert reply.request.method == "GET"
        assert Markup(reply).values("data-line") == lines
        assert " ".join(text.split()) in words(reply)


def test_a_sample_is_tried_and_not_kept(admin, as_admin):
    sample = {"content": "My card is 4111 1111 1111 1111, for flights.", "sample_source": "tool"}
    page = as_admin.submit(f"{WRITE}/try", **sample)
    told = words(page).partition("Try it")[2]
    assert "Would be stored" in told and "for flights" in told and "4111" not in told
    assert page.request.method == "GET" and "flights" not in str(page.url)
    drafted = as_admin.submit(f"{WRITE}/preview", document=NO_TOOLS, **sample)
    assert "Would be refused" in drafted.text
    assert "Type some text" in words(as_admin.submit(f"{WRITE}/try", content=""))
    assert admin.items("/v1/memories") == []


def test_the_editor_explains_every_variable_with_a_condition_that_works(admin, as_admin):
    assert VARIABLES.keys() == conditions.VARIABLES
    page = words(as_admin.read(f"{WRITE}/text"))
    for name, (_, example) in VARIABLES.items():
        assert example in page and name in conditions.Condition(example).variables
        rule = {"name": name, "when": example, "action": "review"}
        assert documents.warnings(documents.write_policy({"rules": [rule]})) == []


def test_another_admins_change_is_not_overwritten_unseen(admin, as_admin):
    preview = as_admin.submit(f"{WRITE}/preview", document=NO_TOOLS, version=0)
    ok(admin.put("/v1/policies/write", json={"shipped": "strict"}))
    overtaken = save(as_admin, WRITE, preview)
    assert overtaken.status_code == 409 and "Version 1 was saved while" in words(overtaken)
    assert "no_tools" not in rules(admin, "write")
    save(as_admin, WRITE, overtaken)
    assert list(rules(admin, "write")) == ["no_tools"]


def test_an_earlier_version_is_brought_back(admin, as_admin):
    default = rules(admin, "retention")
    ok(admin.put("/v1/policies/retention", json={"rules": []}))
    (preview,) = (
        a for a in Markup(as_admin.read(f"{RETENTION}/versions/0")).values("href") if "?form" in a
    )
    save(as_admin, RETENTION, as_admin.get(preview))
    assert rules(admin, "retention") == default


@pytest.mark.parametrize("owner", ["zoë", "no", "1e3", "a\x85b", "a\u2028 b", "a\r\nb", " [x]: #"])
def test_the_editors_text_means_the_policy_that_is_stored(owner):
    document = {"rules": [{"name": "r", "match": {"owners": [owner]}, "max_age": "P1D"}]}
    assert parse_document(written(document).encode()) == document


def test_the_preview_shows_warnings_and_refuses_a_rule_that_cannot_match(as_admin):
    doubtful = NO_TOOLS.replace("source", "metadata.from")
    preview = as_admin.submit(f"{WRITE}/preview", document=doubtful, version=0)
    assert "Rule 1 (no_tools): Its condition fails on some writes" in words(preview)
    dead = NO_TOOLS.replace('"tool"', '"tools"')
    refusal = as_admin.submit(f"{WRITE}/preview", document=dead, version=0)
    assert refusal.status_code == 422
    assert "can never match" in words(refusal)
