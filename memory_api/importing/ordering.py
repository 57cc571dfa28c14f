"""A correction can give a memory a source that is newer, and so comes later in an export."""

from collections.abc import Iterable, Iterator

from memory_api.importing.items import Entry, Item


def sources_first(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The same entries, but a memory with a source that has not come yet waits until the end."""
    seen: set[str | None] = set()
    waiting: list[Item] = []
    for entry in entries:
        if isinstance(entry, Item):
            if not seen.issuperset(entry.former_sources):
                waiting.append(entry)
                continue
            seen.add(entry.former_id)
        yield entry
    while waiting:
        to_come = {item.former_id for item in waiting}
        ready: list[Item] = []
        blocked: list[Item] = []
        for item in waiting:
            (ready if to_come.isdisjoint(item.former_sources) else blocked).append(item)
        # In a loop, one has to go first.
        yield from ready or [blocked.pop(0)]
        waiting = blocked
