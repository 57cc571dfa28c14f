"""Turn each vector by an orthogonal map before it is stored, so that the model's do not match it.

The map is drawn from the space's key and a salt of the chunk's own. One map for a whole space
would keep the distances between its vectors, and three known sentences can be told by those.
"""

import secrets
from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_api.core.crypto import primitives
from memory_api.core.crypto.tenant_keys import TenantKeys

Salts = NDArray[np.int64]

# Stored vectors depend on every detail here.
_ROUNDS = 2
_STEPS = 256  # Of the grid, in the size of a typical part of a unit vector.


class VectorMap:
    """Rounds of keyed signs, a keyed order and a Fourier transform, for rows of unit vectors.

    Vectors are first put on a grid that is far coarser than the noise of half precision. So they
    come back exactly, equal texts still tie, and no score depends on a key or a salt.
    """

    def __init__(self, key: bytes, dimensions: int) -> None:
        self._key, self._dimensions = key, dimensions
        self._scale = grid_scale(dimensions)
        drawn = primitives.key_streams(key, np.array([-1]), 8 * _ROUNDS * dimensions)
        self._orders = np.argsort(drawn.view("<u8").reshape(_ROUNDS, dimensions), kind="stable")
        self._undoings = np.argsort(self._orders)

    def on_grid(self, vectors: NDArray[np.floating]) -> NDArray[np.float32]:
        """What `from_stored` would give. In half precision first, as release 0.1.0 stored them."""
        return self._snap(vectors.astype(np.float16).astype(np.float32))

    def to_stored(self, vectors: NDArray[np.floating], salts: Salts) -> NDArray[np.float16]:
        gains, all_signs = self._drawn_for(salts)
        turned = self.on_grid(vectors) * gains
        for signs, order in zip(all_signs, self._orders, strict=True):
            turned *= signs
            turned = turned.take(order, axis=1)
            np.fft.fft(pairs := _pairs(turned), norm="ortho", out=pairs)
        return turned.astype(np.float16)

    def from_stored(self, stored: NDArray[np.floating], salts: Salts) -> NDArray[np.float32]:
        gains, all_signs = self._drawn_for(salts)
        turned = np.divide(stored, gains, dtype=np.float32, order="C")
        for signs, undoing in zip(all_signs[::-1], self._undoings[::-1], strict=True):
            np.fft.ifft(pairs := _pairs(turned), norm="ortho", out=pairs)
            turned = turned.take(undoing, axis=1)
            turned *= signs
        return self._snap(turned)

    def _drawn_for(self, salts: Salts) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """A gain, since its length on the grid would help to tell a vector, and its signs."""
        count = _ROUNDS * self._dimensions
        drawn = primitives.key_streams(self._key, salts, 2 + -(-count // 8))
        gains = 1 + drawn[:, :2].view("<u2") / np.float32(2**16)
        signs = 1 - 2 * np.unpackbits(drawn[:, 2:], axis=1, count=count).view(np.int8)
        return gains, signs.reshape(len(salts), _ROUNDS, self._dimensions).swapaxes(0, 1)

    def _snap(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        vectors *= self._scale
        np.rint(vectors, out=vectors)
        vectors /= self._scale
        return vectors


def grid_scale(dimensions: int) -> np.float32:
    """Times this, a unit vector on the grid is whole numbers that fit in 16 bits."""
    return np.float32(_STEPS * np.sqrt(dimensions))


def vector_map(keys: TenantKeys, space: UUID, dimensions: int) -> VectorMap:
    return _drawn(keys.digest("vectors", space), dimensions)


_drawn = lru_cache(maxsize=128)(VectorMap)


def new_salts(count: int) -> Salts:
    """Above 0, which a query gives for a vector that is not yet mapped."""
    return np.array([secrets.randbits(62) + 1 for _ in range(count)], np.int64)


def _pairs(vectors: NDArray[np.float32]) -> NDArray[Any]:
    """A view as complex numbers, which leaves out an odd last part."""
    return vectors[:, : vectors.shape[1] // 2 * 2].view(np.complex64)
