"""Order the memories that tell of one thing: an episode and its statements, or versions."""

import numpy as np

from memory_api.ml.ranking.candidates import Owner, positions
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scored import Scored

# Enough to come first, and too little to pass anything else.
STEP = 1e-6


def settle(query: Query, owner: Owner, scored: Scored) -> None:
    """Changes `scored` in place."""
    whole = positions(scored.memory_id, scored.part_of)
    parts = np.flatnonzero(whole >= 0)
    np.maximum.at(scored.score, whole[parts], scored.score[parts] + STEP)
    np.maximum.at(scored.relevance, whole[parts], scored.relevance[parts])
