import pytest

from memory_api.ops.upgrade import upgrade
from memory_api.store import payload
from policies.same_words import canonical
from tests.harness.api import ok

FACT = "I live in Berlin, near IBM."
RESPELLED = ["I live in Berlin, near IBM", " i live  in berlin ,\nnear ibm . ", FACT.upper()]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Blood type A+", "Blood type A-"),
        ("It is aB3x", "It is Ab3X"),
        ("The door code is ABCD", "The door code is abcd"),
        ("Pass -v to it", "Pass -V to it"),
        ("It draws 5 mW", "It draws 5 MW"),
        ("See example.org/Ab", "See example.org/ab"),
        ("It costs 1.5", "It costs 15"),
        ("She left.", "She left?"),
        ("a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
    ],
)
def test_texts_that_may_mean_something_else_stay_apart(first, second):
    assert canonical(first) != canonical(second)


def test_the_same_fact_respelled_is_a_duplicate_if_all_else_is_equal(agent):
    first = agent.remember(FACT)
    for text in RESPELLED:
        again = ok(agent.write(text), 200)
        assert (again["outcome"], again["memory"]) == ("duplicate", first)
    assert agent.remember(RESPELLED[0], tags=["home"])["id"] != first["id"]
    assert len({memory["id"] for memory in agent.remember_all(["Likes tea.", "likes tea"])}) == 1


def test_a_change_of_only_case_or_punctuation_takes_effect(agent):
    mended = ok(agent.change(agent.remember("i live in berlin"), content="I live in Berlin."))
    assert (mended["memory"]["revision"], mended["memory"]["content"]) == (2, "I live in Berlin.")
    assert ok(agent.change(mended["memory"], content="I live in Berlin."))["outcome"] == "duplicate"


def test_it_holds_for_what_was_stored_under_a_hash_of_the_exact_text(service, agent, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(payload, "canonical", lambda text: text)
        agent.remember_all([FACT, "I like tea."])
    service.sql("UPDATE tenants SET needs_upgrade = true WHERE tenant_id = %s", [agent.tenant.id])
    upgrade(service.services)
    for text in (FACT, *RESPELLED, "i like TEA"):
        assert ok(agent.write(text), 200)["outcome"] == "duplicate"
