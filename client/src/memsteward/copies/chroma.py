from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import chromadb

from memsteward.copies.base import Copies, Listed

_PAGE = 250


class ChromaCopies(Copies):
    """The records of a collection that have a memory's id as theirs, or in the metadata `field`."""

    def __init__(self, collection: chromadb.Collection, *, field: str = "memory_id") -> None:
        super().__init__(field)
        self._collection = collection

    def delete(self, memory_ids: Sequence[str], keep: Collection[str] = ()) -> None:
        ids = list(memory_ids)
        # `$in` does not look into a list.
        naming = [{self.field: {"$in": ids}}, *({self.field: {"$contains": id_}} for id_ in ids)]
        found = dict([*self._records(ids=ids), *self._records(where={"$or": naming})])
        stale = [id_ for id_, metadata in found.items() if self._version_in(metadata) not in keep]
        for start in range(0, len(stale), _PAGE):
            self._collection.delete(ids=stale[start : start + _PAGE])

    def listed(self) -> Iterator[Listed]:
        for id_, metadata in self._records():
            yield id_, self._version_in(metadata)
            yield from self._named_in(metadata)

    def _records(self, **chosen: Any) -> Iterator[tuple[str, Mapping[str, Any] | None]]:
        for offset in count(0, _PAGE):
            page = self._collection.get(**chosen, include=["metadatas"], limit=_PAGE, offset=offset)
            yield from zip(page["ids"], page["metadatas"], strict=True)
            if len(page["ids"]) < _PAGE:
                return
