"""The sentences that users say in their own voice, and which of them they take back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from policies.own_words import TakingBack, own_words, taking_back
from policies.statement_shapes import ASKS
from retention.sentences import MARKER, says_something, sentences

# Anything longer is a document, and not something said.
MAX_SENTENCE_CHARACTERS = 500
_MAX_MESSAGE_CHARACTERS = 50_000
_CORRECTION_REACH = 4  # Sentences.
_MOST_CORRECTIONS_WEIGHED = 3  # In one message, since each is embedded.

Embed = Callable[[Sequence[str]], NDArray[np.float32]]


class Said(NamedTuple):
    """The user's text of one message."""

    message: int
    text: str
    speaker: str | None = None


@dataclass
class Sentence:
    message: int
    text: str
    taken_back_in: int | None = None  # The message that does so.


def own_sentences(said: Iterable[Said], embed: Embed) -> list[Sentence]:
    """In order. A speaker can take back a sentence of the same message, or of their last one."""
    found: list[Sentence] = []
    last_of: dict[str | None, list[Sentence]] = {}
    for message, text, speaker in said:
        own = own_words(text) if len(text) <= _MAX_MESSAGE_CHARACTERS else ""
        current: list[Sentence] = []
        corrections = 0
        for start, end in sentences(own):
            sentence = own[start:end]
            if len(sentence) > MAX_SENTENCE_CHARACTERS:
                continue
            if back := taking_back(sentence):
                earlier = (current or last_of.get(speaker, []))[-_CORRECTION_REACH:]
                corrections += back.corrects
                weigh = embed if corrections <= _MOST_CORRECTIONS_WEIGHED else None
                if not back.is_of_itself and (meant := _meant(back, earlier, weigh)):
                    meant.taken_back_in = message
                sentence = back.rest if len(back.rest.split()) > 2 else ""
            if MARKER not in sentence and says_something(sentence):
                current.append(Sentence(message, sentence))
        last_of[speaker] = current
        found += current
    return found


def _meant(back: TakingBack, earlier: list[Sentence], embed: Embed | None) -> Sentence | None:
    """A correction is of the sentence most like it. A joke is the last thing that was claimed."""
    if embed and back.corrects and back.rest and len(earlier) > 1:
        vectors = embed([back.rest, *(sentence.text for sentence in earlier)])
        return earlier[int(np.argmax(vectors[1:] @ vectors[0]))]
    return next((each for each in reversed(earlier) if not ASKS.search(each.text)), None)
