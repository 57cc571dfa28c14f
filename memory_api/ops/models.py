"""Fetch the models before the first start."""

from memory_api.core.settings import Settings
from memory_api.ml.embedding import load_embedder, load_reranker
from memory_api.ml.statements.classifier import classifier_for


def download(settings: Settings) -> list[str]:
    """Returns their names. The classifier is fitted too, and kept if the home can be written."""
    embedder = load_embedder(settings.embedding_backend, settings.embedding_model)
    classifier_for(embedder, settings.home)
    if not settings.loads_reranker:
        return [embedder.name]
    load_reranker(settings.reranker_model)
    return [embedder.name, settings.reranker_model]
