import socket
from collections.abc import Iterator, Sequence
from ssl import SSLContext
from urllib.parse import unquote

from pymemcache import MemcacheServerError, PooledClient

from memsteward.copies.cache import Cache

_DELETED_AT_ONCE = 1000  # Their replies are read only after the last is sent.


class MemcachedCopies(Cache):
    """A cache on one Memcached server. `keys` are the application's own, such as `m:{id}`.

    It makes its own client, since by default pymemcache does not wait to learn of a failure.
    """

    def __init__(
        self,
        host: str,
        port: int = 11211,
        *,
        keys: str | Sequence[str] = "{id}",
        prefix: str = "memsteward:",
        ttl_seconds: int = 3600,
        timeout: float = 10.0,
        tls_context: SSLContext | None = None,
    ) -> None:
        super().__init__(keys=keys, prefix=prefix, ttl_seconds=ttl_seconds)
        self._address, self._timeout, self._tls = (host, port), timeout, tls_context
        self._memcached = PooledClient(
            self._address,
            connect_timeout=timeout,
            timeout=timeout,
            no_delay=True,
            default_noreply=False,
            allow_unicode_keys=True,
            tls_context=tls_context,
        )

    def close(self) -> None:
        self._memcached.close()

    def _read(self, keys: Sequence[str]) -> list[str | None]:
        found = self._memcached.get_many(keys)
        return [found[key].decode() if key in found else None for key in keys]

    def _write(self, key: str, text: str, ttl: int) -> None:
        self._memcached.set(key, text, expire=ttl)

    def _extend(self, key: str, start: str, addition: str, ttl: int) -> str | None:
        if not self._memcached.add(key, start + addition, expire=ttl):
            self._memcached.append(key, addition)
            self._memcached.touch(key, ttl)
        return self._read([key])[0]

    def _remove(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), _DELETED_AT_ONCE):
            self._memcached.delete_many(keys[start : start + _DELETED_AT_ONCE])

    def _keys(self) -> Iterator[str]:
        """On a socket of its own, because pymemcache has no command that reads a long listing."""
        connection = socket.create_connection(self._address, self._timeout)
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_hostname=self._address[0])
        with connection, connection.makefile("rb") as lines:
            # `all` would miss an item that moves between queues meanwhile.
            connection.sendall(b"lru_crawler metadump hash\r\n")
            while (line := lines.readline()).startswith(b"key="):
                yield unquote(line.split()[0].removeprefix(b"key="))
        if line.strip() != b"END":
            raise MemcacheServerError("It did not list its keys. Its crawler is busy, or is off.")
