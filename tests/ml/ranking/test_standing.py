from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from benchmarks.datasets import Turn
from benchmarks.local_store import LocalStore
from memory_api.ml.ranking import standing
from memory_api.ml.ranking.candidates import EPISODE, STATEMENT

VAGUE, APT = "I always want good recommendations.", "I get seasick."
TOPICS = "book film laptop podcast tent recipe shoe plant game camera bank course"


def test_a_statement_that_is_like_every_request_gives_way_to_one_that_bears_on_this(embedder):
    requests = [f"Any good recommendations for a {topic}?" for topic in TOPICS.split()]
    at = datetime(2024, 1, 1, tzinfo=UTC)
    store = LocalStore(embedder, [Turn(text, "user", "1", at) for text in (VAGUE, APT, *requests)])
    _, chunks = store.fetch("Any good recommendations for a ferry?")
    chunks = replace(chunks, kind=np.array([STATEMENT] * 2 + [EPISODE] * len(requests)))
    assert standing.nearest(chunks, store.hash_terms).statements == [1, 0]
    # With no messages to compare, plain similarity decides.
    alone = chunks.between(0, 2)
    assert standing.nearest(alone, store.hash_terms).statements == [0, 1]
