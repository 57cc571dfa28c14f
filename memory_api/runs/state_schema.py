"""JSON Schema for run state, safe against a hostile schema.

Nothing is fetched. Patterns run on RE2, in linear time, so lookaround and backreferences are
refused. Each check has a limit of processor time and of recursion.
"""

import inspect
import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from typing import Any

import attrs
import re2  # type: ignore[import-untyped]
from jsonschema import ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from memory_api.core.errors import Invalid
from memory_api.core.json_patch import comparable
from retention.quotes import MARKER

MAX_SECONDS = 3.0
_MAX_PATTERN_STEPS = 500_000_000
_SPARE_FRAMES = 150
_DRAFTS = (
    validators.Draft4Validator,
    validators.Draft6Validator,
    validators.Draft7Validator,
    validators.Draft201909Validator,
    validators.Draft202012Validator,
)
_deadline: ContextVar[float] = ContextVar("schema_deadline")


class _UnusableError(Exception):
    """The schema cannot be applied. The message is ours, and safe to show."""


def check_schema(schema: Any, *, max_seconds: float = MAX_SECONDS) -> None:
    """Raise `Invalid` (`invalid_schema`) unless `schema` can be used. Call it once, on arrival."""

    def first_error() -> ValidationError | None:
        draft = _draft_of(schema)
        error = _first_error(draft, draft.META_SCHEMA, schema)
        if error is None:
            _check_references_and_patterns(draft, schema)
        return error

    if error := _guarded(first_error, max_seconds):
        cause = f"is not a JSON Schema: see {_location(error.absolute_path)}"
        raise _invalid("state_schema", cause, "invalid_schema")


def check_state(state: Any, schema: Any, *, max_seconds: float = MAX_SECONDS) -> None:
    """Raise `Invalid` (`schema_violation`) unless `state` fits a schema that passed its check."""
    _refuse(_guarded(lambda: _first_error(_draft_of(schema), schema, state), max_seconds))


def check_change(before: Any, after: Any, schema: Any, *, max_seconds: float = MAX_SECONDS) -> None:
    """As `check_state`, but passing over the faults that a redaction has left in `before`.

    Only a redaction can make a stored state fail, so a caller gains nothing by writing its marker.
    """

    def first_new_error() -> ValidationError | None:
        draft = _draft_of(schema)
        if _first_error(draft, schema, after) is None:
            return None
        known = defaultdict(set)
        for error in _errors(draft, schema, before):
            known[tuple(error.absolute_schema_path)].add(comparable(error.instance))
        for error in _errors(draft, schema, after):
            failed = known.get(tuple(error.absolute_schema_path))
            if not failed or not (
                comparable(error.instance) in failed or MARKER in json.dumps(error.instance)
            ):
                return error
        return None

    _refuse(_guarded(first_new_error, max_seconds))


def _refuse(error: ValidationError | None) -> None:
    if error:
        where = _location(error.absolute_schema_path)
        cause = f"fails the keyword `{error.validator or 'false'}` at {where} of the schema"
        raise _invalid("state", cause, "schema_violation")


def _guarded(check: Callable[[], ValidationError | None], seconds: float) -> ValidationError | None:
    _deadline.set(time.thread_time() + seconds)
    try:
        return check()
    except _UnusableError as error:
        cause = str(error)
    except Unresolvable:
        cause = "has a reference to something outside the schema; nothing is ever fetched"
    except Exception:
        # A reference can point at any value, on which the library fails in any way, quoting it.
        cause = "cannot be applied: a reference or keyword has an unusable value"
    raise _invalid("state_schema", cause, "invalid_schema")


def _invalid(field: str, cause: str, code: str) -> Invalid:
    error = Invalid.field(field, cause)
    error.code = code
    return error


def _location(path: Any) -> str:
    return "#" + "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def _draft_of(schema: Any) -> Any:
    if not isinstance(schema, dict | bool):
        raise _UnusableError("must be an object or a boolean")
    draft = validators.validator_for(schema, default=_DRAFTS[-1])
    if draft not in _DRAFTS:
        raise _UnusableError("must follow draft 4 or later")
    return draft


def _first_error(draft: Any, schema: Any, instance: Any) -> ValidationError | None:
    return next(_errors(draft, schema, instance), None)


def _errors(draft: Any, schema: Any, instance: Any) -> Iterator[ValidationError]:
    # An empty registry has no way to retrieve; the library's default would go to the network.
    yield from _limited(draft)(schema, registry=Registry()).iter_errors(instance)


def _check_references_and_patterns(draft: Any, schema: Any) -> None:
    specification = specification_with(draft.ID_OF(draft.META_SCHEMA))
    root = specification.create_resource(schema)
    base = root.id() or ""
    pending = [(schema, Registry().with_resource(base, root).crawl().resolver(base))]
    seen: set[int] = set()
    keywords: set[str] = set()
    while pending:
        _check_limits()
        part, resolver = pending.pop()
        if isinstance(part, bool) or id(part) in seen:
            continue
        seen.add(id(part))
        keywords.update(part)
        for pattern in (part.get("pattern", ""), *part.get("patternProperties", ())):
            _matches(pattern, "")
        for keyword in part.keys() & {"$ref", "$dynamicRef"}:
            target = resolver.lookup(part[keyword])
            pending.append((target.contents, target.resolver))
        for child in specification.subresources_of(part):
            if isinstance(child, dict):
                resource = specification.create_resource(child)
                pending.append((child, resolver.in_subresource(resource)))
    # For this pair the library runs patterns on its own engine, which has no time limit.
    if {"patternProperties", "unevaluatedProperties"} <= keywords:
        raise _UnusableError("cannot use both patternProperties and unevaluatedProperties")


@cache
def _limited(draft: Any) -> Any:
    """The draft's validator, with our keywords and a check of the limits at every step."""
    keywords = {
        "pattern": _pattern,
        "required": _required,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
        "multipleOf": _multiple_of,
    }
    limited = validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
    plain_descend = limited.descend

    def descend(self: Any, *args: Any, **kwargs: Any) -> Any:
        _check_limits()
        return plain_descend(self, *args, **kwargs)

    def evolve(self: Any, **changes: Any) -> Any:
        # The library's own would switch to an unlimited validator at any nested `$schema`.
        _check_limits()
        return attrs.evolve(self, **changes)

    limited.descend, limited.evolve = descend, evolve
    return limited


def _check_limits() -> None:
    if time.thread_time() > _deadline.get():
        raise _UnusableError("takes too long to check")
    # Stop short of RecursionError, which becomes a panic if it strikes in a native library.
    # The stack itself is measured: for `unevaluated*` the library recurses past our hooks.
    frame, room = inspect.currentframe(), sys.getrecursionlimit() - _SPARE_FRAMES
    while frame:
        frame, room = frame.f_back, room - 1
    if room < 0:
        raise _UnusableError("has references that loop or nest too deeply")


def _matches(pattern: str, text: str) -> bool:
    _check_limits()
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 2**20
    # JSON Schema writes a code point as \u00e9, and RE2 as \x{00e9}.
    pattern = re.sub(
        r"\\u([0-9a-fA-F]{4})|\\.", lambda m: rf"\x{{{m[1]}}}" if m[1] else m[0], pattern
    )
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error:
        raise _UnusableError(
            "has a pattern that is malformed, too large, or uses lookaround or a backreference"
        ) from None
    if compiled.programsize * len(text) > _MAX_PATTERN_STEPS:
        raise _UnusableError("takes too long to check")
    return compiled.search(text.encode(errors="surrogatepass")) is not None


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Any]:
    is_erased = pattern.startswith(f"{MARKER} ")
    if isinstance(instance, str) and not (is_erased or _matches(pattern, instance)):
        yield ValidationError("does not match")


def _required(validator: Any, names: list[str], instance: Any, schema: Any) -> Iterator[Any]:
    # No program knows the name that an erasure gave a property.
    for name in names if isinstance(instance, dict) else ():
        if name not in instance and not name.startswith(f"{MARKER} "):
            yield ValidationError("lacks a property")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[Any]:
    for key in instance if isinstance(instance, dict) else ():
        for pattern, subschema in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(instance[key], subschema, schema_path=pattern)


def _additional_properties(validator: Any, extra: Any, instance: Any, schema: Any) -> Iterator[Any]:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in instance if isinstance(instance, dict) else ():
        if key in named or any(_matches(pattern, key) for pattern in patterns):
            continue
        if extra is False:
            yield ValidationError("has another property")
        else:
            yield from validator.descend(instance[key], extra)


def _unique_items(validator: Any, unique: bool, instance: Any, schema: Any) -> Iterator[Any]:
    # The library compares every pair of objects.
    items = instance if unique and isinstance(instance, list) else []
    if len(set(map(comparable, items))) < len(items):
        yield ValidationError("has equal items")


def _multiple_of(validator: Any, step: float, instance: Any, schema: Any) -> Iterator[Any]:
    # The library divides in binary, where 19.99 is no multiple of 0.01.
    if validator.is_type(instance, "number") and Fraction(repr(instance)) % Fraction(repr(step)):
        yield ValidationError("is not a multiple")
