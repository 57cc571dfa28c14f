"""Score a message by its neighbours in the conversation, never across episodes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import STATEMENT, Candidates, shared
from memory_api.ml.ranking.memories import memories_of

# For one and two turns away, the shares taken of the turn before and of the turn after.
_NEIGHBOUR_SHARES = {1: (0.4, 0.3), 2: (0.2, 0.1)}
# A turn this long stands on its own.
_FULL_TURN_WORDS = 40
# Among long messages, one this long is a complete question and no aside.
_COMPLETE_WORDS = 25
_SMOOTHING_WORDS = 5
_TERSE_WORDS = 12


class _Turns(NamedTuple):
    """One owner's memories, in an order that brings each episode together."""

    order: NDArray[np.intp]
    places: NDArray[np.intp]
    """The way back: where each memory stands in that order."""
    starts: NDArray[np.intp]
    episode: NDArray[np.intp]
    """For each memory, the number of its episode among `starts`."""
    brevity: NDArray[np.float64]
    together: dict[int, NDArray[np.bool_]]
    """By distance, whether a turn and the one so much later are of one episode."""


def context(
    chunks: Candidates, relevance: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For one owner's memories, as written: what neighbours lend, and the episode's best."""
    turns = _turns(chunks)
    own = relevance.take(turns.order)
    # "Yes, in May" needs its neighbours, while an essay neither needs nor explains them.
    lent = own * turns.brevity
    borrowed = np.zeros(len(own))
    for step, (before, after) in _NEIGHBOUR_SHARES.items():
        borrowed[step:] += before * lent[:-step] * turns.together[step]
        borrowed[:-step] += after * lent[step:] * turns.together[step]
    borrowed *= turns.brevity
    return borrowed.take(turns.places), np.maximum.reduceat(own, turns.starts).take(turns.episode)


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


def around_terse(chunks: Candidates, memory_id: int) -> list[tuple[int, int]]:
    """The id and words of the turn before and the turn after this one, if it is terse."""
    row, end = chunks.memory_id.searchsorted([memory_id, memory_id + 1]).tolist()
    if row == end or not chunks.episode[row] or sum(chunks.words[row:end].tolist()) > _TERSE_WORDS:
        return []
    turns = np.flatnonzero(chunks.episode == chunks.episode[row])
    turns = turns[chunks.part_of[turns] == 0]
    near = [*turns[turns > row][:1], *turns[turns < row][-1:]]
    return [(chunks.memory_id.item(n), chunks.words.item(n)) for n in near]


def turn_before(chunks: Candidates, memory_id: int) -> int | None:
    """The id of this message's speaker's last one in the same conversation."""
    row, speakers = int(chunks.memory_id.searchsorted(memory_id)), chunks.speaker.view(np.uint64)
    earlier = np.flatnonzero(chunks.episode[:row] == chunks.episode[row])
    earlier = earlier[(speakers[earlier] == speakers[row]) & (chunks.part_of[earlier] == 0)]
    return int(chunks.memory_id[earlier[-1]]) if chunks.episode[row] and len(earlier) else None


@shared
def _turns(chunks: Candidates) -> _Turns:
    memories = memories_of(chunks)
    # A statement is no turn of its own, and lends nothing.
    episode = np.where(memories.part_of == 0, chunks.episode[memories.first], 0)
    order = episode.argsort(kind="stable")
    episode, places = episode[order], np.empty_like(order)
    places[order] = np.arange(len(order))
    # A memory with no episode is an episode by itself.
    opens = np.append(True, (episode[1:] != episode[:-1]) | (episode[1:] == 0))
    group = opens.cumsum() - 1
    return _Turns(
        order=order,
        places=places,
        starts=np.flatnonzero(opens),
        episode=group[places],
        brevity=_FULL_TURN_WORDS / np.maximum(memories.words[order], _FULL_TURN_WORDS),
        together={step: group[step:] == group[:-step] for step in _NEIGHBOUR_SHARES},
    )
