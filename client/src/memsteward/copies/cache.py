"""A cache whose entries name their source memories, on any store of keys and values.

Each source has an index: a random secret, followed by the names of its entries. An entry is
encrypted with the secrets of all its sources. So once an index is gone, whether it was deleted or
evicted, nobody can read its entries, not even one that is written a moment later.
"""

import json
import secrets
from abc import abstractmethod
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from memsteward.client import Client
from memsteward.copies.base import Copies, Listed
from memsteward.copies.originals import MEMORY_ID, Original, look_up, version_of
from memsteward.models import Memory

_LONGEST_TTL = 28 * 24 * 3600  # Memcached takes more than 30 days for a date.
_MOST_ENTRIES = 1000  # Of one source, since every read fetches its index.


class Cache(Copies):
    def __init__(
        self, *, keys: str | Sequence[str] = "{id}", prefix: str, ttl_seconds: int
    ) -> None:
        super().__init__()
        self._templates = [keys] if isinstance(keys, str) else list(keys)
        if not all("{id}" in template for template in self._templates):
            raise ValueError("keys: each must contain {id}")
        if not 1 <= ttl_seconds <= _LONGEST_TTL:
            raise ValueError(f"ttl_seconds: must be from 1 to {_LONGEST_TTL}")
        self._prefix, self._ttl = prefix, int(ttl_seconds)

    def put(
        self,
        client: Client,
        key: str,
        value: Any,
        *,
        sources: Iterable[Memory | str],
        read_at: datetime | None = None,
    ) -> bool:
        """Keep a JSON value. False if it was not kept, as when a source has gone or changed.

        A source that is only an id does not show which words were read, so if they have ever
        changed it needs `read_at`, a time from before it was read.
        """
        given, text = list(sources), json.dumps(value, allow_nan=False)
        ids = [source.id if isinstance(source, Memory) else source for source in given]
        if not ids or not all(isinstance(id_, str) and MEMORY_ID.fullmatch(id_) for id_ in ids):
            raise ValueError("sources: must be a list of one or more memories, or of their ids")
        if read_at and read_at.tzinfo is None:
            raise ValueError("read_at: must have a time zone")
        name, named = _name_of(key), sorted(set(ids))
        self.discard(key)
        # Before the check, so that an erasure which the check misses finds these indexes.
        indexes = [self._enrolled(memory_id, name) for memory_id in named]
        originals = {memory_id: look_up(client, memory_id) for memory_id in named}
        ttl = min(map(self._seconds_left, originals.values()))
        is_current = all(
            _is_current(source, originals[id_], read_at)
            for source, id_ in zip(given, ids, strict=True)
        )
        if ttl < 1 or not is_current or not (cipher := _cipher(name, indexes)):
            return False
        sealed = cipher.encrypt(text.encode()).decode()
        self._write(self._entry(name), " ".join([*named, sealed]), ttl)
        return self._opened(name) is not None

    def get(self, key: str, default: Any = None) -> Any:
        """It does not call memsteward, so it checks no permission."""
        text = self._opened(_name_of(key))
        return default if text is None else json.loads(text)

    def discard(self, key: str) -> None:
        self._remove([self._entry(_name_of(key))])

    def delete(self, memory_ids: Sequence[str], keep: Collection[str] = ()) -> None:
        """Keys and entries have no versions, so none is kept."""
        self._drop_entries(memory_ids)
        self._remove([key for memory_id in memory_ids for key in self._own_keys(memory_id)])

    def listed(self) -> Iterator[Listed]:
        for key in self._keys():
            for memory_id in MEMORY_ID.findall(key):
                if key in (self._index(memory_id), *self._own_keys(memory_id)):
                    yield memory_id, None

    def _opened(self, name: str) -> bytes | None:
        if (entry := self._read([self._entry(name)])[0]) is None:
            return None
        *named, sealed = entry.split(" ")
        if cipher := _cipher(name, self._read([self._index(memory_id) for memory_id in named])):
            try:
                return cipher.decrypt(sealed)
            except InvalidToken:
                pass  # An index has been made anew, with another secret.
        self._remove([self._entry(name)])
        return None

    def _enrolled(self, memory_id: str, name: str) -> str | None:
        key = self._index(memory_id)
        names = (self._read([key])[0] or "").split()[1:]
        if name not in names and len(names) >= _MOST_ENTRIES:
            self._drop_entries([memory_id])
        addition = "" if name in names else f" {name}"
        return self._extend(key, secrets.token_urlsafe(), addition, self._ttl + 1)

    def _drop_entries(self, memory_ids: Sequence[str]) -> None:
        keys = [self._index(memory_id) for memory_id in memory_ids]
        names = {name for index in self._read(keys) for name in (index or "").split()[1:]}
        self._remove([*map(self._entry, names), *keys])

    def _seconds_left(self, original: Original) -> int:
        if not (original.memory and original.memory.expires_at):
            return self._ttl
        return min(self._ttl, int((original.memory.expires_at - datetime.now(UTC)).total_seconds()))

    def _own_keys(self, memory_id: str) -> list[str]:
        return [template.replace("{id}", memory_id) for template in self._templates]

    def _index(self, memory_id: str) -> str:
        return f"{self._prefix}source:{memory_id}"

    def _entry(self, name: str) -> str:
        return f"{self._prefix}entry:{name}"

    @abstractmethod
    def _read(self, keys: Sequence[str]) -> list[str | None]: ...

    @abstractmethod
    def _write(self, key: str, text: str, ttl: int) -> None: ...

    @abstractmethod
    def _extend(self, key: str, start: str, addition: str, ttl: int) -> str | None:
        """Append to a value, which begins as `start` if it is missing, and give the whole."""

    @abstractmethod
    def _remove(self, keys: Sequence[str]) -> None: ...

    @abstractmethod
    def _keys(self) -> Iterator[str]:
        """At least those that contain a memory's id."""


def _name_of(key: str) -> str:
    """A key may be a question or a person's name, and Memcached limits its length and letters."""
    return sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]


def _cipher(name: str, indexes: Sequence[str | None]) -> Fernet | None:
    """None unless every index is there and lists the entry."""
    parts = [name]
    for index in indexes:
        if index is None or f" {name}" not in index:
            return None
        parts.append(index.partition(" ")[0])
    return Fernet(urlsafe_b64encode(sha256(" ".join(parts).encode()).digest()))


def _is_current(source: Memory | str, original: Original, read_at: datetime | None) -> bool:
    if isinstance(source, Memory):
        return version_of(source) in original.versions
    if original.memory and read_at and original.memory.updated_at < read_at:
        return True
    return original.never_changed
