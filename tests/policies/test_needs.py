import pytest

from policies.needs import is_need


@pytest.mark.parametrize(
    "text",
    [
        "I'm allergic to peanuts.",
        "My son carries an EpiPen.",
        "I can’t eat shellfish.",
        "I keep kosher.",
        "I don't eat pork.",
        "I take warfarin.",
        "I'm a type 1 diabetic.",
        "I use a wheelchair.",
        "I'm hard of hearing.",
        "Soy alérgica al marisco.",
        "Ich habe eine Nussallergie.",
        "我对花生过敏。",
    ],
)
def test_a_need_is_known(text):
    assert is_need(text)


@pytest.mark.parametrize(
    "text",
    [
        "I live in Lisbon.",
        "I love peanuts.",
        "I prefer aisle seats.",
        "I disabled the cache.",
        "I can't stand jazz.",
        "I work on plasma physics.",
        "My name is Ann Walker.",
    ],
)
def test_other_statements_are_no_needs(text):
    assert not is_need(text)
