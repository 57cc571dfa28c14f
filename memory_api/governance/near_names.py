"""Find the owners whose names someone may have meant."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

_MOST = 5
_LEAST_LIKENESS = 0.65


def containing(wanted: str, names: Iterable[str]) -> list[str]:
    """Those that have each of its words as a part, best first. A word's start is a better part."""
    parts = _folded(wanted).split()
    found = [name for name in names if parts and all(map(_folded(name).__contains__, parts))]
    starts = [re.compile(rf"(?<![^\W_]){re.escape(part)}") for part in parts]

    def rank(name: str) -> tuple[bool, int, int, str]:
        inner = sum(not start.search(_folded(name)) for start in starts)
        return name != wanted, inner, len(name), name

    return sorted(found, key=rank)


def near_names(wanted: str, names: Iterable[str]) -> list[str]:
    """Nearest first: those that differ in spacing, case or their prefix, or by a typo."""
    whole, tail = _forms(wanted)
    scored = []
    for name in names:
        its_whole, its_tail = _forms(name)
        # Whole names share a prefix such as "user:", which says nothing of their likeness.
        likeness = 2.0 if whole == its_whole else _likeness(tail, its_tail)
        if its_tail and ":" not in wanted and whole.endswith(its_tail):
            likeness = max(likeness, _likeness(whole, its_whole))
        if likeness >= _LEAST_LIKENESS:
            scored.append((-likeness, name))
    return [name for _, name in sorted(scored)[:_MOST]]


def _folded(name: str) -> str:
    if name.isascii():
        return name.lower()
    decomposed = unicodedata.normalize("NFKD", name).casefold()
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def _forms(name: str) -> tuple[str, str]:
    """Its letters and digits, with and without its prefix."""
    plain = re.sub(r"[^\w:]|_", "", unicodedata.normalize("NFKD", name).casefold())
    return plain.replace(":", ""), plain.rstrip(":").rpartition(":")[2]


def _likeness(first: str, second: str) -> float:
    matcher = SequenceMatcher(None, first, second, autojunk=False)
    return matcher.ratio() if matcher.quick_ratio() >= _LEAST_LIKENESS else 0.0
