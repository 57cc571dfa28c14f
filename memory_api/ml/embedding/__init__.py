"""The embedding and reranking models. Their libraries are imported only when one is loaded."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from typing import Literal

from memory_api.core.errors import SetupError
from memory_api.ml.embedding.interface import Embedder, Reranker

__all__ = ["Backend", "Embedder", "ExtraMissing", "Reranker", "load_embedder", "load_reranker"]

Backend = Literal["onnx", "sentence-transformers"]

# Both libraries report usage unless told otherwise before they are first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
if not os.isatty(2):  # Or a bar is drawn into the log as the weights load.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

# Requests that arrive together would each load the model, which transformers cannot do at once.
_loading = threading.Lock()


class ExtraMissing(SetupError):
    """Unlike a failed download, this will not pass by itself."""


def load_embedder(backend: Backend = "onnx", model: str | None = None) -> Embedder:
    """Load a hub model or a local folder. Only a model's first use needs the network."""
    if backend == "onnx":
        from memory_api.ml.embedding.onnx import OnnxEmbedder

        return OnnxEmbedder(model)
    _require_extra("The sentence-transformers back end")
    from memory_api.ml.embedding.pytorch import SentenceTransformerEmbedder

    return SentenceTransformerEmbedder(model)


def needs_download(backend: Backend, model: str | None) -> bool:
    """Downloads nothing, but raises `SetupError` if a download could not even begin."""
    from memory_api.ml.embedding import model_files

    if backend == "onnx":
        names = [model or model_files.DEFAULT_MODEL]
    else:
        _require_extra("The sentence-transformers back end, like reranking,")
        from memory_api.ml.embedding.pytorch import DEFAULT_MODEL

        # That library completes a bare name.
        names = [name := model or DEFAULT_MODEL]
        names += [] if "/" in name else [f"sentence-transformers/{name}"]
    if any(map(model_files.is_on_disk, names)):
        return False
    model_files.require_downloadable(names[-1])
    return True


def load_reranker(model: str | None = None) -> Reranker:
    _require_extra("Reranking")
    with _loading:
        return _reranker(model)


@cache
def _reranker(model: str | None) -> Reranker:
    from memory_api.ml.embedding.pytorch import CrossEncoderReranker

    return CrossEncoderReranker(model)


def _require_extra(feature: str) -> None:
    if find_spec("sentence_transformers") is None:
        raise ExtraMissing(
            f"{feature} needs an extra: run `pip install 'memsteward[sentence-transformers]'`."
        )
