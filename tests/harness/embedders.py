"""Other models, made from the default one so that they load at once."""

import numpy as np

from tests.harness.service import default_embedder


class Rotated:
    """Ranks about as the default does, but its vectors mean nothing beside the default's.

    `on_batch` runs before each batch of documents, for a test to act or wait there.
    """

    def __init__(self, seed=1, dimensions=384, on_batch=lambda texts: None):
        self.name, self.revision = f"rotated-{seed}", f"{seed}x{dimensions}"
        self.dimensions, self.on_batch = dimensions, on_batch
        self.split = default_embedder().split
        self.embedded = []
        random = np.random.default_rng(seed).normal(size=(384, dimensions))
        self._rotation = np.linalg.qr(random)[0].astype(np.float32)

    def embed_documents(self, texts):
        self.on_batch(texts)
        self.embedded += texts
        return np.array([self.embed_query(text) for text in texts])

    def embed_query(self, text):
        vector = default_embedder().embed_query(text) @ self._rotation
        return vector / np.linalg.norm(vector)
