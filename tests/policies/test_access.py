import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policies.access import SENSITIVITIES, Grant, Labels, trust_of

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)

names = st.lists(st.sampled_from("abc"), unique=True).map(tuple)
labels = st.builds(Labels, names, names, st.sampled_from(SENSITIVITIES))
grants = st.builds(
    Grant,
    role=st.sampled_from(["admin", "agent"]),
    principal=st.sampled_from("abc"),
    owners=st.none() | names,
    owner_prefixes=st.none() | names,
    groups=names,
    clearance=st.sampled_from(SENSITIVITIES),
    purposes=names,
    read_only=st.booleans(),
)


@pytest.mark.parametrize(
    ("grant", "reached", "written"),
    [
        (Grant("admin", "x"), "a ab b", "a ab b"),
        (Grant("agent", "x"), "a ab b", "a ab b"),
        (Grant("agent", "a", owners=()), "", ""),
        (Grant("agent", "x", owner_prefixes=()), "", ""),
        (Grant("agent", "x", owners=("a",)), "a", "a"),
        (Grant("agent", "x", owner_prefixes=("a",)), "a ab", "a ab"),
        (Grant("agent", "x", read_only=True), "a ab b", ""),
        (Grant("user", "a"), "a", "a"),
        (Grant("user", "a", owners=("b",)), "a b", "a"),
    ],
)
def test_a_role_reaches_and_writes_what_the_contract_says(grant, reached, written):
    owners = ["a", "ab", "b"]
    assert list(filter(grant.reaches, owners)) == reached.split()
    assert list(filter(grant.can_write, owners)) == written.split()


@seeded
@given(grants, st.lists(labels, min_size=1, max_size=4))
def test_whoever_reads_a_derived_memory_could_read_every_source(grant, sources):
    if grant.can_read("a", Labels().within(sources)):
        assert all(grant.can_read("a", source) for source in sources)


def test_labels_with_nothing_in_common_admit_nobody_rather_than_everyone():
    apart = Labels(readers=("a",)).within([Labels(readers=("b",))])
    assert apart.admit_nobody
    assert apart.within([Labels(), Labels(readers=("a",))]).admit_nobody
    assert not Grant("agent", "a", groups=("b",)).can_read("o", apart)
    assert Labels(readers=("a", "b")).within([Labels(readers=("b",))]) == Labels(readers=("b",))


@seeded
@given(grants, labels, labels)
def test_a_change_that_lets_a_new_reader_in_counts_as_loosening(grant, before, after):
    assert not before.loosen(before)
    if grant.can_read("a", after) and not grant.can_read("a", before):
        assert after.loosen(before)


@seeded
@given(grants, names, st.booleans(), labels, st.sampled_from("abc"))
def test_a_token_is_never_wider_than_its_maker(maker, owners, read_only, labelled, owner):
    token = maker.narrowed(owners, read_only=read_only)
    assert token.can_read(owner, labelled) <= maker.can_read(owner, labelled)
    assert token.can_write(owner) <= maker.can_write(owner)
    assert token.reaches(owner) == (owner in owners and maker.reaches(owner))
    assert not token.governs(owner)
    assert token.source_for("user") == "model"


@pytest.mark.parametrize(
    ("source", "ancestors", "trust"),
    [
        ("user", [], "stated"),
        ("user", ["confirmed"], "stated"),
        ("user", ["confirmed", "unconfirmed"], "unconfirmed"),
        ("tool", ["confirmed"], "unconfirmed"),
    ],
)
def test_trust_is_the_lowest_of_the_source_and_the_ancestors(source, ancestors, trust):
    assert trust_of(source, ancestors) == trust
