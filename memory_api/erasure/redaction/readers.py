"""Compare what assistants said in a run with the erased memories that the run had read."""

from collections.abc import Iterable
from typing import NamedTuple

from memory_api.core.ids import Ref
from memory_api.erasure.redaction import restatements
from memory_api.erasure.redaction.erased_words import ErasedWords
from memory_api.erasure.redaction.restatements import Meaning, Sentence, Vectors
from memory_api.ml.embedding import Embedder
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.mentions import Mention
from retention.quotes import Span


class Reading(NamedTuple):
    """What one run read of the erased sentences, and what its assistants said."""

    erased: list[str]
    kept: list[str]
    said: set[Sentence]


class Readers:
    """A transaction finds what is `missing`, and ends. After `embed`, the next one can judge."""

    def __init__(self, services: Services, words: ErasedWords) -> None:
        self._services, self._words = services, words
        self._vectors: dict[str, Vectors] = {}
        self.embedder: Embedder | None = None
        self.lacks_model = False

    def read(self, tx: Transaction, run: Run, mention: Mention | None = None) -> Reading:
        """A dry run gives the `mention` that the erasure itself would have cut out by now."""

        def cut(text: str) -> list[Span]:
            return [*quotes.find(text), *(mention.find(text) if mention else ())]

        links = queries.lineage.into(tx, [run.ref])
        erased, kept = self._words.of_memories({link.source for link in links})
        quotes = self._words.quotes(None)
        said = {
            sentence
            for rows in (queries.run_log.sealed_rows(tx, run) if erased else ())
            for row, payload in unseal_intact(tx, rows)
            for sentence in restatements.assistant_sentences(payload, row.shape, cut)
        }
        return Reading(restatements.statements(erased), restatements.statements(kept), said)

    def missing(self, readings: dict[Ref, Reading]) -> set[str]:
        """Forgets the vectors that these runs do not need, so that they do not pile up."""
        wanted = {
            text
            for erased, kept, said in readings.values()
            if erased and not self.lacks_model
            for text in (*erased, *kept, *(sentence.unquoted for sentence in said))
        }
        self._vectors = {text: self._vectors[text] for text in wanted & self._vectors.keys()}
        return wanted - self._vectors.keys()

    def embed(self, texts: set[str]) -> None:
        self.embedder = restatements.embedder_of(self._services)
        self.lacks_model = self.embedder is None
        if self.embedder:
            self._vectors |= restatements.embedded(self.embedder, texts)

    def meaning(self, reading: Reading) -> Meaning | None:
        if not (self.embedder and reading.erased):
            return None
        size = self.embedder.dimensions
        return Meaning(self._stacked(reading.erased, size), self._stacked(reading.kept, size))

    def restated(self, reading: Reading | None) -> list[str]:
        if not reading or not (meaning := self.meaning(reading)):
            return []
        return [s.text for s in reading.said if meaning.is_restated_by(self._vectors[s.unquoted])]

    def _stacked(self, texts: Iterable[str], dimensions: int) -> Vectors:
        return restatements.stacked([self._vectors[text] for text in texts], dimensions)
