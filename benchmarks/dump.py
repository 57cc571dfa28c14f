"""How often a stored sentence is found from a dump, the public model and a list of candidates.

python -m benchmarks.dump --data FOLDER [--cache FOLDER]

Every stored sentence is among the candidates, word for word, which is the best case for whoever
has the dump. They have no key, and know which rows are one owner's.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID, uuid4

import httpx
import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import LOADERS
from benchmarks.server import add_server_options, chosen_server, post
from benchmarks.vector_cache import CachedEmbedder
from memory_api.core.ids import Ref
from memory_api.core.settings import Settings
from memory_api.db import embedded
from memory_api.ml.embedding import load_embedder
from memory_api.ml.ranking.standing import marks
from memory_api.ml.ranking.terms import fold, terms, words
from retention.sentences import sentences

CANDIDATES = 10_000
OWNERS_BY_SIZE = {1: 100, 3: 10, 10: 10, 100: 2}

_BATCH = 500
_TOLERANCE = 1e-4  # Of a cosine, for vectors in half precision.
_COPY = r"^COPY public\.{}(?:_p\d+)? \((.*?)\) FROM stdin;\n(.*?)^\\\.$"
_SEAL_BYTES = 29

Vectors = NDArray[np.float32]


def candidates(data: Path) -> list[str]:
    """Sentences of LoCoMo's turns and facts, none of which differs from another in case alone."""
    texts = (
        turn.text.removeprefix(f"{turn.speaker}: ")
        for name in ("locomo", "locomo-facts")
        for history in LOADERS[name](data)
        for turn in history.turns
    )
    found = (text[start:end].strip() for text in texts for start, end in sentences(text))
    distinct = {text.lower(): text for text in found if 30 <= len(text) <= 200}
    return random.Random(0).sample(list(distinct.values()), CANDIDATES)


def store(client: httpx.Client, texts: list[str]) -> dict[int, list[dict[Ref, int]]]:
    """By their size, the owners: which candidate each of their memories is."""
    unused, owners = iter(range(len(texts))), defaultdict(list)
    for size, count in OWNERS_BY_SIZE.items():
        for _ in range(count):
            owner, chosen = f"benchmark:{uuid4().hex}", [next(unused) for _ in range(size)]
            memories = [{"owner": owner, "content": texts[number]} for number in chosen]
            results = post(client, "/v1/memories/batch", {"memories": memories})["results"]
            refs = [Ref.parse(result["memory"]["id"], "mem") for result in results]
            owners[size].append(dict(zip(refs, chosen, strict=True)))
    return owners


def rows_of(dump: str, table: str) -> dict[Ref, dict[str, str]]:
    rows = (
        dict(zip(columns.split(", "), line.split("\t"), strict=True))
        for columns, lines in re.findall(_COPY.format(table), dump, re.M | re.S)
        for line in lines.splitlines()
    )
    return {Ref(UUID(row["space"]), int(row["record_id"])): row for row in rows}


def unit_vector(chunk: dict[str, str]) -> Vectors:
    vector = np.array(chunk["vector"].strip("[]").split(","), np.float32)
    return vector / np.linalg.norm(vector)


def bytes_in(field: str) -> int:
    return len(field.removeprefix(r"\\x")) // 2


def by_sizes(dump: str, texts: list[str], truth: dict[Ref, int]) -> dict[Ref, float]:
    """The chance of a guess among the candidates with as many words, terms and sealed bytes.

    What a payload holds besides the text is taken as known.
    """
    chunks, revisions = rows_of(dump, "chunks"), rows_of(dump, "revisions")
    lengths = np.array([len(json.dumps(text, ensure_ascii=False).encode()) for text in texts])
    sealed = np.array([bytes_in(revisions[ref]["sealed"]) - _SEAL_BYTES for ref in truth])
    step = np.gcd.reduce(sealed)
    guesses = (-(-(lengths + rest) // step) * step for rest in range(sealed.min()))
    padded = max(guesses, key=lambda guess: (guess[[*truth.values()]] == sealed).sum())
    sizes = [
        (len(words(fold(text))), 4 * len([*terms(fold(text)), *marks(text)]), size)
        for text, size in zip(texts, padded, strict=True)
    ]
    alike, chances = Counter(sizes), {}
    for (ref, number), size in zip(truth.items(), sealed, strict=True):
        seen = (int(chunks[ref]["words"]), bytes_in(chunks[ref]["terms"]), size)
        chances[ref] = 1 / alike[seen] if seen == sizes[number] else 0
    return chances


def by_nearest(stored: Vectors, known: Vectors) -> NDArray[np.intp]:
    return (stored @ known.T).argmax(axis=1)


def by_distances(stored: Vectors, cosines: Vectors) -> NDArray[np.intp]:
    """Look for candidates that lie to each other as the owner's vectors do.

    `cosines` are those between the candidates. Gives -1 where nothing fits.
    """
    own = stored @ stored.T
    best, least = np.full(len(stored), -1), np.inf
    for anchors, guess in _triangles(own, cosines) if len(stored) >= 3 else ():
        misfits = np.abs(own[anchors][:, :, None] - cosines[guess][:, None, :]).max(axis=0)
        if (worst := misfits.min(axis=1).max()) < least:
            best, least = misfits.argmin(axis=1), worst
    return best


def _triangles(own: Vectors, cosines: Vectors) -> Iterator[tuple[list[int], list[int]]]:
    """The owner's closest pair and one more vector, with each three candidates that fit them."""
    apart = np.where(np.eye(len(own), dtype=bool), -np.inf, own)
    a, b = map(int, np.unravel_index(apart.argmax(), own.shape))
    c = next(row for row in range(len(own)) if row not in (a, b))
    for i, row in enumerate(cosines):
        if len(seconds := _near(row, own[a, b])):
            thirds = _near(row, own[a, c])
            for j in seconds:
                for k in thirds[_near(cosines[j, thirds], own[b, c])]:
                    yield [a, b, c], [i, j, k]


def _near(cosines: Vectors, wanted: float) -> NDArray[np.intp]:
    return np.flatnonzero(np.abs(cosines - wanted) < _TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "recall-vectors"))
    add_server_options(parser)
    options = parser.parse_args()

    texts, settings = candidates(options.data), Settings()
    model = load_embedder(settings.embedding_backend, settings.embedding_model)
    embedder = CachedEmbedder(model, options.cache)
    batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
    known = np.concatenate([embedder.embed_documents(batch) for batch in batches])
    with chosen_server(options) as server, server.client() as client:
        if not server.database_url:
            parser.error("--url needs --database-url")
        owners = store(client, texts)
        command = [embedded.program("pg_dump"), server.database_url]
        dump = subprocess.check_output(command, text=True)

    known /= np.linalg.norm(known, axis=1, keepdims=True)
    chunks, cosines = rows_of(dump, "chunks"), known @ known.T
    everyone = {ref: n for group in owners.values() for truth in group for ref, n in truth.items()}
    chances = by_sizes(dump, texts, everyone)
    print("| Memories of an owner | Sentences | Nearest candidate | Matching distances | Sizes |")
    print("|---|---|---|---|---|")
    for size, group in owners.items():
        nearest = matched = 0
        for truth in group:
            stored = np.array([unit_vector(chunks[ref]) for ref in truth])
            nearest += (by_nearest(stored, known) == [*truth.values()]).sum()
            matched += (by_distances(stored, cosines) == [*truth.values()]).sum()
        guessed = sum(chances[ref] for truth in group for ref in truth)
        print(
            f"| {size} | {size * len(group)} | {nearest} | {matched} | {guessed:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
