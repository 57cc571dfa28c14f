"""Score a message by its neighbours in the conversation, never across episodes."""

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import STATEMENT, Candidates

# For one and two turns away, the shares taken of the turn before and of the turn after.
_NEIGHBOUR_SHARES = {1: (0.4, 0.3), 2: (0.2, 0.1)}
# A turn this long stands on its own.
_FULL_TURN_WORDS = 40
# Among long messages, one this long is a complete question and no aside.
_COMPLETE_WORDS = 25
_SMOOTHING_WORDS = 5
_TERSE_WORDS = 12


def context(
    relevance: NDArray[np.float64], episode: NDArray[np.int64], words: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For one owner's memories, as written: what neighbours lend, and the episode's best."""
    order, starts, group = _grouped(episode)
    own = relevance[order]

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
    best[order] = np.maximum.reduceat(own, starts)[group]
    return neighbours, best


def slightness(
    episode: NDArray[np.int64], kind: NDArray[np.int8], words: NDArray[np.int32]
) -> NDArray[np.float64]:
    """How little a turn says: up to 2 for "Thanks!", and 0 for a full turn or any fact.

    In a chat of short turns, the longer ones hold the news. Where turns run to hundreds of words,
    the short ones are the questions, so less is asked of them.
    """
    is_turn = (episode != 0) & (kind != STATEMENT)
    usual = words[is_turn].sum() / max(is_turn.sum(), 1)
    full = max(_FULL_TURN_WORDS**2 / max(usual, _FULL_TURN_WORDS), _COMPLETE_WORDS)
    shortfall = (full + _SMOOTHING_WORDS) / (words + _SMOOTHING_WORDS)
    return np.where(is_turn, np.log(np.maximum(shortfall, 1)), 0.0)


def bearing_on(
    chosen: NDArray[np.intp],
    relevance: NDArray[np.float64],
    episode: NDArray[np.int64],
    leaders: int,
) -> NDArray[np.intp]:
    """The positions of the chosen memories, their neighbours and their episodes' most relevant."""
    order, _, group = _grouped(episode)
    is_chosen = np.zeros(len(episode), np.bool_)
    is_chosen[chosen] = True
    places = np.flatnonzero(is_chosen[order])
    reach = max(_NEIGHBOUR_SHARES)
    near = (places[:, None] + np.arange(-reach, reach + 1)).clip(0, len(episode) - 1)
    near = near[group[near] == group[places, None]]

    is_touched = np.zeros(len(episode), np.bool_)
    is_touched[group[places]] = True
    members = np.flatnonzero(is_touched[group])
    members = members[np.lexsort((-relevance[order[members]], group[members]))]
    rank = np.arange(len(members)) - group[members].searchsorted(group[members])
    return order[np.union1d(near, members[rank < leaders])]


def around_terse(chunks: Candidates, memory_id: int) -> list[tuple[int, int]]:
    """The id and words of the turn before and the turn after this one, if it is terse."""
    row = int(chunks.memory_id.searchsorted(memory_id))
    own = chunks.memory_id == memory_id
    if not own.any() or not chunks.episode[row] or chunks.words[own].sum() > _TERSE_WORDS:
        return []
    turns = np.flatnonzero((chunks.episode == chunks.episode[row]) & (chunks.part_of == 0))
    near = [*turns[turns > row][:1], *turns[turns < row][-1:]]
    return [(int(chunks.memory_id[n]), int(chunks.words[n])) for n in near]


def _grouped(
    episode: NDArray[np.int64],
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """An order that brings episodes together, where each starts in it, and each place's episode."""
    order = episode.argsort(kind="stable")
    episode = episode[order]
    # A memory with no episode is an episode by itself.
    opens = np.append(True, (episode[1:] != episode[:-1]) | (episode[1:] == 0))
    return order, np.flatnonzero(opens), opens.cumsum() - 1
