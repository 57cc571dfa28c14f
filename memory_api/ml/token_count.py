"""A token count that errs high, with no vocabulary to download.

The caller's model is unknown, so this prices text the way byte-pair tokenizers split it, with
GPT-2, the most wasteful of the common ones, as the yardstick. It is an estimate, not a bound.
"""

import math
import re

from memory_api.core.memo import Memo

# Prices are in tenths of a token, so that sums are exact.
TOKEN = 10
# No text has more characters than this for each token that it costs.
MOST_CHARACTERS = 7
_PIECE = re.compile(r" ?(?:[A-Z]?[a-z]{1,24}|[A-Z]{1,24}(?![a-z])|[0-9]{1,24}|\S)|\s")

# The letters that often follow each letter in English. Any other pair tends to split a token,
# which is what makes ids, names and other languages dear.
_FOLLOWERS = {
    "a": "bcdgiklmnprstuvy",
    "b": "aeiloruy",
    "c": "acehiklortu",
    "d": "adeiorsuy",
    "e": "acdeflmnpqrstvwxy",
    "f": "aefilortu",
    "g": "aehiors",
    "h": "aeiot",
    "i": "acdefglmnoprstv",
    "j": "eou",
    "k": "eins",
    "l": "adeilopstuy",
    "m": "abeimopuy",
    "n": "acdegiknostuy",
    "o": "cdfklmnoprstuvw",
    "p": "aeiloprtu",
    "q": "u",
    "r": "acdeikmnorstuvy",
    "s": "acehiopstu",
    "t": "aehiorstuy",
    "u": "acdegilmnprst",
    "v": "aeio",
    "w": "aehio",
    "x": "pt",
    "y": "eos",
    "z": "e",
}
_COMMON_PAIRS = frozenset(a + b for a, followers in _FOLLOWERS.items() for b in followers)

# Scripts that tokenizers know better than byte by byte: Cyrillic, kana and common Han.
_SCRIPT_PRICES = ((0x0410, 0x044F, 14), (0x3041, 0x30FF, 17), (0x4E00, 0x9FFF, 27))

# By the process's own salted hash of a word, so that the word itself is not kept.
_KNOWN = Memo[int, int](30_000)


def count_tokens(text: str) -> int:
    """Texts joined by a line break cost at most the sum of their counts, plus one a break."""
    return math.ceil(price(text) / TOKEN)


def price(text: str) -> int:
    """In tenths of a token. Lines cost exactly the sum of their prices, plus a token a break."""
    return sum([_KNOWN.get(hash(piece)) or _learn(piece) for piece in _PIECE.findall(text)])


def clip(text: str, max_tokens: int) -> str:
    """The start of `text` that fits, cut between words. It reads no further than it keeps."""
    left = max_tokens * TOKEN
    for piece in _PIECE.finditer(text):
        left -= _KNOWN.get(hash(piece[0])) or _learn(piece[0])
        if left < 0:
            return text[: piece.start()].rstrip()
    return text


def _learn(piece: str) -> int:
    return _KNOWN.keep(hash(piece), _price(piece))


def _price(piece: str) -> int:
    body = piece.removeprefix(" ") or piece
    spaced = len(body) < len(piece)
    if not body.isascii():
        return _character_price(body) + (TOKEN // 2 if spaced else 0)
    if body.isdigit():
        return TOKEN * (len(body) // 2 + 1)
    if body.isupper():
        return max(TOKEN, 7 * len(body) + 2)
    if body.isalpha():
        word = body.lower()
        splits = sum(word[i : i + 2] not in _COMMON_PAIRS for i in range(len(word) - 1))
        # Vocabularies hold the most words in their lower-case form after a space.
        per_letter = 1 if spaced and body.islower() else 2
        length = per_letter * max(0, len(word) - 3) + 3 * max(0, len(word) - 10)
        return TOKEN + length + 8 * splits
    return TOKEN


def _character_price(character: str) -> int:
    for first, last, price in _SCRIPT_PRICES:
        if first <= ord(character) <= last:
            return price
    return TOKEN * len(character.encode(errors="surrogatepass"))
