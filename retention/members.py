"""Rename the members of JSON objects whose names hold erased words.

The whole name gives way to the marker and a tag. Under one key a name always gets the same tag, so
snapshots and patches still agree. The key is random and dies with the guard against late writes.

Names are numbered apart from string values. The erasure ledger keeps the numbers, so their order
must never change.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from retention.fingerprints import keyed
from retention.json_text import with_keys
from retention.quotes import MARKER, Span
from retention.shapes import NAMED_SCHEMAS, Path, Shape
from retention.structure import in_schema, is_pointer, is_reserved, names_are_data

_TAG_LENGTH = 12
_INDEX = re.compile(r"0|[1-9][0-9]{0,17}")

Visit = Callable[[Path, str], str]


class Name(NamedTuple):
    path: Path  # Of the object, or of the string if that is a pointer or JSON text.
    text: str


class Rename(NamedTuple):
    number: int
    length: int  # Of the old name.
    new: str


class Found(NamedTuple):
    renames: list[Rename]
    words: set[str]


def names_in(document: Any) -> list[Name]:
    """In an order that depends neither on the shape nor on the order of keys."""
    names = []

    def note(path: Path, text: str) -> str:
        names.append(Name(path, text))
        return text

    _walk(document, (), note)
    return names


def find(
    document: Any,
    shape: Shape,
    quotes_in: Callable[[list[str]], Iterable[Span]],
    key: bytes,
    is_spared: Callable[[Name], bool] = lambda _: False,
) -> Found:
    names = names_in(document)
    texts = [text for text in {name.text for name in names} if not is_reserved(text)]
    quoted: dict[str, set[str]] = {}
    for number, start, end in quotes_in(texts):
        quoted.setdefault(texts[number], set()).add(texts[number][start:end])
    found = Found([], set())
    for number, name in enumerate(names):
        if (
            name.text in quoted
            and names_are_data(document, shape, name.path)
            and not is_spared(name)
        ):
            tag = keyed(key, f"name {name.text!a}")[:_TAG_LENGTH]
            found.renames.append(Rename(number, len(name.text), f"{MARKER} {tag}"))
            found.words.update(quoted[name.text])
    return found


def rename(original: Any, redacted: Any, renames: Collection[Rename]) -> Any:
    """`redacted` is the document in which the names were found, with its values redacted."""
    if not renames:
        return redacted
    names = names_in(original)
    taken, new_names = set(names), {}
    for number, length, new in renames:
        if not 0 <= number < len(names) or len(names[number].text) != length:
            raise ValueError(f"name {number} does not fit this document")
        if (name := names[number]) not in new_names:
            # A late writer may send a member under both its old name and its new one.
            while Name(name.path, new) in taken and not is_pointer(name.path):
                new += "+"
            taken.add(Name(name.path, new))
            new_names[name] = new
    return _walk(redacted, (), lambda path, text: new_names.get(Name(path, text), text))


def places(value: Any, steps: Sequence[str], path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Where an old pointer leads. A name that is gone may be any of those that were erased."""
    if not steps:
        yield path, value
    elif isinstance(value, dict):
        erased = (name for name in value if name.startswith(MARKER))
        for name in [steps[0]] if steps[0] in value else erased:
            yield from places(value[name], steps[1:], (*path, name))
    elif isinstance(value, list) and _INDEX.fullmatch(steps[0]) and int(steps[0]) < len(value):
        yield from places(value[int(steps[0])], steps[1:], (*path, steps[0]))


def _walk(value: Any, path: Path, visit: Visit) -> Any:
    """A copy with the names that `visit` returns."""
    match value:
        case str() if is_pointer(path):
            first, *tokens = value.split("/")
            return "/".join([first, *(_token(token, path, visit) for token in tokens)])
        case str() if kind := in_schema(path):
            return visit(path, value) if kind == "name" else _reference(value, path, visit)
        case str():
            return with_keys(value, lambda name: visit(path, name))
        case list():
            return [_walk(item, (*path, index), visit) for index, item in enumerate(value)]
        case {"$fixed": {"pairs": _}, "data": list(pairs)}:
            value = {**value, "data": [_pair(pair, path, visit) for pair in pairs]}
    if not isinstance(value, dict):
        return value
    members = {k: (visit(path, k), _walk(value[k], (*path, k), visit)) for k in sorted(value)}
    return dict(members[name] for name in value)


def _token(token: str, path: Path, visit: Visit) -> str:
    name = token.replace("~1", "/").replace("~0", "~")
    return token if (new := visit(path, name)) == name else new


def _reference(reference: str, path: Path, visit: Visit) -> str:
    """Only what follows `properties`, `$defs` and their like is a name."""
    tokens, is_name = reference.split("/"), False
    for number, token in enumerate(tokens):
        if is_name and (new := _token(name := unquote(token), path, visit)) != name:
            tokens[number] = new
        is_name = not is_name and token in NAMED_SCHEMAS
    return "/".join(tokens)


def _pair(pair: Any, path: Path, visit: Visit) -> Any:
    """The adapters keep a dictionary as pairs if it has keys that JSON lacks."""

    def renamed(key: Any) -> Any:
        match key:
            case {"$fixed": str(name)}:
                return {**key, "$fixed": visit(path, name)}
            case list():
                return list(map(renamed, key))
        return key

    return [renamed(pair[0]), *pair[1:]] if isinstance(pair, list) and pair else pair
