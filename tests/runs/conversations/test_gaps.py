from hypothesis import given
from hypothesis import strategies as st

from memory_api.runs.conversations.gaps import Words
from policies.detectors import PLACEHOLDER

_PARTS = st.lists(st.text("ab .\n密", max_size=6), min_size=2, max_size=4)
_SECRETS = st.lists(st.text("0123456789", min_size=4, max_size=9), min_size=3, max_size=3)


@given(_PARTS, _SECRETS, _SECRETS)
def test_the_gaps_and_the_rest_are_the_same_for_any_secrets(parts, first, second):
    def stored(secrets):
        words = Words(parts[0] + "".join(map(str.__add__, secrets, parts[1:])))
        gaps = words.gaps_in(PLACEHOLDER.join(parts))
        return gaps, words.outside(gaps)

    gaps, rest = stored(first)
    assert rest and not any(map(str.isdigit, "".join(rest[::2])))
    assert stored(second) == (gaps, rest)


def test_no_secret_is_left_where_redaction_rewrote_more():
    words = Words('{"a":"1111", "b":"\\u00e9", "c":"2222"} ok')
    gaps = words.gaps_in('{"a":"[redacted]", "b":"é", "c":"[redacted]"} ok')
    assert words.outside(gaps)[::2] == ['{"a":', "} ok"]
