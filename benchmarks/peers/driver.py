"""Runs inside a peer's environment: `driver.py NAME DATABASE_URL`.

It reads one JSON request a line, and answers with the result and the time that the peer took
for it in this process. No peer calls an LLM, and all embed with the same model.
"""

import asyncio
import json
import os
import sys
import time
from datetime import datetime
from typing import Any
from unittest import mock

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384

Turns = list[dict[str, str]]


class LangGraph:
    def __init__(self, url: str) -> None:
        from langgraph.store.postgres import PostgresStore
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(MODEL, device="cpu")

        def embed(texts: Any) -> Any:
            return encoder.encode(list(texts)).tolist()

        index = {"dims": DIMENSIONS, "embed": embed, "fields": ["text"]}
        self._opened = PostgresStore.from_conn_string(url, index=index)
        self._store = self._opened.__enter__()
        self._store.setup()

    def load(self, owner: str, turns: Turns) -> None:
        from langgraph.store.base import PutOp

        self._store.batch([PutOp((owner,), str(n), turn) for n, turn in enumerate(turns)])

    def search(self, owner: str, query: str, limit: int) -> list[int]:
        return [int(item.key) for item in self._store.search((owner,), query=query, limit=limit)]


class Mem0:
    def __init__(self, url: str) -> None:
        import mem0

        vectors = {"connection_string": url, "embedding_model_dims": DIMENSIONS}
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
    name, url = sys.argv[1:]
    # Whatever a peer prints must not be taken for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    peer = {"langgraph": LangGraph, "mem0": Mem0, "hindsight": Hindsight}[name](url)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        started = time.perf_counter()
        result = getattr(peer, method)(*arguments)
        print(json.dumps([result, time.perf_counter() - started]), file=answers)
    os._exit(0)  # Some peers leave threads that would keep the process alive.


if __name__ == "__main__":
    main()
