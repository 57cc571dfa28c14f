"""How surely a memory bears on a query, from 0 to 1, whatever else the search finds."""

import numpy as np
from numpy.typing import NDArray

# One shared word among several is often chance.
_COVERAGE_POWER = 1.5
# Even all of a query's words may be meant in another sense.
_WORDS_ALONE = 0.7


def of_chunks(
    similarity: NDArray[np.floating], coverage: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Meaning and keywords are two witnesses, either of which is enough."""
    doubt = (1 - similarity.clip(0, 1)) * (1 - _WORDS_ALONE * coverage**_COVERAGE_POWER)
    relevance: NDArray[np.float64] = 1 - doubt
    return relevance
