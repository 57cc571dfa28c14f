"""Pack chunks compactly: what ranking reads of each, and one sign bit for each vector dimension.

Sketches are laid out a column at a time, so that NumPy reads a whole space without a loop.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import Candidates

_HEADER = struct.Struct("<II")  # Chunks, and 64-bit words of signs for each.
# Set in the second number where the last two columns are there. Release 0.1.0 packed without them.
_HAS_KINDS = 1 << 31
# With the number of elements for each chunk. Times and episodes lose bits, which a shortlist can
# do without. The signs come before these, and the terms after.
_COLUMNS: dict[str, tuple[np.dtype[Any], int]] = {
    "memory_id": (np.dtype("<i8"), 1),
    "speaker": (np.dtype(np.uint32), 2),
    "episode": (np.dtype("<i4"), 1),
    "observed_at": (np.dtype("<f4"), 1),
    "term_counts": (np.dtype("<u2"), 1),
    "words": (np.dtype("<u2"), 1),
    "kind": (np.dtype("i1"), 1),
    "part_of": (np.dtype("<i8"), 1),
}
# Signs are compared where the query is strongest: in this share of its parts, then in that.
_SHARES = (0.7, 0.3)


def pack(chunks: Candidates) -> bytes:
    """The signs lead, so Postgres soon gives up compressing."""
    words = _as_words(chunks.signs)
    columns = [getattr(chunks, name).astype(dtype) for name, (dtype, _) in _COLUMNS.items()]
    parts = [words.T, *columns, chunks.terms]
    header = _HEADER.pack(len(words), words.shape[1] | _HAS_KINDS)
    return header + b"".join(part.tobytes() for part in parts)


def unpack(packs: Sequence[bytes], vector: NDArray[np.float32]) -> Candidates:
    """Their `similarity` only rises with the true one, and trust and successors are unknown."""
    signs, *fixed, terms = zip(*map(_columns, packs), strict=True)
    columns = dict(zip(_COLUMNS, map(np.concatenate, fixed), strict=True))
    return Candidates(
        memory_id=columns["memory_id"],
        similarity=_agreement(signs, vector),
        terms=np.concatenate(terms),
        term_counts=columns["term_counts"].astype(np.int32),
        words=columns["words"].astype(np.int32),
        speaker=columns["speaker"],
        episode=columns["episode"].astype(np.int64),
        observed_at=columns["observed_at"].astype(np.float64),
        trust=np.zeros(len(columns["memory_id"]), np.int8),
        kind=columns["kind"],
        part_of=columns["part_of"],
        superseded_by=np.zeros(len(columns["memory_id"]), np.int64),
        signs=np.zeros((len(columns["memory_id"]), 0), np.uint8),
    )


def memory_ids(packed: bytes) -> NDArray[np.int64]:
    return dict(zip(["signs", *_COLUMNS, "terms"], _columns(packed), strict=True))["memory_id"]


def _columns(packed: bytes) -> list[NDArray[Any]]:
    chunks, words = _HEADER.unpack_from(packed)
    has_kinds, words = divmod(words, _HAS_KINDS)
    signs = np.frombuffer(packed, np.uint64, words * chunks, _HEADER.size).reshape(words, chunks)
    columns: list[NDArray[Any]] = [signs]
    offset = _HEADER.size + signs.nbytes
    for name, (dtype, per_chunk) in _COLUMNS.items():
        if has_kinds or name not in ("kind", "part_of"):
            columns.append(np.frombuffer(packed, dtype, per_chunk * chunks, offset))
            offset += columns[-1].nbytes
        else:
            columns.append(np.zeros(chunks, dtype))
    return [*columns, np.frombuffer(packed, np.uint32, offset=offset)]


def _agreement(
    signs: Sequence[NDArray[np.uint64]], vector: NDArray[np.float32]
) -> NDArray[np.float32]:
    strength = np.abs(vector)
    floors = np.quantile(strength, [1 - share for share in _SHARES])
    bits = np.packbits([vector > 0, *(strength >= floor for floor in floors)], axis=1)
    wanted, *masks = _as_words(bits)
    differences = np.zeros(sum(part.shape[1] for part in signs), np.uint16)
    for word, own in enumerate(wanted):
        differing = np.concatenate([part[word] for part in signs])
        differing ^= own
        for mask in masks:
            differing &= mask[word]
            differences += np.bitwise_count(differing)
    return -differences.astype(np.float32)


def _as_words(bits: NDArray[np.uint8]) -> NDArray[np.uint64]:
    padded = np.zeros((len(bits), -(-bits.shape[1] // 8) * 8), np.uint8)
    padded[:, : bits.shape[1]] = bits
    return padded.view(np.uint64)
