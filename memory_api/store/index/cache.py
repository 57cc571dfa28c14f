"""The copies that a process keeps, within a budget. The least recently searched goes first."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID
from weakref import WeakValueDictionary

from memory_api.core import metrics
from memory_api.store.index.copies import Copy

Key = tuple[UUID, UUID]
"""A tenant and a space."""


class IndexCache:
    def __init__(self, budget: int) -> None:
        self.budget = budget  # In bytes, as is `size`.
        self.size = 0
        self._being_read = 0
        self._copies: OrderedDict[Key, tuple[Copy, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._loading: WeakValueDictionary[Key, threading.Lock] = WeakValueDictionary()

    def get(self, key: Key, *, is_use: bool = False) -> Copy | None:
        with self._lock:
            if key not in self._copies:
                return None
            if is_use:
                self._copies.move_to_end(key)
            return self._copies[key][0]

    def loading(self, key: Key) -> threading.Lock:
        """Held while a copy is read or patched, so that many searches wait for one reading."""
        with self._lock:
            return self._loading.setdefault(key, threading.Lock())

    @contextmanager
    def room(self) -> Iterator[Callable[[int], bool]]:
        """Gives a way to ask for bytes. All the copies that are being read share one more budget.

        Whoever is refused loses what they had, and is refused from then on.
        """
        taken, fits = 0, True

        def take(size: int) -> bool:
            nonlocal taken, fits
            with self._lock:
                fits = fits and self._being_read + size <= self.budget
                change = size if fits else -taken
                self._being_read += change
                taken += change
            return fits

        try:
            yield take
        finally:
            with self._lock:
                self._being_read -= taken

    def all(self) -> dict[Key, Copy]:
        """With those that are being read now."""
        with self._lock:
            under_way = list(self._loading.values())
        for reading in under_way:
            with reading:
                pass
        with self._lock:
            return {key: copy for key, (copy, _) in self._copies.items()}

    def put(self, key: Key, copy: Copy | None) -> None:
        """None drops what was there, and so does a copy that is larger than the whole budget."""
        with self._lock:
            self._set(key, copy)

    def weigh(self, key: Key, copy: Copy) -> None:
        """After a search, which may have added to the copy."""
        with self._lock:
            held, size = self._copies.get(key, (None, 0))
            if held is copy and size != copy.size:
                self._set(key, copy)

    def _set(self, key: Key, copy: Copy | None) -> None:
        before = self.size
        self.size -= self._copies.get(key, (None, 0))[1]
        if copy is not None and copy.size > self.budget:
            copy.forget_searches()
        if copy is not None and (size := copy.size) <= self.budget:
            self._copies[key] = copy, size
            self.size += size
        else:
            self._copies.pop(key, None)
        while self.size > self.budget:
            self.size -= self._copies.popitem(last=False)[1][1]
            metrics.count_index_eviction()
        metrics.add_index_bytes(self.size - before)
