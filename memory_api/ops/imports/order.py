"""Put the memories of our own export after their sources."""

from collections.abc import Iterable, Iterator

from memory_api.ops.imports.items import Entry, Item


def sources_first(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The same entries, but a memory with a source that has not come yet waits until the end.

    A correction can give a memory a source that is newer, and so comes later in an export.
    """
    seen: set[str | None] = set()
    waiting: list[Item] = []
    for entry in entries:
        if isinstance(entry, Item):
            if not seen.issuperset(entry.former_sources):
                waiting.append(entry)
                continue
            seen.add(entry.former_id)
        yield entry
    yield from _depth_first(waiting)


def _depth_first(items: list[Item]) -> Iterator[Item]:
    """Order the items so that each follows its sources. In a cycle, one has to go first."""
    places = {item.former_id: place for place, item in enumerate(items)}
    reached: set[int] = set()
    stack = [(place, False) for place in reversed(range(len(items)))]
    while stack:
        place, is_ready = stack.pop()
        if is_ready:
            yield items[place]
        elif place not in reached:
            reached.add(place)
            stack.append((place, True))
            stack += [(places[id_], False) for id_ in items[place].former_sources if id_ in places]
