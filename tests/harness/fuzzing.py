"""Seeded Hypothesis settings. MEMSTEWARD_TEST_FUZZ=100 runs a hundred times as many examples."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

SCALE = int(os.environ.get("MEMSTEWARD_TEST_FUZZ", 1))


def seeded(examples, **options):
    return settings(
        derandomize=True,
        database=None,
        max_examples=examples * SCALE,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        **options,
    )


def spliced(*pieces, most=12):
    """Text made of a parser's own words, which gets further in than random characters do."""
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=most).map("".join)


def json_values(leaves=st.text(max_size=3), names=st.text(max_size=2), most=8):  # noqa: B008
    numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    return st.recursive(
        st.none() | st.booleans() | numbers | leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
        max_leaves=most,
    )


@st.composite
def damaged(draw, whole, pieces=(b"\0", b"\xff\xff\xff\xff", b"\n")):
    """These bytes, with a few stretches cut out, replaced or added."""
    data = bytearray(whole)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        new = draw(st.binary(max_size=4) | st.sampled_from(pieces))
        data[start : start + draw(st.sampled_from([len(new), len(new), 0, 1, 40]))] = new
    return bytes(data)
