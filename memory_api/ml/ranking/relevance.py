"""How surely a memory bears on a query, from 0 to 1, whatever else the search finds."""

import numpy as np
from numpy.typing import NDArray

# Even all of a query's words may be meant in another sense.
_WORDS_ALONE = 0.7


def of_chunks(
    similarity: NDArray[np.floating], coverage: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Meaning and keywords are two witnesses, either of which is enough."""
    # Less than in proportion, since one shared word among several is often chance.
    by_words = _WORDS_ALONE * coverage * np.sqrt(coverage)
    doubt = (1 - similarity.clip(0, 1)) * (1 - by_words)
    relevance: NDArray[np.float64] = 1 - doubt
    return relevance
