"""Spot a name that was probably meant as a list or a pattern. Names are only compared whole."""

import re
from collections.abc import Iterator

from pydantic import BaseModel

_LISTS = ("owners", "owner_prefixes", "read_owners", "groups", "purposes")
_MOST_WARNINGS = 20


def is_pattern(name: str) -> bool:
    return "*" in name


def is_list(name: str) -> bool:
    return re.search(r"[,;\n\t]|:\S+ +\w+:", name) is not None


def warnings(request: BaseModel) -> list[str]:
    """For a key's or a token's request. Any string can be a name, so none is refused."""
    return list(_warnings(request))[:_MOST_WARNINGS]


def _warnings(request: BaseModel) -> Iterator[str]:
    for field in _LISTS:
        for position, name in enumerate(getattr(request, field, None) or ()):
            if doubt := _doubt(field, name):
                yield f"{field}[{position}]: {doubt}"


def _doubt(field: str, name: str) -> str | None:
    if is_list(name):
        return "looks like several names, but counts as one. Give each name by itself."
    if is_pattern(name):
        mend = {
            "owners": "To reach every name with some beginning, give a key that owner prefix.",
            "owner_prefixes": "Leave it out: a prefix already covers whatever follows.",
        }.get(field, "Give each name in full.")
        return f"has a *, which matches only itself. {mend}"
    if name != name.strip():
        return "begins or ends with a space, which counts as part of the name."
    return None
