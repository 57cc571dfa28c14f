from collections.abc import Collection, Iterator, Sequence

from qdrant_client import QdrantClient, models

from memsteward.copies.base import Copies, Listed


class QdrantCopies(Copies):
    """The points of a collection whose payload has a memory's id in `field`."""

    def __init__(self, qdrant: QdrantClient, collection: str, *, field: str = "memory_id") -> None:
        # An asynchronous client would take every deletion, and carry out none.
        if not isinstance(qdrant, QdrantClient):
            raise TypeError("qdrant: must be a QdrantClient")
        super().__init__(field)
        self._qdrant, self._collection = qdrant, collection

    def delete(self, memory_ids: Sequence[str], keep: Collection[str] = ()) -> None:
        chosen = models.Filter(
            must=[_among(self.field, memory_ids)],
            must_not=[_among(self.version_field, keep)] if keep else None,
        )
        self._qdrant.delete(self._collection, models.FilterSelector(filter=chosen), wait=True)

    def listed(self) -> Iterator[Listed]:
        offset, fields = None, [self.field, self.version_field]
        while True:
            points, offset = self._qdrant.scroll(
                self._collection, limit=500, offset=offset, with_payload=fields
            )
            for point in points:
                yield from self._named_in(point.payload)
            if offset is None:
                return


def _among(field: str, values: Collection[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))
