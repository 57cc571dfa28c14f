"""A ridge classifier that says how lasting a sentence is, and of which kind.

It is fitted to the shipped examples with the embedder in use, so it knows that model's languages.
"""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory_api.core.files import written_atomically
from memory_api.ml.embedding import Embedder
from policies.statements import Kind

EXAMPLES = Path(__file__).with_name("examples.txt")
# Relative to the vectors' spread, which differs greatly between models.
_PENALTY = 2.0

_fitted: dict[str, "Classifier"] = {}
_fitting = threading.Lock()


@dataclass(frozen=True)
class Classifier:
    weights: NDArray[np.float64]  # A column for "lasts" and one for "is a preference". Bias last.

    def judge(self, vector: NDArray[np.float32]) -> tuple[float, Kind]:
        """About 1 for a lasting statement and -1 for anything else, and its likelier kind."""
        lasts, prefers = vector @ self.weights[:-1] + self.weights[-1]
        return float(lasts), "preference" if prefers > 0 else "fact"


def classifier_for(embedder: Embedder, folder: Path) -> Classifier:
    """Fitted on a model's first use, which takes seconds, and then kept in `folder`."""
    with _fitting:
        if embedder.revision not in _fitted:
            _fitted[embedder.revision] = Classifier(_kept_or_fitted(embedder, folder))
        return _fitted[embedder.revision]


def examples(path: Path = EXAMPLES) -> list[tuple[str, str]]:
    """Each sentence, with the heading that it stands under."""
    labelled, label = [], ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            labelled.append((line, label))
    return labelled


def _kept_or_fitted(embedder: Embedder, folder: Path) -> NDArray[np.float64]:
    labelled = examples()
    digest = hashlib.sha256(repr((embedder.revision, labelled, _PENALTY)).encode()).hexdigest()
    path = folder / f"classifier-{digest[:16]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    vectors = embedder.embed_documents([text for text, _ in labelled]).astype(np.float64)
    labels = np.array([label for _, label in labelled])
    lasts = labels != "passing"
    weights = np.column_stack(
        [_ridge(vectors, lasts), _ridge(vectors[lasts], labels[lasts] == "preference")]
    )
    # A read-only folder only costs the next start another fit.
    with suppress(OSError), written_atomically(path) as file:
        np.save(file, weights)
    return weights


def _ridge(vectors: NDArray[np.float64], is_in_class: NDArray[np.bool_]) -> NDArray[np.float64]:
    targets = np.where(is_in_class, 1.0, -1.0)
    centre = vectors.mean(axis=0)
    centred = vectors - centre
    gram = centred.T @ centred
    penalty = _PENALTY * np.trace(gram) / len(vectors)
    weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), centred.T @ targets)
    return np.append(weights, targets.mean() - centre @ weights)
