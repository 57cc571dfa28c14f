"""Say where a text had secrets, so that they can be cut from it again with no detector.

A gap is counted in words, and in the characters that its outer words keep. So it does not tell a
secret's length, and fits any other secret of its kind and of as many words.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from policies.detectors import PLACEHOLDER
from retention.json_text import Range

Gaps = tuple[int, ...]
"""Four numbers for each: its first word, what that keeps, its last word, and what that keeps."""

ONLY_WORD: Gaps = (0, 0, 0, 0)

_SHORTEST_PIN = 4
_WORD = re.compile(r"\S+")
_HOLE = re.compile(f'"?{re.escape(PLACEHOLDER)}"?')  # A number in JSON has become a string.


class Words:
    def __init__(self, text: str) -> None:
        self._text, words = text, list(_WORD.finditer(text))
        self._starts, self._ends = [w.start() for w in words], [w.end() for w in words]

    def gaps_in(self, redacted: str) -> Gaps:
        starts, ends, gaps = self._starts, self._ends, list[int]()
        for start, end in _holes(self._text, _HOLE.split(redacted)):
            first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
            if start >= end or first > last:
                continue
            if gaps and gaps[-2] == first:
                del gaps[-2:]  # Or the second would be counted from the first one's length.
            else:
                gaps += [first, max(0, start - starts[first])]
            gaps += [last, max(0, ends[last] - end)]
        return tuple(gaps)

    def outside(self, gaps: Gaps) -> list[str | int] | None:
        """What is left and each gap's kind, if they fit. They are of a text with as many words."""
        text, starts, ends = self._text, self._starts, self._ends
        kept, position = list[str | int](), 0
        for first, head, last, tail in each_of(gaps):
            start, end = starts[first] + head, ends[last] - tail
            if start >= min(end, ends[first]) or end <= starts[last]:
                return None
            kept += [text[position:start], _kind(text[start:end])]
            position = end
        return [*kept, text[position:]]


def each_of(gaps: Gaps) -> Iterator[Gaps]:
    return (gaps[start : start + 4] for start in range(0, len(gaps), 4))


def _kind(secret: str) -> int:
    """Or a PIN's gap would fit "yes", "42", "Room-404" and a whole Chinese sentence."""
    has = [any(map(test, secret)) for test in (str.isdigit, str.isalpha)]
    traits = [*has, len(secret) >= _SHORTEST_PIN, secret.isascii()]
    return sum(trait << bit for bit, trait in enumerate(traits))


def _holes(text: str, kept: Sequence[str]) -> Iterator[Range]:
    """If redaction rewrote more than the secrets, all from the first change to the last is one."""
    start, end = _shared(text, kept[0]), len(text) - _shared(text[::-1], kept[-1][::-1])
    for part in kept[1:-1]:
        if (found := text.find(part, start + 1, end - 1)) >= 0:
            yield start, found
            start = found + len(part)
    yield start, end


def _shared(text: str, start: str) -> int:
    differing = (n for n, (a, b) in enumerate(zip(text, start, strict=False)) if a != b)
    return next(differing, min(len(text), len(start)))
