"""Search and ingest, against LangGraph's store and against the model alone."""

from collections.abc import Iterator
from statistics import median

from platformdirs import user_cache_path

from benchmarks.compare import Memsteward, race
from benchmarks.datasets import History, Question
from benchmarks.peers.process import running
from benchmarks.server import throwaway_server
from benchmarks.speed.bench import Bench, Figure, against, milliseconds
from memory_api.ml.embedding import load_embedder


class _ModelAlone:
    name = "the model"

    def __init__(self) -> None:
        self._embedder = load_embedder()

    def load(self, history: History) -> float:
        texts = [turn.text for turn in history.turns]
        return milliseconds(self._embedder.embed_documents, texts) / 1000

    def ask(self, history: History, question: Question) -> tuple[list[int], float]:
        return [], milliseconds(self._embedder.embed_query, question.text) / 1000


def beside_langgraph(bench: Bench) -> Iterator[Figure]:
    with throwaway_server() as server, server.client() as client:
        assert server.database_url
        with running("langgraph", user_cache_path("memsteward-peers"), server.database_url) as peer:
            results = race([Memsteward(client), peer, _ModelAlone()], list(bench.histories))

    ours, theirs, model = (median(result.search_seconds) * 1000 for result in results)
    detail = f"{against(theirs, ours)}, of which the model takes {model:.1f}"
    yield Figure("LangGraph's search, against ours", theirs / ours, detail, least=2.5)

    turns = sum(len(history.turns) for history in bench.histories)
    ours, theirs, model = (sum(result.load_seconds) * 1000 / turns for result in results)
    yield Figure("Ingest, against the model alone", ours / model, against(ours, model), most=1.25)
    yield Figure(
        "LangGraph's ingest, against ours", theirs / ours, against(theirs, ours), least=2.2
    )
