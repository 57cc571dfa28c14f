"""An embedder for one request, which embeds no text twice and can work ahead of its caller."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.embedding.interface import Embedder

Vectors = Mapping[str, NDArray[np.float32]]

_PART = 32
_PARTS_AT_ONCE = 2  # So that no core waits for the last text of a part.


class ReusingEmbedder:
    """For one thread. Call `expect` inside a `with` block, whose end stops the work ahead."""

    def __init__(self, embedder: Embedder, known: Vectors | None = None) -> None:
        self._embedder = embedder
        self.name, self.revision = embedder.name, embedder.revision
        self.dimensions = embedder.dimensions
        self.vectors = dict(known or {})
        self._expected: dict[str, None] = {}
        self._begun: dict[str, tuple[Future[NDArray[np.float32]], int]] = {}
        self._threads = ThreadPoolExecutor(_PARTS_AT_ONCE, "embed-ahead")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def expect(self, texts: Iterable[str]) -> None:
        """These will be asked for. Other threads start on them, as soon as there are enough."""
        for text in texts:
            if text not in self.vectors and text not in self._begun:
                self._expected[text] = None
                if len(self._expected) == _PART:
                    self.begin()

    def begin(self) -> None:
        """Start on those that are expected, however few."""
        if part := list(self._expected):
            vectors = self._threads.submit(self._embedder.embed_documents, part)
            self._begun.update((text, (vectors, row)) for row, text in enumerate(part))
            self._expected.clear()

    def embed_documents(self, texts: Sequence[str]) -> NDArray[np.float32]:
        missing = [text for text in dict.fromkeys(texts) if text not in self.vectors]
        if new := [text for text in missing if text not in self._begun]:
            self.vectors.update(zip(new, self._embedder.embed_documents(new), strict=True))
        for text in missing:
            self._expected.pop(text, None)
            if begun := self._begun.pop(text, None):
                self.vectors[text] = begun[0].result()[begun[1]]
        rows = [self.vectors[text] for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self.dimensions)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embedder.embed_query(text)

    def split(self, text: str) -> list[str]:
        return self._embedder.split(text)


def reusing(embedder: Embedder) -> AbstractContextManager[ReusingEmbedder]:
    """One that is a `ReusingEmbedder` already stays its caller's to end."""
    return (
        nullcontext(embedder)
        if isinstance(embedder, ReusingEmbedder)
        else ReusingEmbedder(embedder)
    )
