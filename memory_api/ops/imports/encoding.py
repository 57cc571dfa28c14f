"""Have chardet name a file's text encoding."""

from typing import IO

import chardet

from memory_api.ops.imports.items import UnreadableFile

_CHUNK = 64 * 1024
_WESTERN = "cp1252"
_WITH_MARK = ("utf-8-sig", "utf-16", "utf-32")
_NEAR_TIE = 0.7  # Of the best guess's confidence.


def detect(stream: IO[bytes], given: str | None) -> str:
    """A byte order mark counts first, and then the encoding that was `given`."""
    sample = _sample(stream)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, prefer_superset=True, compat_names=False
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
    close = {
        guess["encoding"] for guess in guesses if guess["confidence"] >= _NEAR_TIE * confidence
    }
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
            sample += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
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
