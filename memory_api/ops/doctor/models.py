"""Check that the models load, and that the index was built with this one. Downloads nothing."""

import math
from collections.abc import Iterator

from memory_api.ml.embedding import load_embedder, load_reranker, needs_download
from memory_api.ops.doctor.database import Patient
from memory_api.ops.startup import require_same_model
from memory_api.store import deployment
from memory_api.store.maintenance.inspection import Finding

NAME = "model"
_DOWNLOAD = "Run `memsteward download-models`, or let the next start fetch it."


def check(patient: Patient) -> Iterator[Finding]:
    yield _embedder(patient)
    if patient.settings.loads_reranker:
        yield _reranker(patient.settings.reranker_model)


def _embedder(patient: Patient) -> Finding:
    backend, name = patient.settings.embedding_backend, patient.settings.embedding_model
    stored = deployment.load(connection) if (connection := patient.current) else None
    indexed_with = stored.embedding_model if stored else None
    if needs_download(backend, name):
        if name and indexed_with not in (None, name):
            detail = f"The index was built with {indexed_with}, not {name}."
            return Finding(NAME, "failure", detail, "Set that again, or run `memsteward reindex`.")
        return Finding(NAME, "warning", "It has not been downloaded.", _DOWNLOAD)
    embedder = load_embedder(backend, name)
    if not math.isfinite(embedder.embed_query("Likes tea.").sum()):
        return Finding(NAME, "failure", f"{embedder.name} gives broken vectors.", "Replace it.")
    if stored and indexed_with:
        require_same_model(stored, embedder.name, embedder.revision)
    if stored and stored.reindexing_for:
        return Finding(NAME, "warning", "A reindex is unfinished.", "Run `memsteward reindex`.")
    return Finding(
        NAME, "ok", f"{embedder.name} loads, and gives {embedder.dimensions} dimensions."
    )


def _reranker(name: str) -> Finding:
    if needs_download("sentence-transformers", name):
        return Finding("reranker", "warning", "It has not been downloaded.", _DOWNLOAD)
    load_reranker(name).score("tea", ["Likes tea."])
    return Finding("reranker", "ok", f"{name} loads.")
