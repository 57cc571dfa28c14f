"""Put back what a mask stood for, where a writer has sent it back as it was shown.

`shown` is `real` under a mask, so the two have the same members and items in the same order.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from retention.edited_masks import Masks, with_words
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


def restore(sent: Any, shown: Any, real: Any, masks: Masks | None = None) -> Any:
    """`sent`, with the real strings and names wherever it has the shown ones in the same place.

    With all the shown `masks`, any other string is taken for an edit of the one in its place.
    """
    if isinstance(sent, str) and has_marker(sent) and sent == shown:
        return _Settled(sent) if real == shown else Restored(real)
    if isinstance(sent, str) and isinstance(shown, str) and shown != real and has_marker(sent):
        is_edit = masks and not masks.may_be_another(sent, shown)
        edit = with_words(sent, shown, real) if is_edit else sent
        return sent if edit == sent else Restored(edit)
    again = partial(restore, masks=masks)
    if isinstance(sent, list) and isinstance(shown, list):
        earlier = _paired(sent, shown, real)
        return [again(item, *earlier.get(n, _NOTHING)) for n, item in enumerate(sent)]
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
        restored[_Settled(name) if is_known else name] = again(value, *members.get(name, _NOTHING))
    return restored


def restore_all(sent: Any, shown: Any, real: Any) -> Any:
    """As `restore`, and also where a string has been moved or edited."""
    restored = restore_moved(restore(sent, shown, real), shown, real)
    if not has_marker(restored):
        return restored
    return joined(restored, restore(sent, shown, real, masks_in(shown)), sent)


def restore_moved(restored: Any, shown: Any, real: Any) -> Any:
    """Settle the strings and names that were shown in another place, if it is plain in which.

    Each is put back once, so that a short mask cannot be made to stand for a huge document.
    """
    if not has_marker(restored):
        return restored
    staying = {text for text in _strings(restored) if isinstance(text, _Settled)}
    gone, copied = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for seen, text in _masked_pairs(shown, real):
        # A mask alone says too little to be taken for a copy.
        if text not in staying or seen != MARKER:
            (copied if text in staying else gone)[seen].append(text)
    sources = {seen: texts for seen, texts in (copied | gone).items() if len(set(texts)) == 1}

    def put_back(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(put_back, value))
        if isinstance(value, dict):
            names = [name if (old := put_back(name)) in value else old for name in value]
            values = list(map(put_back, value.values()))
            return dict(zip(names if len({*names}) == len(value) else value, values, strict=True))
        if has_marker(value) and (texts := sources.get(value)) and texts[0] != value:
            return Restored(texts.pop())
        return value

    return put_back(restored)


def masks_in(shown: Any) -> Masks:
    return Masks(text for text in _strings(shown) if MARKER in text)


def _strings(value: Any) -> Iterator[str]:
    """With the names."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _strings(item)


def _masked_pairs(shown: Any, real: Any) -> Iterator[tuple[str, str]]:
    pairs = zip(_strings(shown), _strings(real), strict=True)
    return (pair for pair in pairs if MARKER in pair[0])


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
