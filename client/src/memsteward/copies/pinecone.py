from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pinecone import Index, NotFoundError

from memsteward.copies.base import Copies, Listed

_IDS_IN_A_URL = 4000  # Characters.


class PineconeCopies(Copies):
    """The vectors that have a memory's id as theirs, or in the metadata `field`."""

    def __init__(
        self, index: Index, *, namespace: str | None = None, field: str = "memory_id"
    ) -> None:
        """Without `namespace`, it covers them all."""
        super().__init__(field)
        self._index, self._namespace = index, namespace

    def delete(self, memory_ids: Sequence[str], keep: Collection[str] = ()) -> None:
        chosen: dict[str, Any] = {self.field: {"$in": list(memory_ids)}}
        if keep:
            tests = ({"$exists": False}, {"$nin": list(keep)})
            chosen = {"$and": [chosen, {"$or": [{self.version_field: test} for test in tests]}]}
        for namespace in self._namespaces():
            found = self._fetched(memory_ids, namespace) if keep else ()
            current = {id_ for id_, metadata in found if self._version_in(metadata) in keep}
            # An empty namespace does not exist. A missing index has raised already.
            with suppress(NotFoundError):
                if stale := [id_ for id_ in memory_ids if id_ not in current]:
                    self._index.delete(ids=stale, namespace=namespace)
                self._index.delete(filter=chosen, namespace=namespace)

    def listed(self) -> Iterator[Listed]:
        for namespace in self._namespaces():
            for page in self._index.list(namespace=namespace):
                ids = [item.id for item in page if item.id]
                for id_, metadata in self._fetched(ids, namespace):
                    yield id_, self._version_in(metadata)
                    yield from self._named_in(metadata)

    def _namespaces(self) -> list[str]:
        counted = self._index.describe_index_stats().namespaces
        return list(counted) if self._namespace is None else [self._namespace]

    def _fetched(
        self, ids: Sequence[str], namespace: str
    ) -> Iterator[tuple[str, Mapping[str, Any] | None]]:
        longest = max((len(f"&ids={quote(id_, '')}") for id_ in ids), default=1)
        step = max(1, _IDS_IN_A_URL // longest)
        for start in range(0, len(ids), step):
            reply = self._index.fetch(ids=ids[start : start + step], namespace=namespace)
            yield from ((id_, vector.metadata) for id_, vector in reply.vectors.items())
