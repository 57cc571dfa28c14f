"""Pick the lasting statements in users' messages, for a conversation or a promotion."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from memory_api.ml.embedding.reuse import ReusingEmbedder, Vectors
from memory_api.ml.statements.classifier import classifier_for
from memory_api.ml.statements.picker import statements_in
from memory_api.ml.statements.sentences import (
    MAX_SENTENCE_CHARACTERS,
    Said,
    Sentence,
    own_sentences,
)
from memory_api.store.services import Services
from policies.statements import Statement, plain_words, readings
from retention.sentences import sentences

__all__ = ["Chooser", "Picked", "Said", "pick"]

Chooser = Callable[[Sequence[Sentence]], tuple[list[Statement], list[Sentence]]]
"""Gives the statements that it chose, and the sentences that it leaves to the classifier."""


@dataclass(frozen=True)
class Picked:
    statements: list[Statement]  # In the order said, and each once in a message.
    vectors: Vectors  # Of the texts that were embedded on the way, for `Draft.vectors`.


def pick(
    services: Services,
    said: Iterable[Said],
    recalled: Iterable[str] = (),
    chooser: Chooser | None = None,
    superseded: Sequence[str] = (),
    embedder: ReusingEmbedder | None = None,
) -> Picked:
    """Runs the model, so call it with no transaction open. `said` is in the order said.

    `recalled` holds the texts of memories that the run was shown, whose echoes are left out.
    One of the `superseded` among them is kept, if its message is no pasted list.
    """
    said = list(said)
    embedder = embedder or ReusingEmbedder(services.embedder)
    standing = [s for s in own_sentences(said, embedder.embed_documents) if not s.is_taken_back]
    found, left = chooser(standing) if chooser else ([], standing)
    found += statements_in(
        left,
        embedder.embed_documents,
        lambda: classifier_for(services.embedder, services.settings.home),
    )
    found.sort(key=lambda statement: statement.message)
    echoes = _wordings(recalled) if found else set()
    echoed = Counter(each.message for each in found if plain_words(each.text) in echoes)
    one_line = {each.message for each in said if "\n" not in each.text.strip()}
    statements: dict[tuple[int, str], Statement] = {}
    for statement in found:
        words = plain_words(statement.text)
        # A user who goes back to an earlier home says so in the words that were recalled.
        is_afresh = statement.message in one_line and echoed[statement.message] == 1
        if words not in echoes or (is_afresh and words in _wordings(superseded)):
            statements.setdefault((statement.message, words), statement)
    return Picked(list(statements.values()), embedder.vectors)


def _wordings(texts: Iterable[str]) -> set[str]:
    return {
        plain_words(reading.text)
        for text in texts
        for start, end in sentences(text)
        if end - start <= MAX_SENTENCE_CHARACTERS
        for reading in readings(text[start:end])
    }
