import pytest

from policies.conditions import Condition, ConditionError, bind


@pytest.mark.parametrize("pattern", ['"("', "r'(?<=x)salary'", r'""" (a)\\1"""'])
def test_a_pattern_that_can_never_match_is_refused(pattern):
    with pytest.raises(ConditionError, match="has a pattern"):
        Condition(f"kind == 'fact' && content.matches( {pattern} )")


@pytest.mark.parametrize(
    "source",
    [
        "content.matches('(?i)^É+$')",
        "content.matches('(' + 'é)')",
        """content != "matches('(')" // matches("(")""",
        "size(content) == 6",  # Stored policies rely on bytes, whatever a later library counts.
    ],
)
def test_a_condition_holds_of_three_accented_letters(source):
    assert Condition(source).holds(bind({"content": "ééé"})) is True
