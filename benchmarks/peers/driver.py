"""Runs inside a peer's environment: `driver.py NAME DATABASE_URL [VECTORS]`.

It reads one JSON request a line, and answers with the result and the time that the peer took
for it in this process. No peer calls an LLM, and all embed with the same model.

With `VECTORS`, only recall is compared: a peer scans exactly, since its approximate index would
return too few of one owner's results, and keeps its vectors in that file for the next peer.
"""

import asyncio
import json
import os
import sqlite3
import sys
import time
from datetime import datetime
from typing import Any
from unittest import mock

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384

Turns = list[dict[str, str]]


def keep_vectors(path: str) -> None:
    """Have the model embed no text twice."""
    import numpy as np
    from sentence_transformers import SentenceTransformer

    encode = SentenceTransformer.encode
    kept = sqlite3.connect(path, timeout=60, check_same_thread=False)
    kept.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")

    def look_up(text: str) -> Any:
        row = kept.execute("SELECT vector FROM vectors WHERE text = ?", [text]).fetchone()
        return row and np.frombuffer(row[0], np.float32)

    def encode_once(model: Any, given: Any, **options: Any) -> Any:
        texts = [given] if isinstance(given, str) else given
        if new := [text for text in dict.fromkeys(texts) if look_up(text) is None]:
            rows = zip(new, map(bytes, encode(model, new, batch_size=8, **options)), strict=True)
            with kept:
                kept.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return look_up(given) if isinstance(given, str) else np.array(list(map(look_up, texts)))

    mock.patch.object(SentenceTransformer, "encode", encode_once).start()


class LangGraph:
    def __init__(self, url: str, exact: bool = False) -> None:
        from langgraph.store.postgres import PostgresStore
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(MODEL, device="cpu")

        def embed(texts: Any) -> Any:
            return encoder.encode(list(texts)).tolist()

        index = {"dims": DIMENSIONS, "embed": embed, "fields": ["text"]}
        if exact:
            index["ann_index_config"] = {"kind": "flat"}
        self._opened = PostgresStore.from_conn_string(url, index=index)
        self._store = self._opened.__enter__()
        self._store.setup()

    def load(self, owner: str, turns: Turns) -> None:
        from langgraph.store.base import PutOp

        self._store.batch([PutOp((owner,), str(n), turn) for n, turn in enumerate(turns)])

    def search(self, owner: str, query: str, limit: int) -> list[int]:
        return [int(item.key) for item in self._store.search((owner,), query=query, limit=limit)]


class Mem0:
    def __init__(self, url: str, exact: bool = False) -> None:
        import mem0

        vectors = {"connection_string": url, "embedding_model_dims": DIMENSIONS, "hnsw": not exact}
        # It always builds an LLM client, which `infer=False` then never uses.
        with mock.patch("mem0.memory.main.LlmFactory"):
            self._memory = mem0.Memory.from_config(
                {
                    "embedder": {"provider": "huggingface", "config": {"model": MODEL}},
                    "vector_store": {"provider": "pgvector", "config": vectors},
                }
            )

    def load(self, owner: str, turns: Turns) -> None:
        for position, turn in enumerate(turns):
            details = {"position": position, "created_at": turn["at"]}
            self._memory.add(turn["text"], user_id=owner, metadata=details, infer=False)

    def search(self, owner: str, query: str, limit: int) -> list[int]:
        reply = self._memory.search(query, top_k=limit, filters={"user_id": owner})
        return [result["metadata"]["position"] for result in reply["results"]]


class Hindsight:
    """Without its cross-encoder, which takes seconds a search on a CPU."""

    def __init__(self, url: str) -> None:
        os.environ.update(
            HINDSIGHT_API_DATABASE_URL=url,
            HINDSIGHT_API_LLM_PROVIDER="none",
            HINDSIGHT_API_EMBEDDINGS_PROVIDER="local",
            HINDSIGHT_API_EMBEDDINGS_LOCAL_MODEL=MODEL,
            HINDSIGHT_API_ENABLE_RERANKING="false",
            HINDSIGHT_API_RERANKER_LOCAL_MODEL="cross-encoder/ms-marco-MiniLM-L6-v2",
        )
        import hindsight_api
        from hindsight_api.engine.memory_engine import Budget
        from hindsight_api.engine.task_backend import SyncTaskBackend

        self._wait = asyncio.new_event_loop().run_until_complete
        self._call = {"request_context": hindsight_api.RequestContext()}
        self._budget = Budget.MID
        self._engine = hindsight_api.MemoryEngine(task_backend=SyncTaskBackend())
        self._wait(self._engine.initialize())

    def load(self, owner: str, turns: Turns) -> None:
        documents = [
            {
                "document_id": str(position),
                "content": turn["text"],
                "event_date": datetime.fromisoformat(turn["at"]),
            }
            for position, turn in enumerate(turns)
        ]
        self._wait(self._engine.retain_batch_async(owner, documents, **self._call))

    def search(self, owner: str, query: str, limit: int) -> list[int]:
        reply = self._wait(
            self._engine.recall_async(owner, query, budget=self._budget, **self._call)
        )
        return list({int(result.document_id): None for result in reply.results})[:limit]


def main() -> None:
    name, url, *vectors = sys.argv[1:]
    # Whatever a peer prints must not be taken for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if vectors:
        keep_vectors(*vectors)
    store = {"langgraph": LangGraph, "mem0": Mem0, "hindsight": Hindsight}[name]
    peer = store(url, exact=True) if vectors else store(url)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        started = time.perf_counter()
        result = getattr(peer, method)(*arguments)
        print(json.dumps([result, time.perf_counter() - started]), file=answers)
    os._exit(0)  # Some peers leave threads that would keep the process alive.


if __name__ == "__main__":
    main()
