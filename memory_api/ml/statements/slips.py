"""Find the lasting sentences that a correction may mend, without running a model."""

from collections.abc import Iterator

from memory_api.ml.statements.sentences import CORRECTION_REACH, MAX_SENTENCE_CHARACTERS
from policies.needs import is_need
from policies.own_words import own_words, taking_back
from policies.statements import readings
from retention.sentences import MARKER, sentences


def slips(text: str, before: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is in `before`, the speaker's previous message."""
    said = _sentences(text)
    for number, sentence in enumerate(said):
        back = taking_back(sentence)
        # A correction that is a whole statement needs nothing to explain it.
        if not (back and back.mends and back.rest) or any(r.kind for r in readings(back.rest)):
            continue
        is_before = not (number or back.is_of_itself)
        if is_before and back.how == "hints":
            continue
        earlier = _sentences(before) if is_before else said[: number + back.is_of_itself]
        for candidate in earlier[-CORRECTION_REACH:]:
            for reading in readings(candidate):
                if reading.kind or is_need(reading.text):
                    yield reading.text, is_before


def _sentences(text: str) -> list[str]:
    own = own_words(text)
    found = (own[start:end] for start, end in sentences(own))
    return [each for each in found if len(each) <= MAX_SENTENCE_CHARACTERS and MARKER not in each]
