"""What a turn gains from the conversation around it. Nothing crosses an episode's edge."""

import numpy as np
from numpy.typing import NDArray

# For one and two turns away, the shares taken of the turn before and of the turn after.
_NEIGHBOUR_SHARES = {1: (0.4, 0.3), 2: (0.2, 0.1)}
# A turn this long stands on its own.
_FULL_TURN_WORDS = 40
_SMOOTHING_WORDS = 5


def context(
    relevance: NDArray[np.float64], episode: NDArray[np.int64], words: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For one owner's memories, as written: what neighbours lend, and the episode's best."""
    order = episode.argsort(kind="stable")
    own, episode = relevance[order], episode[order]
    # A memory with no episode is an episode by itself.
    opens = np.append(True, (episode[1:] != episode[:-1]) | (episode[1:] == 0))
    group = opens.cumsum() - 1

    # "Yes, in May" needs its neighbours, while an essay neither needs nor explains them.
    brevity = _FULL_TURN_WORDS / np.maximum(words[order], _FULL_TURN_WORDS)
    lent = own * brevity
    borrowed = np.zeros_like(own)
    for step, (before, after) in _NEIGHBOUR_SHARES.items():
        together = group[step:] == group[:-step]
        borrowed[step:] += before * lent[:-step] * together
        borrowed[:-step] += after * lent[step:] * together

    neighbours, best = np.empty_like(own), np.empty_like(own)
    neighbours[order] = borrowed * brevity
    best[order] = np.maximum.reduceat(own, np.flatnonzero(opens))[group]
    return neighbours, best


def slightness(episode: NDArray[np.int64], words: NDArray[np.int32]) -> NDArray[np.float64]:
    """How little a turn says: about 2 for "Thanks!", and 0 for a full turn or any plain fact."""
    shortfall = (_FULL_TURN_WORDS + _SMOOTHING_WORDS) / (words + _SMOOTHING_WORDS)
    return np.where(episode == 0, 0.0, np.log(np.maximum(shortfall, 1)))
