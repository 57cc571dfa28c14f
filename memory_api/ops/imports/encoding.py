"""Have chardet name a file's text encoding."""

import re
from typing import IO

import chardet

from memory_api.ops.imports.items import UnreadableFile

_CHUNK = 64 * 1024
# Given rarer ones, as of DOS and old Macs, chardet misreads a Windows file that has only a "’".
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_RARE = [f"iso8859-{part}" for part in (3, 4, 10, 14, 16)]
_LONG_ASCII = re.compile(rb"([\0-\x7f]{30})[\0-\x7f]+([\0-\x7f]{30})")
_WESTERN = "cp1252"
_WITH_MARK = ("utf-8-sig", "utf-16", "utf-32")
_NEAR_TIE = 0.7  # Of the best guess's confidence.


def detect(stream: IO[bytes], given: str | None) -> str:
    """A byte order mark counts first, and then the encoding that was `given`."""
    sample = _sample(stream)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=_ERAS,
        exclude_encodings=_RARE,
        prefer_superset=True,
        compat_names=False,
    )
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if best and best in _WITH_MARK:
        return best
    if given:
        return _known(given)
    if best is None:
        raise UnreadableFile("This is not a text file; import a zip, JSON, CSV or Markdown file.")
    if _is_mostly_utf8(sample):
        return "utf-8"
    # chardet takes no prior, and by a hair it reads English with "£5" and "café" as Hungarian.
    close = {each["encoding"] for each in guesses if each["confidence"] >= _NEAR_TIE * confidence}
    return _WESTERN if _WESTERN in close else best


def _sample(stream: IO[bytes]) -> bytes:
    """The lines that are not plain ASCII, since the first of them may come late."""
    sample = stream.read(_CHUNK)
    if b"\0" in sample[:64]:  # UTF-16, or no text.
        return sample
    stream.seek(0)
    sample = b""
    while len(sample) < _CHUNK and (chunk := stream.read(_CHUNK) + stream.readline(_CHUNK)):
        if not chunk.isascii():
            lines = b"".join(line for line in chunk.splitlines(True) if not line.isascii())
            sample += _LONG_ASCII.sub(rb"\1 \2", lines)  # JSON may be all on one line.
    return sample


def _is_mostly_utf8(sample: bytes) -> bool:
    """For one damaged byte chardet names a code page, which would garble all the other rows."""
    text = sample.decode("utf-8", "surrogateescape")
    whole = text.encode("utf-8", "ignore")
    letters = len(whole.decode()) - len(text.encode("ascii", "ignore"))
    return b"\0" not in sample[:64] and letters >= 2 * (len(sample) - len(whole))


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        raise UnreadableFile(f"{encoding} is not an encoding; try utf-8 or cp1251.") from None
    return encoding
