"""Find a name or phrase as whole words, in any case: "Karl" is in "Karl's", but not in "Karla"."""

from collections.abc import Iterator
from typing import Any

from retention.json_text import Range
from retention.phrases import Phrases
from retention.quotes import Finder, Shape, Span, spans_of


class Mention:
    def __init__(self, text: str) -> None:
        self.text, self.words = text, len(text.split())
        self._occurrences = in_words(Phrases([text]).occurrences, self.words)

    def find(self, document: Any, shape: Shape = "data") -> list[Span]:
        return spans_of([self._occurrences], document, shape)

    def is_in(self, document: Any) -> bool:
        """In any string, the names of an object's members too."""
        return bool(self.find(list(strings(document))))

    def is_all_of(self, text: str) -> bool:
        return (0, len(text)) in self._occurrences(text)


def in_words(finder: Finder, most: int) -> Finder:
    """Phrases pass over spaces, and would find "Isa" in "is a"."""

    def found(text: str) -> Iterator[Range]:
        return (part for part in finder(text) if len(text[slice(*part)].split()) <= most)

    return found


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from strings([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value
