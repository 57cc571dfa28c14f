"""Read the payloads of a Qdrant collection, from a server or a local folder."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from qdrant_client import QdrantClient

from memory_api.ops.imports.items import UnreadableFile
from memory_api.ops.imports.stores.rows import (
    PAGE,
    TIMEOUT,
    Row,
    Table,
    chosen,
    is_url,
    local_folder,
)


@contextmanager
def opened(address: str, collection: str | None) -> Iterator[Table]:
    with closing(_client(address)) as client:
        # An alias is in no listing, and a key may be for one collection only.
        if not (collection and client.collection_exists(collection)):
            names = sorted(each.name for each in client.get_collections().collections)
            collection = chosen(names, collection, "collection")

        def rows() -> Iterator[Row]:
            offset = None
            while True:
                points, offset = client.scroll(collection, limit=PAGE, offset=offset)
                yield from (Row(str(point.id), point.payload or {}) for point in points)
                if offset is None:
                    return

        yield Table(collection, client.count(collection).count, rows)


def _client(address: str) -> QdrantClient:
    if is_url(address):
        key = os.environ.get("QDRANT_API_KEY") or None
        port = urlsplit(address).port  # Or the client would add 6333 to a URL that has none.
        return QdrantClient(
            url=address, port=port, api_key=key, timeout=TIMEOUT, check_compatibility=False
        )
    try:
        return QdrantClient(path=local_folder(address, "meta.json"))
    except RuntimeError as error:
        if "already accessed" not in str(error):
            raise
        raise UnreadableFile("Another program has this Qdrant folder open; stop it.") from None
