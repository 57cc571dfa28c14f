"""What ranking has found out about one owner's memories."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Scored:
    """An element per memory, sorted by id."""

    memory_id: NDArray[np.int64]
    score: NDArray[np.float64]
    relevance: NDArray[np.float64]
    words: NDArray[np.int32]
    chunk_start: NDArray[np.int64]
    """How many words come before its best chunk."""
    chunk_words: NDArray[np.int32]
    kind: NDArray[np.int8]
    part_of: NDArray[np.int64]
    behind: NDArray[np.int64]
    """The id of a version of the same fact that must come before it, or 0."""

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> "Scored":
        return Scored(*(getattr(self, column.name)[keep] for column in fields(self)))


def highest(scores: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """The positions of so many of the highest, and of any that tie with those, in rising order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count])
