"""Builds a memory's index entries from its own text alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.embedding import Embedder
from memory_api.ml.ranking.standing import marks
from memory_api.ml.ranking.terms import HashTerms, fold, terms, words

SPEAKER_BYTES = 8
NO_SPEAKER = bytes(SPEAKER_BYTES)


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    speaker: str | None
    hash_terms: HashTerms


@dataclass(frozen=True, slots=True)
class ChunkEntry:
    vector: NDArray[np.float32]
    terms: bytes
    """Four bytes per term, sorted so that the order of the words is not kept."""
    speaker: bytes
    """Always `SPEAKER_BYTES` long: hashes of the first and last word of the name."""
    words: int
    model_revision: str


def index_entries(embedder: Embedder, documents: Sequence[Document]) -> list[list[ChunkEntry]]:
    """For each document, one entry per chunk, and at least one."""
    chunked = [embedder.split(document.text) for document in documents]
    vectors = iter(embedder.embed_documents([chunk for chunks in chunked for chunk in chunks]))
    return [
        [_entry(document, chunk, next(vectors), embedder.revision) for chunk in chunks]
        for document, chunks in zip(documents, chunked, strict=True)
    ]


def hash_names(names: Sequence[str], hash_terms: HashTerms) -> bytes:
    """Marked apart from terms, so that the index does not show where a speaker is mentioned."""
    return hash_terms([f"speaker {name}" for name in names])


def _entry(
    document: Document, chunk: str, vector: NDArray[np.float32], model_revision: str
) -> ChunkEntry:
    folded = fold(chunk)
    hashed = np.frombuffer(document.hash_terms([*terms(folded), *marks(chunk)]), np.uint32)
    name = words(fold(document.speaker or ""))
    speaker = hash_names([name[0], name[-1]], document.hash_terms) if name else NO_SPEAKER
    return ChunkEntry(
        vector, np.sort(hashed).tobytes(), speaker, len(words(folded)), model_revision
    )
