"""Read the documents of a Chroma collection, from a server or a local folder."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

import chromadb

from memory_api.ops.imports.stores.rows import PAGE, Row, Table, chosen, is_url, local_folder


@contextmanager
def opened(address: str, name: str | None) -> Iterator[Table]:
    with closing(_client(address)) as client:
        collections = {each.name: each for each in _collections(client)}
        collection = collections[chosen(sorted(collections), name, "collection")]

        def rows() -> Iterator[Row]:
            offset, parts = 0, ["documents", "metadatas"]
            while (page := collection.get(limit=PAGE, offset=offset, include=parts))["ids"]:
                records = zip(page["ids"], page["metadatas"], page["documents"], strict=True)
                yield from (Row(id_, dict(fields or {}), text) for id_, fields, text in records)
                offset += len(page["ids"])

        yield Table(collection.name, collection.count(), rows)


def _collections(client: Any) -> Iterator[Any]:
    offset = 0
    while page := client.list_collections(limit=PAGE, offset=offset):
        yield from page
        offset += len(page)


def _client(address: str) -> Any:
    # By default the client would upgrade an older folder, which its own program must still open.
    settings = chromadb.Settings(anonymized_telemetry=False, migrations="validate")
    if not is_url(address):
        return chromadb.PersistentClient(local_folder(address, "chroma.sqlite3"), settings)
    url, key = urlsplit(address), os.environ.get("CHROMA_API_KEY")
    return chromadb.HttpClient(
        host=address,
        ssl=url.scheme == "https",
        headers={"X-Chroma-Token": key, "Authorization": f"Bearer {key}"} if key else None,
        settings=settings,
        tenant=os.environ.get("CHROMA_TENANT") or chromadb.DEFAULT_TENANT,
        database=os.environ.get("CHROMA_DATABASE") or chromadb.DEFAULT_DATABASE,
    )
