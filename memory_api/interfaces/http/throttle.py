"""Limit each key's request rate, with token buckets that a server's processes share."""

import mmap
import os
import struct
import tempfile
import time
from uuid import UUID

from memory_api.core.errors import TooFast

_BUCKET = struct.Struct("16sdd")  # The key's id, its tokens, and when they were counted.
_GROUP, _GROUPS = 4, 4096  # A key may take any bucket of its group.


def new_buckets() -> int:
    """The descriptor of a file in memory, for `Throttle`."""
    try:
        descriptor = os.memfd_create("memsteward-throttle")
    except AttributeError:  # A Python that was built for an old glibc, as conda's are.
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _GROUP * _GROUPS * _BUCKET.size)
    return descriptor


class Throttle:
    """It takes no lock, so two requests that reach two processes at one instant may count once."""

    def __init__(self, per_second: int, shared: int = -1) -> None:
        self._per_second = per_second
        self._buckets = mmap.mmap(shared, _GROUP * _GROUPS * _BUCKET.size)

    def admit(self, key_id: UUID) -> None:
        now = time.monotonic()
        place, left, then = self._bucket_of(key_id, now)
        left = min(self._per_second, left + max(now - then, 0) * self._per_second)
        bucket = _BUCKET.pack(key_id.bytes, left - 1 if left >= 1 else left, now)
        self._buckets[place : place + _BUCKET.size] = bucket
        if left < 1:
            raise TooFast

    def _bucket_of(self, key_id: UUID, now: float) -> tuple[int, float, float]:
        """Its own, or a full one in the place of that which has been idle longest."""
        first, others = key_id.int % _GROUPS * _GROUP, []
        for place in range(first * _BUCKET.size, (first + _GROUP) * _BUCKET.size, _BUCKET.size):
            holder, left, then = _BUCKET.unpack_from(self._buckets, place)
            if holder == key_id.bytes:
                return place, left, then
            others.append((then, place))
        return min(others)[1], self._per_second, now
