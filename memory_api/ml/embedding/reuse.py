"""An embedder for one request, which embeds no text twice."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.embedding.interface import Embedder

Vectors = Mapping[str, NDArray[np.float32]]


class ReusingEmbedder:
    def __init__(self, embedder: Embedder, known: Vectors | None = None) -> None:
        self._embedder = embedder
        self.name, self.revision = embedder.name, embedder.revision
        self.dimensions = embedder.dimensions
        self.vectors = dict(known or {})

    def embed_documents(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if new := [text for text in dict.fromkeys(texts) if text not in self.vectors]:
            self.vectors.update(zip(new, self._embedder.embed_documents(new), strict=True))
        rows = [self.vectors[text] for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self.dimensions)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embedder.embed_query(text)

    def split(self, text: str) -> list[str]:
        return self._embedder.split(text)
