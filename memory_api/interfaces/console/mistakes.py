"""Say in plain words what is wrong with a form, and how to mend it."""

import re
from collections.abc import Container

from memory_api.core.errors import Invalid, Problem

WHOLE_FORM = ""  # Stands for a field's name, in an error that belongs to none.

_BY_CODE = {
    "stale_revision": "This has changed since the page was shown. Read it again, then retry.",
    "preview_changed": "What would go has changed since you looked, so nothing was erased. "
    "Look again.",
    "slot_taken": "Another memory has the same key. Change or erase one of the two first.",
}
_BY_CAUSE = {
    r"Field required|\w+ should have at least 1 .*|.*must not be blank": "Fill this in.",
    r"String should have at most (\d+) .*": r"This is too long. Use at most \1 characters.",
    r"\w+ should have at most (\d+) .*": r"These are too many. Give at most \1.",
    r"must be at most \d+ bytes": "This is too long. Shorten it.",
    r"Input should be '.*": "Choose one of those offered.",
    r"Input should be a valid (integer|number).*": "Write a number, such as 30.",
    r"Input should be a valid UUID.*": "This is not an id. Copy the whole id.",
    r"Input should be greater than or equal to (.*)": r"Give \1 or more.",
    r"Input should be greater than (.*)": r"Give more than \1.",
    r"Input should be less than or equal to (.*)": r"Give \1 or less.",
    r"must be an RFC 3339 time.*": "Write a date, such as 2026-03-01.",
    r"must not contain U\+0000": "This has a hidden character. Type it again.",
    r"must be a next_cursor.*": "This link to a page of the list is broken. Open the list again.",
    r"((?:must|is|cannot|needs|holds|has|names) .*)": r"This \1.",
    r"[A-Z].*|unknown field": "This cannot be used as it is. Check it, and try again.",
}


class Mistake(Invalid):
    """A refusal that is worded for a person already."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.name = field


def by_field(problem: Problem, fields: Container[str]) -> dict[str, str]:
    """A message for each of `fields` that is wrong, and for the whole form if anything else is."""
    if isinstance(problem, Mistake):
        return {problem.name: problem.detail}
    found: dict[str, str] = {}
    for error in problem.extra.get("errors", ()):
        path, message = re.findall(r"[^\W\d]\w*", error["field"]), _plainly(error["cause"])
        name = next((part for part in path if part in fields), WHOLE_FORM)
        if not name and path and path[-1] not in ("body", "cursor"):
            message = f"{path[-1].replace('_', ' ').capitalize()}: {message}"
        found.setdefault(name, message)
    return found or {WHOLE_FORM: _BY_CODE.get(problem.code, problem.detail)}


def in_words(problem: Problem) -> str:
    return by_field(problem, ())[WHOLE_FORM] if "errors" in problem.extra else problem.detail


def _plainly(cause: str) -> str:
    for pattern, message in _BY_CAUSE.items():
        if match := re.fullmatch(pattern, cause.rstrip("."), re.DOTALL):
            return match.expand(message)
    return f"{cause[:1].upper()}{cause[1:].rstrip('.')}."
