"""What the sentences and forms of both policies share."""

import re
from collections.abc import Iterable, Mapping

from memory_api.interfaces.console.forms import Fields
from memory_api.interfaces.console.mistakes import Mistake

SOURCES = {
    "user": "a user’s own words",
    "model": "a model’s text",
    "tool": "a tool’s result",
    "document": "a document",
    "import": "an import",
}
KINDS = {
    "fact": "a fact",
    "preference": "a preference",
    "episode": "an episode (a chat message or an event)",
    "procedure": "a procedure",
    "summary": "a summary",
}

# What a warning says in the terms of the policy's text, and the same in those of its forms.
_PLAINER = {
    r"\bmax_age\b": "“delete after”",
    r"\bmax_idle\b": "“delete if unused”",
    r"\breview_after\b": "“second look”",
    r"\barchive_after\b": "“take out of search”",
    r"\bmatch\.(?=owners|tags)": "the list of ",
    r"\bis shadowed by\b": "has no effect, because of",
    r"`when`": "its condition",
    r"`": "",
}


def listed(items: Iterable[str], last: str = "or") -> str:
    *others, final = items
    return f"{', '.join(others)} {last} {final}" if others else final


def quoted(values: Iterable[str]) -> str:
    return listed(f"“{value}”" for value in values)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def plainer(message: str) -> str:
    for pattern, words in _PLAINER.items():
        message = re.sub(pattern, words, message)
    return f"{capital(message)}."


def options(words: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(value, capital(text)) for value, text in words.items()]


def ticked(form: Fields, field: str, offered: Mapping[str, str]) -> list[str]:
    values = list(dict.fromkeys(filter(None, form.getlist(field))))
    if not set(values) <= offered.keys():
        raise Mistake(field, "Choose among those offered.")
    return values


def chosen(form: Fields, field: str, offered: Mapping[str, str]) -> str:
    if (value := form.get(field, "")) not in offered:
        raise Mistake(field, "Choose one of those offered.")
    return value


def whole_number(form: Fields, field: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", number := form.get(field, "").strip()):
        raise Mistake(field, "Write a whole number from 1 up, such as 30.")
    return number
