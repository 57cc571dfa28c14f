"""Read the metadata of a Pinecone index, in one namespace or all."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

from pinecone import Pinecone

from memory_api.ops.imports.items import UnreadableFile
from memory_api.ops.imports.stores.rows import PAGE, TIMEOUT, Row, Table, is_url

_DEFAULT = "__default__"
_IDS_IN_A_URL = 4000  # Characters.


@contextmanager
def opened(address: str, namespace: str | None) -> Iterator[Table]:
    if not os.environ.get("PINECONE_API_KEY"):
        raise UnreadableFile("Set PINECONE_API_KEY.")
    is_host = is_url(address) or "." in address  # No index has a dot in its name.
    with (
        closing(Pinecone(timeout=TIMEOUT)) as client,
        closing(client.index(host=address) if is_host else client.index(address)) as index,
    ):
        summaries = index.describe_index_stats().namespaces
        counts = {name or _DEFAULT: summary.vector_count for name, summary in summaries.items()}
        if namespace and namespace not in counts:
            # They are not listed, since they are often owners' names.
            raise UnreadableFile("The index has no such namespace.")
        names = [namespace] if namespace else sorted(counts)
        yield Table(
            # The same whether it was given by name or by host.
            index.host.partition("://")[2].partition(".svc.")[0],
            sum(counts[name] for name in names),
            lambda: (row for name in names for row in _rows(index, name)),
        )


def _rows(index: Any, namespace: str) -> Iterator[Row]:
    named = None if namespace == _DEFAULT else namespace
    for page in index.list(namespace=namespace, limit=PAGE):
        ids = [item.id for item in page]
        step = max(1, _IDS_IN_A_URL // max((len(quote(id_, "")) + 5 for id_ in ids), default=1))
        for start in range(0, len(ids), step):
            asked = ids[start : start + step]
            found = index.fetch(ids=asked, namespace=namespace).vectors
            # One may have been deleted since it was listed.
            yield from (Row(i, found[i].metadata or {}, None, named) for i in asked if i in found)
