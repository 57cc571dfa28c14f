"""Tell when two texts differ only in spacing, a last full stop, or the case of ordinary words."""

import re
import unicodedata

_ORDINARY = re.compile(r"[(\"'“‘¿¡]*([^\W\d_]+(?:['’-][^\W\d_]+)*)[)\"'”’.,;:!?]*")
# After one of these any word may be a code, and before it one in capitals.
_NAMES_A_CODE = re.compile(
    r"\b(?:\w*code|pass(?:word|phrase)|pin|key|token|id|identifier|user ?name|handle|login|ssid"
    r"|ticker|symbol|coupon|voucher|reference|variable|constant|filename)\b",
    re.IGNORECASE,
)
_INDENTED_CODE = re.compile(r"[:{(\[]\s*?\n[ \t]+\S")
_LOOSE_MARK = re.compile(r"(?<=\w) (?=[,;.!?](?: |$))")
_TIGHT_COMMA = re.compile(r"(?<=[^\W\d_]{2}),(?=[^\W\d_]{2})")
_LAST_STOP = re.compile(r"(?<![.\s])[.。।]$")


def canonical(text: str) -> str:
    """The form that all such texts share. "A+" and "a+", or "aB3x" and "Ab3X", stay apart."""
    if _INDENTED_CODE.search(text):
        return text
    words = _tidy(text).split(" ")
    name = next((n for n, word in enumerate(words) if _NAMES_A_CODE.match(word)), None)
    if name is None:
        return " ".join(map(_folded, words))
    before = (word if word[1:].isupper() else _folded(word) for word in words[:name])
    return " ".join([*before, _folded(words[name]), *words[name + 1 :]])


def _tidy(text: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    return _LAST_STOP.sub("", _TIGHT_COMMA.sub(", ", _LOOSE_MARK.sub("", spaced)))


def _folded(word: str) -> str:
    if word.islower() or not (found := _ORDINARY.fullmatch(word)):
        return word
    pieces = re.split("['’-]", found[1])
    return (
        word.lower() if word.isupper() or all(p.islower() or p.istitle() for p in pieces) else word
    )
