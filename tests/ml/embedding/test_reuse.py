import threading

import numpy as np
import pytest

from memory_api.ml.embedding.reuse import ReusingEmbedder
from memory_api.ml.ranking.entries import Document, index_entries
from tests.harness.embedders import Rotated

TEXTS = [f"Note {number % 70}." for number in range(100)]


def documents(texts):
    return (Document(text, None, lambda terms: bytes(4 * len(terms))) for text in texts)


def test_working_ahead_embeds_each_text_once_and_gives_each_its_own_vector():
    model = Rotated()
    entries = index_entries(model, documents(TEXTS))
    assert sorted(model.embedded) == sorted(set(TEXTS))
    vectors = [entry.vector for (entry,) in entries]
    assert np.array_equal(vectors, [model.embed_query(text) for text in TEXTS])


def test_the_model_starts_before_the_last_text_has_been_screened():
    started = threading.Event()

    def texts():
        yield from TEXTS
        assert started.wait(60)

    assert len(index_entries(Rotated(on_batch=lambda _: started.set()), documents(texts()))) == 100


def test_a_failure_of_the_model_on_another_thread_reaches_the_caller():
    def fail(_):
        raise MemoryError

    with pytest.raises(MemoryError), ReusingEmbedder(Rotated(on_batch=fail)) as ahead:
        ahead.expect(["A note."])
        ahead.begin()
        ahead.embed_documents(["A note."])
