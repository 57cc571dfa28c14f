"""The index entries that a search may see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.terms import HashTerms

# A memory's kind, as far as ranking tells kinds apart. A statement is a fact or a preference.
OTHER, EPISODE, STATEMENT = range(3)


@dataclass(frozen=True, slots=True)
class Candidates:
    """One owner's chunks, an element each, sorted by memory id and then chunk number."""

    memory_id: NDArray[np.int64]
    """Rises in the order written."""
    similarity: NDArray[np.float32]
    """The dot product with the query's vector."""
    terms: NDArray[np.uint32]
    """Every chunk's `ChunkEntry.terms`, joined."""
    term_counts: NDArray[np.int32]
    words: NDArray[np.int32]
    speaker: NDArray[np.uint32]
    """Every chunk's `ChunkEntry.speaker`, joined: two elements a chunk."""
    episode: NDArray[np.int64]
    """A hash of the episode's name, or 0 for none."""
    observed_at: NDArray[np.float64]
    """Seconds since the epoch."""
    trust: NDArray[np.int8]
    """0 for unconfirmed, 1 for stated, 2 for confirmed."""
    kind: NDArray[np.int8]
    part_of: NDArray[np.int64]
    """The id of the episode of which it is a sentence, or 0."""
    superseded_by: NDArray[np.int64]
    """An id, or 0."""
    signs: NDArray[np.uint8]
    """A row of bits per chunk: the signs of its vector. The rows of unpacked sketches are empty."""

    def where(self, keep: NDArray[np.bool_], *, with_terms: bool = True) -> "Candidates":
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return Candidates(
            memory_id=self.memory_id[rows],
            similarity=self.similarity[rows],
            terms=self.terms[keep.repeat(self.term_counts)] if with_terms else self.terms[:0],
            term_counts=self.term_counts[rows] * with_terms,
            words=self.words[rows],
            speaker=self.speaker.view(np.uint64)[rows].view(np.uint32),
            episode=self.episode[rows],
            observed_at=self.observed_at[rows],
            trust=self.trust[rows],
            kind=self.kind[rows],
            part_of=self.part_of[rows],
            superseded_by=self.superseded_by[rows],
            signs=self.signs[rows],
        )

    def first_chunks(self) -> NDArray[np.intp]:
        """The position of each memory's first chunk."""
        return np.flatnonzero(np.diff(self.memory_id, prepend=-1))

    def is_repeat(self) -> NDArray[np.bool_]:
        """Per chunk, whether it is a statement whose episode is here too."""
        return positions(self.memory_id, self.part_of) >= 0


def positions(ids: NDArray[np.int64], links: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each link leads among the sorted `ids`: -1 if it is 0, or its memory is not there."""
    found = np.full(len(links), -1)
    given = np.flatnonzero(links)
    nearest = ids.searchsorted(links[given]).clip(max=len(ids) - 1)
    found[given] = np.where(ids[nearest] == links[given], nearest, -1)
    return found


Owner = tuple[Candidates, HashTerms]
"""An owner's chunks, with the function that hashed their terms."""
