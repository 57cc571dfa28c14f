"""What the follower needs of a store, and the safe way to write a copy to one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from memsteward.client import Client
from memsteward.copies.originals import look_up, version_of
from memsteward.models import Memory

Listed = tuple[str, str | None]


class Copies(ABC):
    """A store's copies of memories. `field` is where a copy names its memory."""

    def __init__(self, field: str = "memory_id") -> None:
        self.field, self.version_field = field, f"{field}_version"

    @abstractmethod
    def delete(self, memory_ids: Sequence[str], keep: Collection[str] = ()) -> None:
        """Delete their copies, but for those with a version in `keep`. Raise unless it is done."""

    @abstractmethod
    def listed(self) -> Iterator[Listed]:
        """Each copy's memory id, with its version if it has one. Other ids are ignored."""

    def position(self, follower: str, noted: str | None) -> str | None:
        """How far that follower has come in this store. `noted` is what its file says."""
        return noted

    def note_position(self, follower: str, position: str) -> None:  # noqa: B027
        """For a store that can go back in time, and so keeps its position with its data."""

    @contextmanager
    def storing(self, client: Client, memory: Memory) -> Iterator[dict[str, str]]:
        """Write a copy inside this block, with the fields that it gives.

        The memory is checked afterwards. So either the check sees an erasure and deletes the copy,
        or the erasure's event comes after the write.
        """
        version, keep = version_of(memory), frozenset[str]()
        name = self.field.rpartition(".")[2]
        try:
            yield {name: memory.id, f"{name}_version": version}
        finally:  # A write that raised may have been made all the same.
            try:
                keep = look_up(client, memory.id).versions
            finally:
                if version not in keep:
                    self.delete([memory.id], keep)

    def _named_in(self, fields: Mapping[str, Any] | None) -> Iterator[Listed]:
        named = _at(fields, self.field)
        for memory_id in named if isinstance(named, list) else [named]:
            if isinstance(memory_id, str):
                yield memory_id, self._version_in(fields)

    def _version_in(self, fields: Mapping[str, Any] | None) -> str | None:
        version = _at(fields, self.version_field)
        return version if isinstance(version, str) else None


def _at(fields: Any, path: str) -> Any:
    if not isinstance(fields, Mapping):
        return None
    first, _, rest = path.partition(".")
    return fields[path] if path in fields else _at(fields.get(first), rest)
