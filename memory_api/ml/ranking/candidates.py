"""The index entries that a search may see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.terms import HashTerms

# A memory's kind, as far as ranking tells kinds apart. A statement is a fact or a preference.
OTHER, EPISODE, STATEMENT = range(3)

# Room for what `shared` functions work out for each chunk.
_SHARED_BYTES = 144

_Result = TypeVar("_Result")


def shared(compute: Callable[["Candidates"], _Result]) -> Callable[["Candidates"], _Result]:
    """For what no query changes: worked out once for all searches, which must not alter it."""

    @wraps(compute)
    def once(chunks: "Candidates") -> _Result:
        if compute not in chunks.known:
            chunks.known[compute] = compute(chunks)
        result: _Result = chunks.known[compute]
        return result

    return once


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
    """A row of bits per chunk: the signs of its vector."""
    known: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """The results of `shared` functions."""

    @property
    def size(self) -> int:
        """In bytes."""
        columns: int = sum(getattr(self, name).nbytes for name in _COLUMNS)
        return columns + _SHARED_BYTES * len(self.memory_id)

    def compared(self, similarity: NDArray[np.float32]) -> "Candidates":
        """The same chunks, for another query."""
        other = replace(self, similarity=similarity)
        object.__setattr__(other, "known", self.known)
        return other

    def where(self, keep: NDArray[np.bool_]) -> "Candidates":
        return self._part(np.flatnonzero(keep), keep.repeat(2), keep.repeat(self.term_counts))

    def between(self, start: int, stop: int) -> "Candidates":
        terms = slice(*self.term_starts()[[start, stop]])
        return self._part(slice(start, stop), slice(2 * start, 2 * stop), terms)

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        parts = [part for part in parts if len(part.memory_id)] or parts[-1:]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    @shared
    def term_starts(self) -> NDArray[np.int64]:
        """Where each chunk's terms start, and then where the last one's end."""
        return np.append(0, self.term_counts.cumsum())

    @shared
    def speakers(self) -> frozenset[int]:
        """Every hash in `speaker`."""
        every = np.sort(self.speaker)
        return frozenset([*every[:1].tolist(), *every[1:][every[1:] != every[:-1]].tolist()])

    def hashes(self, hash_terms: HashTerms, fixed: tuple[str, ...]) -> NDArray[np.uint32]:
        """Of terms that every search looks for."""
        if fixed not in self.known:
            self.known[fixed] = np.frombuffer(hash_terms(fixed), np.uint32)
        found: NDArray[np.uint32] = self.known[fixed]
        return found

    def holding(self, wanted: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each occurrence of a wanted term, the position of its chunk and of that term."""
        # One pass, however many are wanted: by half of each hash, and then the few by the whole.
        may_be = np.zeros(1 << 16, np.bool_)
        may_be[wanted.view(np.uint16)[::2]] = True
        places = np.flatnonzero(may_be.take(self.terms.view(np.uint16)[::2]))
        order, found = wanted.argsort(), self.terms[places]
        term = order.take(wanted.searchsorted(found, sorter=order), mode="clip")
        is_wanted = wanted[term] == found
        return self.term_starts().searchsorted(places[is_wanted], "right") - 1, term[is_wanted]

    @shared
    def is_repeat(self) -> NDArray[np.bool_]:
        """Per chunk, whether it is a statement whose episode is here too."""
        return positions(self.memory_id, self.part_of) >= 0

    def _part(self, rows: Any, speakers: Any, terms: Any) -> "Candidates":
        picks = {"speaker": speakers, "terms": terms}
        return Candidates(*(getattr(self, name)[picks.get(name, rows)] for name in _COLUMNS))


_COLUMNS = [column.name for column in fields(Candidates) if column.init]


def positions(ids: NDArray[np.int64], links: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each link leads among the sorted `ids`: -1 if it is 0, or its memory is not there."""
    found = np.full(len(links), -1)
    if len(given := np.flatnonzero(links != 0)):
        nearest = np.minimum(ids.searchsorted(links[given]), len(ids) - 1)
        found[given] = np.where(ids[nearest] == links[given], nearest, -1)
    return found


Owner = tuple[Candidates, HashTerms]
"""An owner's chunks, with the function that hashed their terms."""
