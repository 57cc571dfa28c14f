"""Builds a memory's index entries from its own text alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.embedding import Embedder
from memory_api.ml.embedding.reuse import reusing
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


def index_entries(embedder: Embedder, documents: Iterable[Document]) -> list[list[ChunkEntry]]:
    """For each document, one entry per chunk, and at least one.

    The model runs while later documents are produced, and while their terms are found.
    """
    with reusing(embedder) as ahead:
        chunked = []
        for document in documents:
            chunked.append((document, chunks := ahead.split(document.text)))
            ahead.expect(chunks)
        keywords = [[_keywords(document, each) for each in chunks] for document, chunks in chunked]
        vectors = iter(ahead.embed_documents([each for _, chunks in chunked for each in chunks]))
    return [
        [ChunkEntry(next(vectors), *of_chunk, embedder.revision) for of_chunk in of_document]
        for of_document in keywords
    ]


def hash_names(names: Sequence[str], hash_terms: HashTerms) -> bytes:
    """Marked apart from terms, so that the index does not show where a speaker is mentioned."""
    return hash_terms([f"speaker {name}" for name in names])


def marked_terms(stored: bytes, chunk: str, hash_terms: HashTerms) -> bytes:
    """An entry's `terms` with the chunk's marks, which release 0.1.0 did not index."""
    have = np.frombuffer(stored, np.uint32)
    lacking = np.setdiff1d(np.frombuffer(hash_terms(marks(chunk)), np.uint32), have)
    return np.sort(np.concatenate([have, lacking])).tobytes()


def _keywords(document: Document, chunk: str) -> tuple[bytes, bytes, int]:
    """An entry's `terms`, `speaker` and `words`."""
    folded = fold(chunk)
    hashed = np.frombuffer(document.hash_terms([*terms(folded), *marks(chunk)]), np.uint32)
    name = words(fold(document.speaker or ""))
    speaker = hash_names([name[0], name[-1]], document.hash_terms) if name else NO_SPEAKER
    return np.sort(hashed).tobytes(), speaker, len(words(folded))
