"""One space's index in memory: the chunks of its active memories, whoever may read them.

It holds no text and no key. Its rows never change, so searches read it without a lock. A change
makes a new copy, which shares the vectors that stayed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import Candidates
from memory_api.store.index.vector_map import grid_scale
from memory_api.store.index.versions import EVERYTHING, Span, changed_since, merged, version_of

Page = NDArray[Any]
Mask = NDArray[np.bool_]
Vector = NDArray[np.float32] | None
"""A query's, if there is one."""
Selection = NDArray[np.int8]
"""Per chunk, whether it meets a caller's labels and filters: 1, 0, or `UNKNOWN`."""

UNKNOWN = -1

_MOST_SELECTIONS, _MOST_SUBSETS = 32, 2
# Few enough vectors that a change copies little, and that they stay in the processor's cache.
_PAGE_ROWS = 256
# Reading so few chunks again costs less than a span of their own.
_BRIDGED_CHUNKS = 8
_OVERHEAD_BYTES = 8192

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Rows:
    """An element per chunk, sorted by memory id."""

    chunks: Candidates
    ends_at: NDArray[np.int64]
    """When it expires or is archived, in microseconds."""
    is_labelled: Mask
    """Whether some key that reaches the owner may not read it."""
    pages: Sequence[Page]
    """The vectors, from `paged`. After `reduced`, their similarities to one query."""

    @property
    def size(self) -> int:
        arrays = (self.ends_at, self.is_labelled, *self.pages)
        return self.chunks.size + sum(array.nbytes for array in arrays)

    def similarity(self, vector: Vector) -> NDArray[np.float32]:
        """Row by row, since a matrix product rounds by position, which hidden rows would shift."""
        if vector is None or not self.pages:
            return np.zeros(len(self.ends_at), np.float32)
        scaled = vector / grid_scale(len(vector))
        parts = [np.vecdot(p.astype(np.float32), scaled) if p.ndim > 1 else p for p in self.pages]
        return np.concatenate(parts)

    def reduced(self, vector: Vector) -> "Rows":
        return replace(self, pages=[self.similarity(vector)])

    def between(self, start: int, stop: int) -> "Rows":
        pages, offset = [], 0
        for page in self.pages:
            part = page[max(start - offset, 0) : max(stop - offset, 0)]
            if len(part):  # A slice would keep the vectors that were cut off in memory.
                pages.append(page if len(part) == len(page) else part.copy())
            offset += len(page)
        rows = slice(start, stop)
        return Rows(
            self.chunks.between(start, stop), self.ends_at[rows], self.is_labelled[rows], pages
        )

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            Candidates.joined([part.chunks for part in parts]),
            np.concatenate([part.ends_at for part in parts]),
            np.concatenate([part.is_labelled for part in parts]),
            _repacked(page for part in parts for page in part.pages),
        )


class Patch(NamedTuple):
    """All that a span of ids holds now."""

    span: Span
    rows: Rows
    version: bytes  # The space's, in the snapshot that it was read from.


@dataclass(eq=False)
class Copy:
    rows: Rows
    generation: int
    version: bytes
    """It has every change up to this one."""
    newest: bytes
    """It has none after this one, which differs if a write came while it was read."""
    selections: dict[bytes, Selection] = field(default_factory=dict)
    _subsets: dict[bytes, Candidates] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """In bytes."""
        selections = sum(selection.nbytes for selection in self.selections.values())
        subsets = sum(len(key) + chunks.size for key, chunks in self._subsets.items())
        return _OVERHEAD_BYTES + self.rows.size + selections + subsets

    @property
    def is_whole(self) -> bool:
        """Whether it has all its vectors, and so can serve another query."""
        return all(page.ndim > 1 for page in self.rows.pages)

    def is_current(self, trail: bytes, generation: int) -> bool:
        return self.version == self.newest == version_of(trail) and self.generation == generation

    def stale_spans(self, trail: bytes, generation: int, more: Sequence[Span] = ()) -> list[Span]:
        spans = changed_since(trail, self.version)
        was_undone = changed_since(trail, self.newest) is None
        if spans is None or was_undone or generation != self.generation:
            return [EVERYTHING]
        bridged: list[Span] = []
        for first, last in merged([*spans, *more]):
            if bridged and len(self._places((bridged[-1][1] + 1, first - 1))) <= _BRIDGED_CHUNKS:
                first = bridged.pop()[0]
            bridged.append((first, last))
        return bridged

    def patched(self, patches: Sequence[Patch], version: bytes) -> "Copy":
        """`patches` are as they were read."""
        in_order = sorted(patches, key=lambda patch: patch.span)
        cuts = [self._places(patch.span) for patch in in_order]
        starts = [0, *(cut.stop for cut in cuts)]
        stops = [*(cut.start for cut in cuts), len(self.rows.ends_at)]
        kept = list(zip(starts, stops, strict=True))
        new = [patch.rows for patch in in_order]
        unknown = [np.full(len(rows.ends_at), UNKNOWN, np.int8) for rows in new]
        return Copy(
            Rows.joined([*_in_turn([self.rows.between(*part) for part in kept], new)]),
            self.generation,
            version,
            patches[-1].version,
            {
                key: np.concatenate([*_in_turn([selection[a:b] for a, b in kept], unknown)])
                for key, selection in self.selections.items()
            },
        )

    def remember(self, key: bytes, selection: Selection) -> None:
        self.selections = _with(self.selections, key, selection, _MOST_SELECTIONS)

    def forget_searches(self) -> None:
        self.selections, self._subsets = {}, {}

    def candidates(self, visible: Mask, vector: Vector) -> Candidates:
        """The others are gone before anything is counted, so they sway no score."""
        chunks, similarity = self.rows.chunks, self.rows.similarity(vector)
        if visible.all():
            return chunks.compared(similarity)
        key = np.packbits(visible).tobytes()
        if (subset := self._subsets.get(key)) is None:
            subset = chunks.where(visible)
            self._subsets = _with(self._subsets, key, subset, _MOST_SUBSETS)
        return subset.compared(similarity[visible])

    def _places(self, span: Span) -> range:
        ids = self.rows.chunks.memory_id
        return range(ids.searchsorted(span[0]), ids.searchsorted(span[1], "right"))


def paged(vectors: NDArray[np.float32]) -> list[Page]:
    """Runs of rows. Vectors lie on a grid, so whole numbers hold them exactly in half the room."""
    scale = grid_scale(vectors.shape[1])
    runs = (vectors[start : start + _PAGE_ROWS] for start in range(0, len(vectors), _PAGE_ROWS))
    return [np.rint(run * scale).astype(np.int16) for run in runs]


def _in_turn(kept: Sequence[_Value], new: Sequence[_Value]) -> Iterator[_Value]:
    yield kept[0]
    for pair in zip(new, kept[1:], strict=True):
        yield from pair


def _repacked(pages: Iterable[Page]) -> list[Page]:
    packed: list[Page] = []
    for page in pages:
        if packed and packed[-1].ndim == page.ndim and len(packed[-1]) + len(page) <= _PAGE_ROWS:
            packed[-1] = np.concatenate([packed[-1], page])
        else:
            packed.append(page)
    return packed


def _with(known: dict[bytes, _Value], key: bytes, value: _Value, most: int) -> dict[bytes, _Value]:
    """A new dict, since other threads are reading the old one. The oldest goes."""
    return dict([*(item for item in known.items() if item[0] != key), (key, value)][-most:])
