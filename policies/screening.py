"""Run the detectors over every string of a memory's fields, and redact what they find."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any

from policies.detectors import PLACEHOLDER, SECRETS, Finding, detect, redact
from policies.detectors.names import BY_CATEGORY

# These name owners and places, where an address is a name and says nothing about anyone.
_NAMING_FIELDS = frozenset({"subjects", "speaker", "ref", "origin", "episode", "readers"})
_IN_NAMES = ("contact", "sensitive")


def screen(fields: Mapping[str, Any]) -> dict[str, list[Finding]]:
    """The findings of each field that has any."""
    found = {}
    for field, value in fields.items():
        if not value:
            continue
        texts = _texts(value, "", _slot_hint(fields, field))
        findings = [finding for text, name in texts for finding in detect(text, name)]
        if field in _NAMING_FIELDS:
            findings = [finding for finding in findings if finding.category not in _IN_NAMES]
        if findings:
            found[field] = findings
    return found


def redact_field(fields: Mapping[str, Any], field: str, targets: Collection[str]) -> Any:
    """A copy of a field's value, without the findings of these categories and detectors."""
    if field in _NAMING_FIELDS:
        targets = set(targets) - {"contact", *BY_CATEGORY["contact"]}
    return _redacted(fields[field], targets, "", _slot_hint(fields, field))


def has_substance(value: Any) -> bool:
    """Whether a value holds more than placeholders and punctuation."""
    if isinstance(value, str):
        return any(map(str.isalnum, value.replace(PLACEHOLDER, "")))
    if isinstance(value, dict):
        return any(map(has_substance, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return any(map(has_substance, value))
    return value is not None


def _slot_hint(fields: Mapping[str, Any], field: str) -> str:
    """The memory's key, as a hint to the detectors, if the field holds a single word."""
    if not fields.get("key") or field not in ("content", "value"):
        return ""
    return fields["key"] if len(_as_text(fields[field]).split(maxsplit=1)) == 1 else ""


def _member_hint(members: dict[str, Any], key: str, outer_name: str) -> str:
    """The name for a `value` member, from beside it or from the object that holds it.

    As in `{"name": "DB_PASSWORD", "value": ...}` and `{"password": {"value": ...}}`.
    """
    if key not in ("value", "Value"):
        return ""
    beside = (members.get(label) for label in ("name", "key", "Name", "Key"))
    return next((name for name in beside if isinstance(name, str)), outer_name)


def _name_for(text: str, name: str, hint: str) -> str:
    """Use the hint only if it reveals a secret, so it never excuses one as an order number."""
    is_telling = hint and any(finding.category in SECRETS for finding in detect(text, hint))
    return hint if is_telling else name


def _texts(value: Any, name: str, hint: str) -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the name of its member."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield key, ""
            yield from _texts(member, key, _member_hint(value, key, hint or name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, name, hint)
    elif text := _as_text(value):
        yield text, _name_for(text, name, hint)


def _as_text(scalar: Any) -> str:
    """A string or a whole number as text, since a card number or a PIN may be sent as either."""
    if isinstance(scalar, str):
        return scalar
    return str(scalar) if type(scalar) is int and scalar >= 100 else ""


def _redacted(value: Any, targets: Collection[str], name: str, hint: str) -> Any:
    if isinstance(value, dict):
        keys = _redacted_keys(value, targets)
        return {
            keys[key]: _redacted(member, targets, key, _member_hint(value, key, hint or name))
            for key, member in value.items()
        }
    if isinstance(value, list | tuple):
        return [_redacted(item, targets, name, hint) for item in value]
    text = _as_text(value)
    redacted = redact(text, targets, _name_for(text, name, hint)) if text else text
    return value if redacted == text else redacted


def _redacted_keys(keys: Collection[str], targets: Collection[str]) -> dict[str, str]:
    """Number the keys that redaction makes equal, so that no member replaces another."""
    renamed, taken, numbers = {}, set(keys), count(2)
    for key in keys:
        new_key = redacted = redact(key, targets)
        while new_key != key and new_key in taken:
            new_key = f"{redacted} ({next(numbers)})"
        taken.add(new_key)
        renamed[key] = new_key
    return renamed
