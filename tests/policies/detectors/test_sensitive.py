"""All the examples are model-written."""

import pytest

from policies.detectors import detect
from policies.rules import SHIPPED_POLICIES, shipped_policy
from policies.write import Proposal, decide
from tests.harness import runs

TRAITS = {
    "diagnosis": "I was diagnosed with MS in May|Has type 2 diabetes|I'm HIV positive"
    "|My son is autistic|I take sertraline for depression|Tengo diabetes|She has breast cancer.",
    "religion": "I'm a practising Catholic|Alice is Muslim.|We converted to Judaism|Religion: Hindu"
    "|I go to church on Sundays|Ich bin katholisch",
    "sexual_orientation": "I’m gay.|She came out as bisexual|As a lesbian, I disagree|I'm bi",
    "political_party": "I'm a member of the Labour Party|He is a registered Democrat|I vote Tory",
    "trade_union": "I belong to the teachers' union|I'm a union rep|Is a trade union member",
}
OTHER_SENSES = (
    "What is diabetes?|I'm a Cancer.|My essay on the Great Depression|My name is Christian."
    "|It is Christian Bale.|I joined a credit union|We joined the birthday party|I'm bilingual"
    "|The Catholic calendar is long|I'm allergic to peanuts|I'm in Union Square|I run religiously"
)


@pytest.mark.parametrize("detector", TRAITS)
def test_a_trait_is_found_where_it_is_said_of_someone(detector):
    for text in TRAITS[detector].split("|"):
        assert {(f.category, f.detector) for f in detect(text)} == {("sensitive", detector)}, text


def test_the_same_words_in_other_senses_are_passed_over():
    assert [text for text in OTHER_SENSES.split("|") if detect(text)] == []


@pytest.mark.parametrize("name", SHIPPED_POLICIES)
@pytest.mark.parametrize(("asked", "given"), [("normal", "personal"), ("restricted", "restricted")])
def test_each_shipped_policy_makes_it_at_least_personal(name, asked, given):
    fields = {"content": "I have asthma."}
    decision = decide(
        shipped_policy(name), Proposal("user:a", "agent", "fact", "user", asked, fields)
    )
    assert (decision.verdict, decision.sensitivity, decision.fields) == ("store", given, fields)


def test_a_default_key_still_recalls_it_and_a_lower_one_does_not(admin, agent):
    assert agent.remember("I have coeliac disease.")["sensitivity"] == "personal"
    assert "coeliac" in runs.context(agent, query="What can I eat?")["text"]
    assert admin.agent("agent:ads", clearance="normal").search("coeliac") == []
