"""Read mem0's filters as a test of a memory, and find the users that they name."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from memory_api.core.errors import Invalid, field_path
from memory_api.core.validation import parse_time
from memory_api.interfaces.mem0.names import SCOPE_IDS, WILDCARD
from memory_api.memory.search.filters import METADATA

Record = Mapping[str, Any]
_Test = Callable[[Any], bool]
_Path = tuple[str | int, ...]

_MOST_VALUES = 1000
_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_SUBSTRINGS = ("contains", "icontains")
_IDS = ("eq", "ne", "in", "nin")
_TIMES = ("eq", "ne", *_ORDERINGS)
_ANY = (*_IDS, *_ORDERINGS, *_SUBSTRINGS)
# For each field of a filter: the field of a record, and its operators. A bare value has the first.
_FIELDS = {
    **{name: (name, _IDS) for name in ("user_id", *SCOPE_IDS)},
    "memory_ids": ("id", _IDS),
    "created_at": ("created_at", _TIMES),
    "timestamp": ("created_at", _TIMES),
    "updated_at": ("updated_at", _TIMES),
    "keywords": ("memory", _SUBSTRINGS),
}
# The npm client passes filters on as they were written.
_CAMEL_CASE = {name[0] + name.title().replace("_", "")[1:]: name for name in _FIELDS}


@dataclass
class Filter:
    """`users` are those that it asks for by name. With `any_user`, it asks for all."""

    test: Callable[[Record], bool]
    users: list[str] = field(default_factory=list)
    any_user: bool = False


def read(filters: dict[str, Any], path: _Path = ("filters",)) -> Filter:
    if _count(filters) > _MOST_VALUES:
        raise _invalid(path, f"must hold at most {_MOST_VALUES} values")
    return _object(filters, path)


def all_of(parts: list[Filter]) -> Filter:
    users = [user for part in parts for user in part.users]
    any_user = not users and any(part.any_user for part in parts)
    return Filter(lambda record: all(part.test(record) for part in parts), users, any_user)


def _any_of(parts: list[Filter]) -> Filter:
    users = [user for part in parts for user in part.users]
    any_user = any(part.any_user for part in parts)
    return Filter(lambda record: any(part.test(record) for part in parts), users, any_user)


def _object(given: Any, path: _Path) -> Filter:
    if not isinstance(given, dict) or not given:
        raise _invalid(path, "must be an object with a condition")
    return all_of([_member(name, value, (*path, name)) for name, value in given.items()])


def _member(name: str, given: Any, path: _Path) -> Filter:
    if name in ("AND", "OR", "NOT"):
        items = given if isinstance(given, list) and given else [given]
        parts = [_object(item, (*path, n)) for n, item in enumerate(items)]
        joined = all_of(parts) if name == "AND" else _any_of(parts)
        return Filter(lambda record: not joined.test(record)) if name == "NOT" else joined
    if name == "metadata":
        if not isinstance(given, dict):
            raise _invalid(path, "must be an object")
        return all_of([_of_metadata(key, condition, path) for key, condition in given.items()])
    if (name := _CAMEL_CASE.get(name, name)) not in _FIELDS:
        cause = f"is not supported: use AND, OR, NOT, metadata, {', '.join(_FIELDS)}"
        raise _invalid(path, cause)
    return _of_field(name, given, path)


def _of_field(name: str, given: Any, path: _Path) -> Filter:
    column, allowed = _FIELDS[name]
    if not isinstance(given, dict):
        given = {"in" if isinstance(given, list) else allowed[0]: given}
    tests, named = [], list[str]()
    for how, operand in _operators(given, allowed, path).items():
        options = operand if how in ("in", "nin") else [operand]
        if allowed is _TIMES:
            operand = _time(operand, path)
        elif not all(isinstance(option, str) and option for option in options):
            raise _invalid(path, "takes strings that are not empty")
        tests.append(_test(how, operand))
        named += options if name == "user_id" and how in ("eq", "in") else []
    users = [user for user in named if user != WILDCARD]
    return Filter(lambda r: all(test(r.get(column)) for test in tests), users, users != named)


def _of_metadata(key: str, given: Any, path: _Path) -> Filter:
    """An object is a value unless it has an operator."""
    is_explicit = isinstance(given, dict) and any(how.lstrip("$") in _ANY for how in given)
    conditions = _operators(given if is_explicit else {"eq": given}, _ANY, path)
    tests = [_test(how, operand) for how, operand in conditions.items()]
    return Filter(lambda record: all(test(record["metadata"].get(key)) for test in tests))


def _operators(given: dict[str, Any], allowed: tuple[str, ...], path: _Path) -> dict[str, Any]:
    if not given or given.keys() - {*allowed}:
        raise _invalid(path, f"takes the operators {', '.join(allowed)}")
    for how, operand in given.items():
        if how in ("in", "nin") and not isinstance(operand, list):
            raise _invalid(path, f"{how} takes a list")
        if how in _SUBSTRINGS and not isinstance(operand, str):
            raise _invalid(path, f"{how} takes a string")
        if how in _ORDERINGS and type(operand) not in (str, int, float):
            raise _invalid(path, f"{how} takes a number or a string")
    return given


def _test(how: str, operand: Any) -> _Test:
    if how in _SUBSTRINGS:
        fold = str.casefold if how == "icontains" else str
        return lambda value: any(
            isinstance(text, str) and fold(operand) in fold(text)
            for text in (value if isinstance(value, list) else [value])
        )
    if how in _ORDERINGS:
        return lambda value: METADATA.in_order(_ORDERINGS[how], value, operand)
    options = operand if how in ("in", "nin") else [operand]
    return lambda value: any(_equal(value, each) for each in options) == (how in ("eq", "in"))


def _equal(value: Any, wanted: Any) -> bool:
    return value is not None if wanted == WILDCARD else METADATA.equal(value, wanted)


def _time(given: Any, path: _Path) -> str:
    """In the form of a record's times, which sort as text."""
    try:
        return parse_time(given).isoformat(timespec="microseconds")
    except ValueError as error:
        raise _invalid(path, str(error)) from None


def _count(value: Any) -> int:
    if isinstance(value, dict | list) and len(value) <= _MOST_VALUES:
        return 1 + sum(map(_count, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, dict | list) else 1


def _invalid(path: _Path, cause: str) -> Invalid:
    return Invalid.field(field_path(path), cause)
