"""Put back what each mask stood for, in a string that a writer has changed around its masks."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from retention.quotes import MARKER


class Masks:
    """The masked strings that a writer was shown."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = set(texts)
        pairs = (pair for text in self._texts for pair in pairwise(text.split(MARKER)))
        self._settings = {tuple(_neighbours(*pair)) for pair in pairs}

    def __bool__(self) -> bool:
        return bool(self._texts)

    def may_be_another(self, sent: str, shown: str) -> bool:
        """Any string with a mask looks like an edit of a mask that stood alone."""
        if sent in self._texts:
            return True
        pairs = pairwise(sent.split(MARKER)) if shown == MARKER else ()
        return any(
            setting in self._settings
            for words in (_neighbours(*pair) for pair in pairs)
            for setting in (tuple(words), *zip(words))
            if setting
        )


def with_words(sent: str, shown: str, real: str) -> str:
    """A mask stays as it is unless the words beside it say which one it was."""
    if sent.count(shown) == 1:
        return sent.replace(shown, real)
    old, new = shown.split(MARKER), sent.split(MARKER)
    words, places = _hidden(old, real), defaultdict(set)
    for number, pair in enumerate(pairwise(old)):
        for neighbour in _neighbours(*pair):
            places[neighbour].add(number)
    parts = new[:1]
    for number, pair in enumerate(pairwise(new)):
        likely = [places[neighbour] for neighbour in _neighbours(*pair) if neighbour in places]
        if len(old) == len(new) and any(number in each for each in likely):
            likely = [{number}]
        is_plain = likely and all(len(each) == 1 and each == likely[0] for each in likely)
        parts += [words.pop(min(likely[0]), MARKER) if is_plain else MARKER, pair[1]]
    return "".join(parts)


def _neighbours(before: str, after: str) -> list[tuple[str, str]]:
    last, first = before.split()[-1:], after.split()[:1]
    return [*(("before", word) for word in last), *(("after", word) for word in first)]


def _hidden(kept: list[str], real: str) -> dict[int, str]:
    """What lies between the kept parts, by number. Nothing, if that can be read in two ways."""
    forwards = _between(kept, real)
    backwards = _between([part[::-1] for part in reversed(kept)], real[::-1])
    return dict(enumerate(forwards)) if forwards == [w[::-1] for w in reversed(backwards)] else {}


def _between(kept: list[str], real: str) -> list[str]:
    if not (real.startswith(kept[0]) and real.endswith(kept[-1])):
        return []
    found, start, end = [], len(kept[0]), len(real) - len(kept[-1])
    for part in kept[1:-1]:
        if (stop := real.find(part, start + 1, end - 1)) < 0:
            return []
        found.append(real[start:stop])
        start = stop + len(part)
    return [*found, real[start:end]]
