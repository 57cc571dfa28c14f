"""What the reader of each store gives, and what the readers share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from memory_api.ops.imports.items import UnreadableFile

PAGE = 100  # Pinecone lists no more, and Chroma Cloud little more.
TIMEOUT = 60  # Seconds.


class Row(NamedTuple):
    """`text` is set if the store keeps it apart from the fields."""

    id: str | None
    fields: dict[str, Any]
    text: str | None = None
    namespace: str | None = None


@dataclass(frozen=True)
class Table:
    """A table, collection or index. `rows` reads it from the start, a page at a time."""

    name: str
    count: int
    rows: Callable[[], Iterator[Row]]


def chosen(names: Sequence[str], given: str | None, what: str) -> str:
    """The table or collection to read, which must be named if there are several."""
    if given in names or (given is None and len(names) == 1):
        return given or names[0]
    if not names:
        raise UnreadableFile(f"The store has no {what}.")
    cause = f"no such {what}" if given else f"several {what}s"
    raise UnreadableFile(f"The store has {cause}. Give --{what} with one of: {', '.join(names)}.")


def is_url(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def local_folder(address: str, marker: str) -> str:
    """A client that is given any other folder would make an empty store in it."""
    folder = Path(address).expanduser()
    folder = folder.parent if folder.name == marker else folder
    if not (folder / marker).is_file():
        raise UnreadableFile(
            f"The address is neither a folder with a {marker}, nor a URL that starts with http."
        )
    return str(folder)
