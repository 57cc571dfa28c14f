"""Find many phrases at once, as whole words, whatever their case and spacing."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ahocorasick_rs import AhoCorasick, Implementation

# The automaton holds only the head of each phrase, so long texts do not make it large.
_HEAD = 64
_TAIL = 16
# No thread can interrupt one call into a library, so a long text is given to each in pieces.
_FOLDED_AT_ONCE = 1024
_SCANNED_AT_ONCE = 64 * 1024
_CHARACTERS_A_STEP = 200  # A scan passes about this many in the time of one comparison.

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no space between words, and Korean joins
# particles to them, so a word may end at any of their characters.
UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff"
    "\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff]"
)
_ESCAPED_CHARACTER = re.compile(r"\\+u([0-9a-fA-F]{4})")
# Variation selectors, and the dot that lower-casing leaves behind from a Turkish İ.
_IGNORED = re.compile("[\\s\ufe00-\ufe0f\u0307]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class _Folding(dict[int, str]):
    """A table that normalizes characters one at a time, so that offsets can be mapped back."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        if category == "Cf":
            folded = ""
        elif category == "Cs":
            folded = "\ufffd"
        else:
            caseless = unicodedata.normalize("NFKD", chr(code)).upper().casefold()
            folded = _IGNORED.sub("", caseless).translate(_STRAIGHT_QUOTES)
        self[code] = folded
        return folded


_FOLDING = _Folding()


def _fold(text: str) -> str:
    # The same result for ASCII, several times sooner.
    return "".join(text.lower().split()) if text.isascii() else text.translate(_FOLDING)


class Phrases:
    """A set of phrases. Search time depends on the text's length, not on their number."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {phrase.translate(_FOLDING) for phrase in phrases} - {""}
        self._tails = {(len(phrase), phrase[-_TAIL:]) for phrase in self._phrases}
        by_head: defaultdict[str, list[str]] = defaultdict(list)
        for phrase in self._phrases:
            by_head[phrase[:_HEAD]].append(phrase)
        self._groups = list(by_head.values())
        self._lengths = [sorted(set(map(len, group))) for group in self._groups]
        self._heads = AhoCorasick(
            by_head, store_patterns=False, implementation=Implementation.ContiguousNFA
        )

    def may_be_in(self, folded: "Folded") -> bool:
        """False only if no part of the text, taken alone, has an occurrence."""
        return any(self._heads_in(folded.text))

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each occurrence, in no order. Some may overlap."""
        folded = Folded(text)
        starts: defaultdict[int, list[int]] = defaultdict(list)
        for head, start in self._heads_in(folded.text):
            if folded.word_start(start) is not None:
                starts[head].append(start)
        for head, places in starts.items():
            group, lengths = self._groups[head], self._lengths[head]
            # In repetitive text a head stands at every word, and a scan for each phrase is cheaper.
            comparing = len(places) * (sum(lengths) + _CHARACTERS_A_STEP * len(lengths))
            if comparing <= len(group) * len(folded.text):
                yield from self._compared(folded, places, lengths)
            else:
                for phrase in group:
                    yield from _scanned(folded, places, phrase)

    def _heads_in(self, text: str) -> Iterator[tuple[int, int]]:
        for first in range(0, len(text), _SCANNED_AT_ONCE):
            piece = text[first : first + _SCANNED_AT_ONCE + _HEAD]
            for head, start, _ in self._heads.find_matches_as_indexes(piece, overlapping=True):
                if start < _SCANNED_AT_ONCE:
                    yield head, first + start

    def _compared(
        self, folded: "Folded", starts: list[int], lengths: list[int]
    ) -> Iterator[tuple[int, int]]:
        for length in lengths:
            resume = 0
            for start in starts:
                end = start + length
                is_there = start >= resume and self._holds(folded.text, start, end)
                if is_there and (words := folded.words(start, end)):
                    resume = _resuming(start, end)
                    yield words

    def _holds(self, folded: str, start: int, end: int) -> bool:
        return (
            end <= len(folded)
            and (end - start, folded[max(start, end - _TAIL) : end]) in self._tails
            and folded[start:end] in self._phrases
        )


class Folded:
    """A normalized text that maps its offsets back to the original."""

    def __init__(self, original: str) -> None:
        self._original = original
        firsts = range(0, len(original) or 1, _FOLDED_AT_ONCE)
        pieces = [_fold(original[n : n + _FOLDED_AT_ONCE]) for n in firsts]
        self.text = "".join(pieces)
        self._starts = list(accumulate(map(len, pieces[:-1]), initial=0))
        self._offsets: dict[int, array[int]] = {}

    def word_start(self, start: int) -> int | None:
        piece = bisect_right(self._starts, start) - 1
        return self._edge(piece, bisect_right(self._offsets_in(piece), start) - 1, start)

    def words(self, start: int, end: int) -> tuple[int, int] | None:
        """The same range in the original text, or None if it cuts a word."""
        piece = max(bisect_left(self._starts, end) - 1, 0)
        first = self.word_start(start)
        last = self._edge(piece, bisect_left(self._offsets_in(piece), end), end)
        return None if first is None or last is None else (first, last)

    def _offsets_in(self, piece: int) -> "array[int]":
        """Of each of its characters, and of its end. Only a piece with a match needs them."""
        if piece not in self._offsets:
            part = self._original[piece * _FOLDED_AT_ONCE : (piece + 1) * _FOLDED_AT_ONCE]
            widths = map(len, map(_FOLDING.__getitem__, map(ord, part)))
            self._offsets[piece] = array("q", accumulate(widths, initial=self._starts[piece]))
        return self._offsets[piece]

    def _edge(self, piece: int, place: int, offset: int) -> int | None:
        offsets, index = self._offsets[piece], piece * _FOLDED_AT_ONCE + place
        is_exact = place < len(offsets) and offsets[place] == offset
        return index if is_exact and _between_words(self._original, index) else None


def _scanned(folded: Folded, starts: list[int], phrase: str) -> Iterator[tuple[int, int]]:
    resume = 0
    while (index := bisect_left(starts, resume)) < len(starts):
        start, end = starts[index], starts[index] + len(phrase)
        if (words := folded.words(start, end)) is None:
            resume = start + 1
        elif (resume := folded.text.find(phrase, start)) == start:
            resume = _resuming(start, end)
            yield words
        elif resume < 0:
            return


def _resuming(start: int, end: int) -> int:
    """Where to search next: past a long match, or a repetitive one is compared at each word."""
    return end if end - start > _HEAD else start + 1


def _between_words(text: str, index: int) -> bool:
    if index in (0, len(text)):
        return True
    escaped = _ESCAPED_CHARACTER.match(text, index)
    following = chr(int(escaped[1], 16)) if escaped else text[index]
    return not (_is_in_word(text[index - 1]) and _is_in_word(following))


def _is_in_word(char: str) -> bool:
    is_mark = unicodedata.category(char).startswith("M") and not "\ufe00" <= char <= "\ufe0f"
    return (char.isalnum() or is_mark) and not UNSPACED.match(char)
