from collections.abc import Iterator, Sequence
from typing import Any

from redis import Redis

from memsteward.copies.cache import Cache


class RedisCopies(Cache):
    """A cache in Redis. `keys` are the application's own keys for a memory, such as `m:{id}`."""

    def __init__(
        self,
        redis: Redis,
        *,
        keys: str | Sequence[str] = "{id}",
        prefix: str = "memsteward:",
        ttl_seconds: int = 3600,
    ) -> None:
        # An asynchronous client would take every command, and carry out none.
        if not isinstance(redis, Redis):
            raise TypeError("redis: must be a redis.Redis")
        super().__init__(keys=keys, prefix=prefix, ttl_seconds=ttl_seconds)
        self._redis: Any = redis

    def position(self, follower: str, noted: str | None) -> str | None:
        """A snapshot or a replica that brings deleted keys back brings back its position too."""
        return self._read([self._position(follower)])[0]

    def note_position(self, follower: str, position: str) -> None:
        self._redis.set(self._position(follower), position)

    def _position(self, follower: str) -> str:
        return f"{self._prefix}position:{follower}"

    def _read(self, keys: Sequence[str]) -> list[str | None]:
        return [None if value is None else _text(value) for value in self._redis.mget(keys)]

    def _write(self, key: str, text: str, ttl: int) -> None:
        self._redis.set(key, text, ex=ttl)

    def _extend(self, key: str, start: str, addition: str, ttl: int) -> str | None:
        with self._redis.pipeline(transaction=True) as steps:
            steps.set(key, start, nx=True).append(key, addition).expire(key, ttl).get(key)
            return _text(steps.execute()[-1])

    def _remove(self, keys: Sequence[str]) -> None:
        if keys:
            self._redis.delete(*keys)

    def _keys(self) -> Iterator[str]:
        return map(_text, self._redis.scan_iter(match="*mem_*", count=1000))


def _text(value: bytes | str) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")
