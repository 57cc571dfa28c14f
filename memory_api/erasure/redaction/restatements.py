"""Find an assistant's sentences that say what an erased memory said, in other words."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.errors import SetupError
from memory_api.core.logs import log_failure
from memory_api.ml.embedding import Embedder
from memory_api.store.services import Services
from retention.fingerprints import keyed
from retention.quotes import MARKER, Shape, Span, apply
from retention.sentences import says_something, sentences, unlabelled
from retention.speakers import said_in

CLOSE = 0.45  # The least cosine. docs/reference/benchmarks.md has what it catches.

Vectors = NDArray[np.float32]

_MOST_VERDICTS = 200_000
# Whether a sentence is a restatement, by a keyed hash. Each checkpoint of a graph repeats the whole
# conversation, which must not be embedded every time.
_verdicts: dict[str, bool] = {}


class Unjudged(Exception):
    """The model must see some sentences, outside any transaction. Then the request starts again."""

    def __init__(self, judge: Callable[[Services], None]) -> None:
        super().__init__()
        self.judge = judge


class Sentence(NamedTuple):
    text: str
    unquoted: str  # What is compared, or a quote would take along the words around it.


class Meaning(NamedTuple):
    """The vectors of erased sentences, and of those that a correction put in their place."""

    erased: Vectors
    kept: Vectors

    def is_restated_by(self, vector: Vectors) -> bool:
        closest = (self.erased @ vector).max(initial=-1)
        return bool(closest >= CLOSE and closest > (self.kept @ vector).max(initial=-1))


def statements(texts: Iterable[str]) -> list[str]:
    """The sentences of a memory that can be restated."""
    parts = (text[start:end] for text in texts for start, end in sentences(text))
    return [_without_speaker(part) for part in dict.fromkeys(parts) if says_something(part)]


def assistant_sentences(
    document: Any, shape: Shape, quotes_in: Callable[[str], list[Span]]
) -> Iterator[Sentence]:
    for said in said_in(document, shape):
        for start, end in sentences(said.text) if said.speaker == "assistant" else ():
            text = said.text[start:end]
            unquoted = apply(text, quotes_in(text)).replace(MARKER, "")
            if says_something(unquoted):
                yield Sentence(text, unquoted)


def verdict(name: str) -> bool | None:
    return _verdicts.get(name)


def keep_verdicts(verdicts: Mapping[str, bool]) -> None:
    if len(_verdicts) > _MOST_VERDICTS:
        _verdicts.clear()
    _verdicts.update(verdicts)


def close_to(keys: TenantKeys, texts: Sequence[str], said: Collection[str]) -> set[str]:
    """The sentences that restate one of the texts. Raises `Unjudged` until all have been seen."""
    key, meant = keys.digest("restated", sorted(texts)), statements(texts)
    verdicts = {sentence: verdict(keyed(key, sentence)) for sentence in said if meant}
    unseen = [sentence for sentence, is_close in verdicts.items() if is_close is None]

    def judge(services: Services) -> None:
        close = set()
        if embedder := embedder_of(services):
            vectors, size = embedded(embedder, {*meant, *unseen}), embedder.dimensions
            meaning = Meaning(stacked([vectors[text] for text in meant], size), stacked([], size))
            close = {sentence for sentence in unseen if meaning.is_restated_by(vectors[sentence])}
        keep_verdicts({keyed(key, sentence): sentence in close for sentence in unseen})

    if unseen:
        raise Unjudged(judge)
    return {sentence for sentence, is_close in verdicts.items() if is_close}


def embedder_of(services: Services) -> Embedder | None:
    """An erasure does not wait for a model that cannot be loaded. Its receipt says so."""
    try:
        return services.embedder
    except (SetupError, OSError) as error:
        log_failure("Loading the model to find restatements", error)
        return None


def embedded(embedder: Embedder, texts: Collection[str]) -> dict[str, Vectors]:
    """Call outside any transaction. A sentence too long for the model is judged by its start."""
    heads = [embedder.split(text)[0] for text in texts]
    return dict(zip(texts, embedder.embed_documents(heads), strict=True)) if texts else {}


def stacked(vectors: Sequence[Vectors], dimensions: int) -> Vectors:
    return np.array(vectors, dtype=np.float32).reshape(len(vectors), dimensions)


def _without_speaker(sentence: str) -> str:
    return said if says_something(said := unlabelled(sentence)) else sentence
