"""Rules are said in words, and the forms write what they say."""

import pytest

from memory_api.interfaces.console.admin.policies import write_form, write_words
from memory_api.interfaces.console.admin.policies.drafts import RULE_FORMS, SENTENCES
from memory_api.interfaces.console.forms import Fields
from policies.rule_checks import check_rules
from policies.rules import SHIPPED_POLICIES, parse_policy, shipped_policy
from policies.write import Proposal, decide
from retention.schedule import SHIPPED, parse_schedule, shipped_schedule


def fields(**given):
    return Fields([(n, v) for n, vs in given.items() for v in (vs if type(vs) is list else [vs])])


def policy_of(form):
    return parse_policy({"rules": [{"name": "r", **write_form.rule_from(form)}]})


def verdict(policy, content, owner="user:alice", **more):
    proposal = Proposal(owner, "agent", "fact", "user", "normal", {"content": content, **more})
    return decide(policy, proposal).verdict


@pytest.mark.parametrize("name", SHIPPED_POLICIES)
def test_every_shipped_write_rule_is_said_without_cel(name):
    for rule in shipped_policy(name).document["rules"]:
        assert "” is true" not in write_words.sentence(rule)


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ("true", "Hold every write for review."),
        ("promoted && source != 'user'", "If it is taken from a run and it is not a user’s own"),
        ("!(kind == 'fact' || kind == 'summary')", "If it is not a fact or a summary, hold it"),
        ("kind != 'fact' || kind != 'summary'", "If it is not a fact or it is not a summary,"),
        ("promoted && ('a' in tags || content.size() > 9)", "run and (it is tagged “a” or its"),
        ("content.matches('(?i)diagnos')", "If its text matches the pattern “(?i)diagnos”,"),
        ("'email' in detected", "If “'email' in detected” is true,"),
        ("promoted && has(metadata.a)", "If “promoted && has(metadata.a)” is true,"),
    ],
)
def test_a_condition_is_said_in_words_or_else_quoted_whole(when, said):
    assert said in write_words.sentence({"when": when, "action": "review"})


def test_a_redaction_keeps_a_condition_that_narrows_it():
    rule = {"action": "redact", "detectors": ["email"]}
    wide, narrow = (rule | {"when": w} for w in ("'contact' in detected", "'phone' in detectors"))
    assert write_words.sentence(wide) == "Remove e-mail addresses from every write."
    assert write_words.sentence(narrow).startswith("If it contains phone numbers, remove e-mail")
    assert write_form.fields_of(narrow) is None


@pytest.mark.parametrize(
    "word",
    [
        "salary",
        "C++",
        'the "plan"',
        "it's",
        "a|b",
        "\\d",
        "a\\",
        "Müller",
        "工资",
        "(x",
        "🙂",
        "a.b",
    ],
)
def test_a_typed_word_is_only_ever_text(word):
    for field, hit in (("words", {}), ("tags", {"tags": [word]}), ("prefixes", {"owner": word})):
        policy = policy_of(fields(action="reject", **{field: f"{word}\nzebra"}))
        assert check_rules(policy) == []
        assert verdict(policy, f"Of {word.upper()} today.", **hit) == "reject"
        assert verdict(policy, "Of a b 7 axb salaryman C.") == "store"
        assert f"“{word}” or “zebra”" in write_words.sentence(policy.rules[0].document)


def test_a_rule_comes_back_to_its_form_unchanged():
    form = fields(
        action="restricted",
        findings=["email", "sensitive"],
        source=["tool", "model"],
        kind="fact",
        words="pay rise\nbonus",
        tags="hr",
        prefixes="team:\nuser:",
        longer_than="40",
        promoted="on",
        description="Pay is private.",
    )
    again = write_form.fields_of(policy_of(form).rules[0].document)
    assert sorted(again.multi_items()) == sorted(form.multi_items())


@pytest.mark.parametrize(
    ("kind", "policy"),
    [
        *(("write", shipped_policy(name)) for name in SHIPPED_POLICIES),
        *(("retention", shipped_schedule(name)) for name in SHIPPED),
    ],
)
def test_a_shipped_rule_means_the_same_after_a_trip_through_its_form(kind, policy):
    form, parse = RULE_FORMS[kind], parse_policy if kind == "write" else parse_schedule
    editable = [rule for rule in policy.document["rules"] if form.fields_of(rule)]
    assert len(editable) >= 4
    for rule in editable:
        again = parse({"rules": [{"name": "r", **form.rule_from(form.fields_of(rule))}]})
        assert SENTENCES[kind](again.document["rules"][0]) == SENTENCES[kind](rule)


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("write", {"when": "source != 'user'", "action": "review"}),
        ("write", {"when": "'a' in tags && 'b' in tags", "action": "review"}),
        ("write", {"when": "'a, b' in tags", "action": "review"}),
        ("write", {"when": "promoted || 'b' in tags", "action": "review"}),
        ("retention", {"max_age": "P1Y", "archive_after": "P1M"}),
        ("retention", {"max_age": "PT30M"}),
        ("retention", {"max_age": "P1Y", "match": {"records": ["run", "context"]}}),
    ],
)
def test_a_rule_that_the_form_would_change_is_not_offered_to_it(kind, rule):
    assert RULE_FORMS[kind].fields_of(rule) is None
