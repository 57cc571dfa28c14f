"""An owner's chunks, grouped into the memories that they are part of."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import Candidates, positions, shared


@dataclass(frozen=True, slots=True)
class Memories:
    """An element per memory, sorted by id. No query changes any of it."""

    id: NDArray[np.int64]
    first: NDArray[np.intp]
    """The position of its first chunk."""
    words: NDArray[np.int32]
    kind: NDArray[np.int8]
    part_of: NDArray[np.int64]
    whole: NDArray[np.intp]
    """The position of its episode, or -1."""
    successor: NDArray[np.intp]
    """The position of the memory that replaced it, or -1."""
    # Most memories have one chunk. These have an element for each chunk that is not a first one:
    # its position, its memory's position, and how many of that memory's words come before it.
    later: NDArray[np.intp]
    of_later: NDArray[np.intp]
    words_before: NDArray[np.int64]

    def highest(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """From a value for each chunk, each memory's highest."""
        top = values.take(self.first)
        np.maximum.at(top, self.of_later, values[self.later])
        return top

    def best_chunks(
        self, values: NDArray[np.float64], top: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Of each memory, the first chunk that has its `top`, and the words before that chunk."""
        best, before = self.first.copy(), np.zeros(len(top), np.int64)
        if len(self.later):
            own = top[self.of_later]
            wins = np.flatnonzero((values[self.later] == own) & (values[best[self.of_later]] < own))
            wins = wins[np.diff(self.of_later[wins], prepend=-1) != 0]
            best[self.of_later[wins]] = self.later[wins]
            before[self.of_later[wins]] = self.words_before[wins]
        return best, before


@shared
def memories_of(chunks: Candidates) -> Memories:
    is_first = np.diff(chunks.memory_id, prepend=-1) != 0
    first, later = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    of_later = later - np.arange(len(later)) - 1
    ids, part_of, words = chunks.memory_id[first], chunks.part_of[first], chunks.words[first]
    np.add.at(words, of_later, chunks.words[later])
    before = chunks.words.cumsum() - chunks.words
    return Memories(
        id=ids,
        first=first,
        words=words,
        kind=chunks.kind[first],
        part_of=part_of,
        whole=positions(ids, part_of),
        successor=positions(ids, chunks.superseded_by[first]),
        later=later,
        of_later=of_later,
        words_before=before[later] - before[first[of_later]],
    )
