"""Finds a chunk in its memory's text by counting words, so that no tokenizer has to run."""

import re

from memory_api.ml.ranking.terms import fold, words

# A sentence or line, or of an overlong one as many words, or else characters, as fit.
_PIECE = re.compile(
    r".{0,400}?(?:[.!?؟।۔][\"'’”»)\]]*\s|[。！？\n]|\Z)\s*|.{1,200}\s+|.{1,200}", re.DOTALL
)


def passage(text: str, chunk: range) -> str | None:
    """The sentences that hold the words at these positions, or None if that is all or none."""
    start, end, counted = None, 0, 0
    for piece in _PIECE.finditer(text):
        if counted >= chunk.stop:
            break
        counted += len(words(fold(piece[0])))
        if counted > chunk.start:
            start, end = piece.start() if start is None else start, piece.end()
    found = "" if start is None else text[start:end].strip()
    return found if found and found != text.strip() else None
