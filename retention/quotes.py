"""Redact the quotes of erased memories from runs, and keep the runs resumable.

Finding and applying are separate steps. Spans hold numbers only, so the erasure ledger can keep
them and redact the same document again after a restore, when the erased text is no longer known.
"""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from retention.json_text import DEEPEST, Edit, Range, Rewritten, merge, safe_edits, unescape
from retention.phrases import Folded, Phrases
from retention.pleasantries import is_filler
from retention.sentences import MARKER, bare, headings, sentences, unlabelled, wordings
from retention.shapes import Path, Shape, StringValue, string_values

__all__ = ["MARKER", "Quotes", "Shape", "Span", "apply", "blank", "not_kept"]

Finder = Callable[[str], Iterable[Range]]

_MOST_LOOKS = 16
_MARKERS = re.compile(re.escape(MARKER))
# Those of JSON, of a JSON Pointer and of a schema's reference.
_ESCAPE = re.compile(r"\\|~[01]|%[0-9a-fA-F]{2}")


class Span(NamedTuple):
    """Characters `start` to `end` of a document's string value number `string`, all from 0."""

    string: int
    start: int
    end: int


class Quotes:
    """What one erasure looks for: its texts, their sentences, and the identifiers found in them."""

    def __init__(self, texts: Iterable[str], identifiers: Iterable[str] = ()) -> None:
        self._texts = list(texts)
        self.phrases = set(identifiers)
        # Such as "I do" or a heading, which is a quote only where it is a whole clause.
        self.fillers: set[str] = set()
        for text in self._texts:
            titles = set(headings(text))
            for form in wordings(text):
                (self.fillers if form in titles or is_filler(form) else self.phrases).add(form)
        self._sought = [Phrases(self.phrases)]
        self._finders: list[Finder] = [self._sought[0].occurrences]
        if self.fillers:
            self._sought.append(fillers := Phrases(self.fillers))
            self._finders.append(standing_alone(fillers.occurrences))

    @cached_property
    def _whole(self) -> Finder:
        return Phrases(form for text in self._texts for form in (text, bare(text))).occurrences

    def find(
        self, document: Any, shape: Shape = "data", *, forced: bool = False, within: str = ""
    ) -> list[Span]:
        """The quotes in a JSON document, or in the part at the JSON Pointer `within`.

        `forced` also finds a text that is one word or a pleasantry. It is for what a memory was
        promoted from.
        """
        finders = [*self._finders, self._whole] if forced else self._finders
        return spans_of(finders, document, shape, within)

    def may_be_in(self, document: Any) -> bool:
        """One quick look. False only if no string or name has a quote, whatever the shape."""
        text = "\0".join(_strings_and_names(document))
        if _ESCAPE.search(text):
            return True
        folded = Folded(text)
        return any(phrases.may_be_in(folded) for phrases in self._sought)

    def has_whole(self, document: Any, shape: Shape = "data") -> bool:
        """Whether the document has all of one of the texts, and not merely a sentence of it."""
        return bool(spans_of([self._whole], document, shape))


def spans_of(finders: list[Finder], document: Any, shape: Shape, within: str = "") -> list[Span]:
    return [
        Span(number, start, end)
        for number, value in redactable(document, shape, within)
        for start, end in _quoted_parts(value.text, finders)
    ]


def standing_alone(finder: Finder) -> Finder:
    """Only the occurrences that no word comes just before or after."""

    def found(text: str) -> Iterator[Range]:
        for start, end in finder(text):
            before = text[max(0, start - 2) : start].rstrip(" ")[-1:]
            after = text[end : end + 2].lstrip(" ")[:1] if text[end - 1].isalnum() else ""
            if not (before.isalnum() or after.isalnum()):
                yield start, end

    return found


def not_kept(texts: Iterable[str], kept: list[str]) -> list[str]:
    """The texts, less their sentences that one of `kept` still has."""
    if not kept:
        return list(texts)
    left = []
    for text in texts:
        parts = {text[start:end]: None for start, end in sentences(text)}
        gone = [part for part in parts if not _is_in(kept, part)]
        left += [text] if len(gone) == len(parts) else gone
    return left


def _is_in(texts: list[str], sentence: str) -> bool:
    said = unlabelled(sentence)
    wanted = Phrases([bare(said if any(wordings(said)) else sentence)])
    return bool(spans_of([wanted.occurrences], texts, "data"))


def blank(document: Any, shape: Shape = "data", *, within: str = "") -> list[Span]:
    """Spans over whole strings, for a source that its memory does not quote word for word.

    Of a tool call's arguments, which must stay JSON, each value is covered instead.
    """
    spans = []
    for number, (_, text, string_shape) in redactable(document, shape, within):
        parts = [(0, len(text))] if text else []
        if string_shape == "arguments":
            parts = [(start, end) for start, end, _ in safe_edits(text, parts, MARKER)]
        spans += [Span(number, start, end) for start, end in parts if text[start:end] != MARKER]
    return spans


def apply(document: Any, spans: Iterable[tuple[int, int, int]], marker: str = MARKER) -> Any:
    """A copy of the document in which the spans were found, with the marker over each.

    Spans may overlap and come in any order. One that does not fit raises ValueError.
    """
    parts: defaultdict[int, list[Range]] = defaultdict(list)
    for number, start, end in spans:
        parts[number].append((start, end))
    holder = [copy.deepcopy(document)]
    values = dict(enumerate(string_values(holder)))
    for number, ranges in parts.items():
        value = values.get(number)
        if value is None or not all(0 <= start < end <= len(value.text) for start, end in ranges):
            raise ValueError(f"a span does not fit string {number} of this document")
        _put(holder, value.path, _redact(value.text, ranges, marker).text)
    return holder[0]


def redactable(document: Any, shape: Shape, within: str = "") -> Iterator[tuple[int, StringValue]]:
    if within and not within.startswith("/"):
        raise ValueError("`within` must be a JSON Pointer")
    prefix = [step.replace("~1", "/").replace("~0", "~") for step in within.split("/")[1:]]
    for number, value in enumerate(string_values(document, shape)):
        if value.shape != "fixed" and [str(step) for step in value.path[: len(prefix)]] == prefix:
            yield number, value


def _strings_and_names(document: Any) -> list[str]:
    strings, values = [], [document]
    for value in values:
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, dict):
            strings += value
            values += value.values()
        elif isinstance(value, list):
            values += value
    return strings


def _quoted_parts(text: str, finders: list[Finder]) -> list[Range]:
    # A marker can complete a quote, if the memory was itself taken from a redacted run. So look
    # again until nothing is new, and a second redaction will find nothing.
    parts: list[Range] = []
    for _ in range(_MOST_LOOKS):
        redacted = _redact(text, parts)
        found = _outside_markers(redacted.text, list(_occurrences(redacted.text, finders)))
        widened = merge([*parts, *map(redacted.to_source, found)])
        if widened == parts:
            return parts
        parts = widened
    # Only a text that was built for it gets here, and each look costs its whole length.
    return [(start, end) for start, end, _ in safe_edits(text, [(0, len(text))], MARKER)]


def _occurrences(text: str, finders: list[Finder], depth: int = 0) -> Iterator[Range]:
    for finder in finders:
        yield from finder(text)
    if "\\" in text and depth < DEEPEST and (inner := unescape(text)).text != text:
        yield from map(inner.to_source, _occurrences(inner.text, finders, depth + 1))


def _outside_markers(text: str, found: list[Range]) -> list[Range]:
    """Trim the found ranges, so that no earlier marker is cut or replaced again."""
    if not found:
        return []
    markers = Rewritten(text, (Edit(*marker.span(), MARKER) for marker in _MARKERS.finditer(text)))
    edits = safe_edits(text, map(markers.to_source, found), MARKER)
    return [(start, end) for start, end, _ in edits if text[start:end] != MARKER]


def _redact(text: str, parts: list[Range], marker: str = MARKER) -> Rewritten:
    if (0, len(text)) in parts:
        return Rewritten(text, [Edit(0, len(text), marker)])
    return Rewritten(text, safe_edits(text, parts, marker))


def _put(container: Any, path: Path, text: str) -> None:
    for step in path[:-1]:
        container = container[step]
    container[path[-1]] = text
