"""The embedding and reranking models. Their libraries are imported only when one is loaded."""

import os
from importlib.util import find_spec
from typing import Literal

from memory_api.embedding.interface import Embedder, Reranker
from memory_api.errors import SetupError

__all__ = ["Backend", "Embedder", "Reranker", "load_embedder", "load_reranker"]

Backend = Literal["onnx", "sentence-transformers"]

# Both libraries report usage unless told otherwise before they are first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def load_embedder(backend: Backend = "onnx", model: str | None = None) -> Embedder:
    """Load a hub model or a local folder. Only a model's first use needs the network."""
    if backend == "onnx":
        from memory_api.embedding.onnx import OnnxEmbedder

        return OnnxEmbedder(model)
    _require_extra("The sentence-transformers back end")
    from memory_api.embedding.pytorch import SentenceTransformerEmbedder

    return SentenceTransformerEmbedder(model)


def load_reranker(model: str | None = None) -> Reranker:
    _require_extra("Reranking")
    from memory_api.embedding.pytorch import CrossEncoderReranker

    return CrossEncoderReranker(model)


def _require_extra(feature: str) -> None:
    if find_spec("sentence_transformers") is None:
        raise SetupError(
            f"{feature} needs an extra: run `pip install 'memsteward[sentence-transformers]'`."
        )
