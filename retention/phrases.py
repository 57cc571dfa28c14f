"""Finding many phrases at once, as whole words, whatever their case and spacing."""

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

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no space between words, and Korean joins
# particles to them, so a word may end at any of their characters.
_UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff"
    "\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff]"
)
_ESCAPED_CHARACTER = re.compile(r"\\+u([0-9a-fA-F]{4})")
# Variation selectors, and the dot that lower-casing leaves behind from a Turkish İ.
_IGNORED = re.compile("[\\s\ufe00-\ufe0f\u0307]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class _Folding(dict[int, str]):
    """What each character is compared as. One at a time, so that offsets can be traced back."""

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


class Phrases:
    """A set of phrases. A search takes time by the length of the text, not by their number."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {phrase.translate(_FOLDING) for phrase in phrases} - {""}
        self._tails = {(len(phrase), phrase[-_TAIL:]) for phrase in self._phrases}
        lengths: defaultdict[str, set[int]] = defaultdict(set)
        for phrase in self._phrases:
            lengths[phrase[:_HEAD]].add(len(phrase))
        self._lengths = [sorted(group) for group in lengths.values()]
        self._heads = AhoCorasick(
            lengths, store_patterns=False, implementation=Implementation.ContiguousNFA
        )

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each occurrence. Those of different phrases may overlap."""
        folded = text.translate(_FOLDING)
        heads = self._heads.find_matches_as_indexes(folded, overlapping=True)
        if not heads:
            return
        offsets = array("q", accumulate((len(_FOLDING[ord(char)]) for char in text), initial=0))
        last_end: dict[tuple[int, int], int] = {}
        for head, start, _ in heads:
            first = bisect_right(offsets, start) - 1
            if offsets[first] != start or not _between_words(text, first):
                continue
            for length in self._lengths[head]:
                end = start + length
                # A repetitive phrase would otherwise be compared again at each of its words.
                if length > _HEAD and start < last_end.get((head, length), 0):
                    continue
                if not self._holds(folded, start, end):
                    continue
                last = bisect_left(offsets, end)
                if offsets[last] == end and _between_words(text, last):
                    last_end[head, length] = end
                    yield first, last

    def _holds(self, folded: str, start: int, end: int) -> bool:
        return (
            end <= len(folded)
            and (end - start, folded[max(start, end - _TAIL) : end]) in self._tails
            and folded[start:end] in self._phrases
        )


def _between_words(text: str, index: int) -> bool:
    if index in (0, len(text)):
        return True
    escaped = _ESCAPED_CHARACTER.match(text, index)
    following = chr(int(escaped[1], 16)) if escaped else text[index]
    return not (_is_in_word(text[index - 1]) and _is_in_word(following))


def _is_in_word(char: str) -> bool:
    is_mark = unicodedata.category(char).startswith("M") and not "\ufe00" <= char <= "\ufe0f"
    return (char.isalnum() or is_mark) and not _UNSPACED.match(char)
