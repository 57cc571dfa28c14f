"""Put back what a mask stood for, where a writer has sent it back as it was shown.

`shown` is `real` under a mask, so the two have the same members and items in the same order.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from retention.quotes import MARKER

_NOTHING = (None, None)


class _Settled(str):
    """Has been found in what was shown, so no other document is asked about it."""


class Restored(_Settled):
    """Stands where the writer sent a mask."""


def has_marker(value: Any) -> bool:
    """In a string or a name that `restore` has not settled."""
    if isinstance(value, dict):
        return any(map(has_marker, (*value, *value.values())))
    if isinstance(value, list):
        return any(map(has_marker, value))
    return type(value) is str and MARKER in value


def restore(sent: Any, shown: Any, real: Any) -> Any:
    """`sent`, with the real strings and names wherever it has the shown ones in the same place."""
    if isinstance(sent, str) and has_marker(sent) and sent == shown:
        return _Settled(sent) if real == shown else Restored(real)
    if isinstance(sent, list) and isinstance(shown, list):
        earlier = _paired(sent, shown, real)
        return [restore(item, *earlier.get(index, _NOTHING)) for index, item in enumerate(sent)]
    if not (isinstance(sent, dict) and isinstance(shown, dict)):
        return sent
    if sent.get("id") not in (shown.get("id"), real.get("id")):
        return sent
    members = dict(zip(real, zip(shown.values(), real.values(), strict=True), strict=True))
    names = {seen: name for seen, name in zip(shown, real, strict=True) if name not in sent}
    restored = {}
    for seen, value in sent.items():
        name = names.get(seen, seen)
        is_known = name in members
        restored[_Settled(name) if is_known else name] = restore(
            value, *members.get(name, _NOTHING)
        )
    return restored


def plain(value: Any) -> Any:
    """Without the marks that `restore` leaves on strings."""
    return json.loads(json.dumps(value))


def unless_shown(sent: Any, restored: Any, shown: Any) -> Any:
    """`restored`, but as it was sent wherever `shown`, its masked form, would tell anything new."""
    if sent in (restored, shown):
        return restored
    return _by_parts(unless_shown, sent, restored, shown)


def joined(first: Any, second: Any, sent: Any) -> Any:
    """What either has restored of `sent`. Where both have, `first` holds."""
    if sent in (first, second):
        return second if first == sent else first
    return _by_parts(joined, first, second, sent)


def renamed(shown: Any, real: Any) -> Iterator[tuple[str, str]]:
    """Each masked name, with the real one."""
    if isinstance(real, dict):
        yield from (pair for pair in zip(shown, real, strict=True) if pair[0] != pair[1])
        shown, real = list(shown.values()), list(real.values())
    if isinstance(real, list):
        for pair in zip(shown, real, strict=True):
            yield from renamed(*pair)


def _by_parts(choose: Callable[[Any, Any, Any], Any], *documents: Any) -> Any:
    """Chooses for each item, name and member. If they have none that match, it is the first."""
    first = documents[0]
    if not isinstance(first, list | dict) or not all(
        type(each) is type(first) and len(each) == len(first) for each in documents
    ):
        return first
    chosen = map(choose, *documents)
    if isinstance(first, list):
        return list(chosen)
    return dict(zip(chosen, map(choose, *(each.values() for each in documents)), strict=True))


def _paired(sent: list[Any], shown: list[Any], real: list[Any]) -> dict[int, tuple[Any, Any]]:
    """Items move. So an item's place is that of its equal, or else of one with its id and role."""
    new = {index: item for index, item in enumerate(sent) if has_marker(item)}
    old = {n: item for n, item in enumerate(shown) if has_marker(item)}
    pairs = {}
    for key in (_text, _identity):
        groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((new, old)):
            for index, item in items.items():
                groups[key(item)][side].append(index)
        for indexes, numbers in groups.values():
            # If some are gone of several that look alike, nothing tells which.
            if len(indexes) >= len(numbers) or len({_text(real[n]) for n in numbers}) == 1:
                for index, number in zip(indexes, numbers, strict=False):
                    pairs[index] = old.pop(number), real[number]
                    del new[index]
    return pairs


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _identity(item: Any) -> str:
    if not isinstance(item, dict):
        return type(item).__name__
    inner = item.get("kwargs") or item.get("data")  # LangChain's envelopes.
    body = inner if isinstance(inner, dict) and "content" in inner else item
    return _text([body.get("id"), body.get("role")])
