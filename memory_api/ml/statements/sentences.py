"""The sentences that users say in their own voice, and which of them they take back."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.terms import fold, terms
from policies.needs import is_need
from policies.own_words import TakingBack, announces_material, own_words, taking_back
from policies.slot_words import NOT_PLACES
from policies.statement_shapes import ASKS, FIRST_PERSON
from policies.statements import readings
from retention.sentences import MARKER, says_something, sentences

# Anything longer is a document, and not something said.
MAX_SENTENCE_CHARACTERS = 500
_MAX_MESSAGE_CHARACTERS = 50_000
CORRECTION_REACH = 4  # Sentences.
_MOST_CORRECTIONS_WEIGHED = 3  # In one message, since each is embedded.
_MOST_WORDS_WEIGHED = 20
_ALIKE = 0.4  # The cosine of two words of one sort, such as two towns.
_MUCH_ALIKE = 0.55  # Where only that likeness says that there is a correction.
_DENIED = re.compile(r"\bnot (?:an? |in |to |at )?(\w+)")
_NAME = re.compile(r"\b[A-ZÀ-Þ][^\W\d]+(?: [A-ZÀ-Þ][^\W\d]+){0,2}")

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
    is_taken_back: bool = False


def own_sentences(said: Iterable[Said], embed: Embed) -> list[Sentence]:
    """In order. A speaker can take back a sentence of the same message, or of their last one."""
    found: list[Sentence] = []
    last_of: dict[str | None, list[Sentence]] = {}
    announced: set[str | None] = set()
    for message, text, speaker in said:
        is_own = len(text) <= _MAX_MESSAGE_CHARACTERS and speaker not in announced
        own = own_words(text) if is_own else ""
        announced.discard(speaker)
        if is_own and announces_material(text):
            announced.add(speaker)
        current: list[Sentence] = []
        corrections = 0
        for start, end in sentences(own):
            sentence = own[start:end]
            if len(sentence) > MAX_SENTENCE_CHARACTERS:
                continue
            if back := taking_back(sentence):
                earlier = (current or last_of.get(speaker, []))[-CORRECTION_REACH:]
                corrections += back.mends
                weigh = embed if corrections <= _MOST_CORRECTIONS_WEIGHED else None
                meant = None if back.is_of_itself else _meant(back, earlier, message, weigh)
                if meant:
                    meant.is_taken_back = True
                stands_alone = FIRST_PERSON.match(back.rest) or len(back.rest.split()) > 3
                if back.how != "hints" or meant:
                    sentence = back.rest if stands_alone else ""
            if MARKER not in sentence and says_something(sentence):
                current.append(Sentence(message, sentence))
        last_of[speaker] = current
        found += current
    return found


def opens_by_taking_back(text: str) -> bool:
    """Whether it may unsay something of the speaker's last message."""
    opening = text[:MAX_SENTENCE_CHARACTERS]
    return any(taking_back(opening[start:end]) for start, end in sentences(opening))


def _meant(
    back: TakingBack, earlier: list[Sentence], message: int, embed: Embed | None
) -> Sentence | None:
    """A later message may be about the reply that came between, so it has to be plainer."""
    if not earlier:
        return None
    last, is_same_message = earlier[-1], earlier[-1].message == message
    if back.how == "hints":
        slip = embed and is_same_message and _slip(back.rest, [last], embed, _MUCH_ALIKE)
        return last if slip and not ASKS.search(last.text) else None
    if back.how == "corrects" and back.rest:
        if not is_same_message and _is_about_another(back.rest, earlier):
            return None
        if slip := (embed and _slip(back.rest, earlier, embed)) or _misnamed(back.rest, last):
            sentence, word = slip
            # In "I'm vegan, so what is open on Friday?", another day leaves the diet standing.
            parts = [reading.text for reading in readings(sentence.text)] or [sentence.text]
            return sentence if any(word in part.lower() for part in parts) else None
    elif back.how == "jokes" and ASKS.search(last.text):
        claim = next((each for each in reversed(earlier) if readings(each.text)), None)
        return None if claim is None or is_need(claim.text) else claim
    is_plain = is_same_message or back.how in ("jokes", "cancels")
    return last if is_plain and not ASKS.search(last.text) else None


def _is_about_another(correction: str, earlier: list[Sentence]) -> bool:
    """In "Actually it's blue, not green", what is corrected must have said "green"."""
    denied = {word for found in _DENIED.findall(correction.lower()) for word in _words(found)}
    return bool(denied) and not any(denied & {*_words(each.text)} for each in earlier)


def _slip(
    correction: str, earlier: list[Sentence], embed: Embed, alike: float = _ALIKE
) -> tuple[Sentence, str] | None:
    """The word that is corrected, and its sentence: one that is denied, or most like a new one."""
    places = {word: sentence for sentence in earlier for word in _words(sentence.text)}
    for denied in _DENIED.findall(correction.lower()):
        if denied in places:
            return places[denied], denied
    new = _words(correction)
    # A mistyped address or code is given again, mostly the same.
    again = [word for word in new if word in places]
    if len(correction.split()) == 1 and len(new) > len(again) > 1:
        return places[again[0]], again[0]
    old = [word for word in places if word not in new][-_MOST_WORDS_WEIGHED:]
    new = [word for word in new if word not in places][:_MOST_WORDS_WEIGHED]
    if not (old and new):
        return None
    likeness = (embed(old) @ embed(new).T).max(axis=1)
    word = old[int(np.argmax(likeness))]
    return (places[word], word) if likeness.max() >= alike else None


def _misnamed(correction: str, last: Sentence) -> tuple[Sentence, str] | None:
    """A model finds no likeness between two rare names, but a name corrects a name."""
    name, earlier = correction.rstrip(".!) "), _NAME.findall(last.text, 1)
    is_name = _NAME.fullmatch(name) and name.lower() not in NOT_PLACES
    return (last, earlier[-1].lower()) if is_name and earlier else None


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if terms(fold(word))]
