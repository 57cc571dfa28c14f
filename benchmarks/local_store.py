"""One owner's index in memory, searched with the service's own ranking code."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache

import numpy as np

from benchmarks.datasets import Turn
from memory_api.ml.embedding import Embedder
from memory_api.ml.ranking.candidates import EPISODE, Candidates
from memory_api.ml.ranking.entries import Document, index_entries
from memory_api.ml.ranking.query import Query, parse_query


class LocalStore:
    """A memory's id is its position in `turns`."""

    def __init__(self, embedder: Embedder, turns: Sequence[Turn], key: bytes = b"owner") -> None:
        self._embedder = embedder
        self._hash = cache(lambda term: hashlib.blake2s(term.encode(), key=key).digest()[:4])
        documents = [Document(turn.text, turn.speaker, self.hash_terms) for turn in turns]
        indexed = index_entries(embedder, documents)
        entries = [entry for chunks in indexed for entry in chunks]
        memory_id = np.repeat(np.arange(len(turns)), [len(chunks) for chunks in indexed])
        episodes: dict[str | None, int] = {None: 0}
        episode = [episodes.setdefault(turn.episode, len(episodes)) for turn in turns]
        vectors = np.array([entry.vector for entry in entries], np.float32)
        self._vectors = vectors.reshape(-1, embedder.dimensions)
        self._columns = {
            "memory_id": memory_id,
            "terms": np.frombuffer(b"".join(entry.terms for entry in entries), np.uint32),
            "term_counts": np.array([len(entry.terms) // 4 for entry in entries], np.int32),
            "words": np.array([entry.words for entry in entries], np.int32),
            "speaker": np.frombuffer(b"".join(entry.speaker for entry in entries), np.uint32),
            "episode": np.array(episode, np.int64)[memory_id],
            "observed_at": np.array([turn.observed_at.timestamp() for turn in turns])[memory_id],
            "trust": np.ones(len(entries), np.int8),
            "kind": np.full(len(entries), EPISODE, np.int8),
            "signs": np.packbits(self._vectors > 0, axis=1),
            "part_of": np.zeros(len(entries), np.int64),
            "superseded_by": np.zeros(len(entries), np.int64),
        }

    def hash_terms(self, terms: Sequence[str]) -> bytes:
        return b"".join(map(self._hash, terms))

    def fetch(self, text: str, asked_at: datetime | None = None) -> tuple[Query, Candidates]:
        """What the service has in hand once its SQL statement returns."""
        similarity = self._vectors @ self._embedder.embed_query(text)
        query = parse_query(text, asked_at or datetime.now(UTC))
        return query, Candidates(similarity=similarity, **self._columns)
