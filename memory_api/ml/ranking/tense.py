"""Tells whether an English query asks how things are, how they were, or what happened."""

import re
from typing import Literal

from memory_api.ml.ranking.terms import words

Tense = Literal["present", "previous", "original", "event", "message", "unknown"]

# A longer text is a message to answer, and its tenses say nothing of what is sought.
_MAX_WORDS = 40
_REPORTED = re.compile(
    r"\b(?:did (?:i|we|you|he|she|they) (?:say|tell|mention)|(?:i|we|you|he|she|they) "
    r"(?:said|told|mentioned))\b(?: (?:you|me|this|it|that))?(?: (?:earlier|before|previously))?"
)
_NOW = re.compile(
    r"\b(?:current(?:ly)?|now(?:adays)?|still|these days|at (?:present|the moment)|any ?more"
    r"|latest|newest|most recent(?:ly)?|so far)\b"
)
_ORIGINAL = re.compile(r"\b(?:original(?:ly)?|initial(?:ly)?|at first|to (?:begin|start) with)\b")
_PREVIOUS = re.compile(
    r"\b(?:previous(?:ly)?|former(?:ly)?|back then|in the past(?! \w)|did(?: \w+){1,4} use to"
    r"|(?<!\bam )(?<!\bm )(?<!\bam i )(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bget )used to)\b"
)
# "What do I drink before bed?" is about the present, and "What did I do before the trip?" about
# an event.
_PREVIOUS_IF_PAST = re.compile(
    r"\b(?:before(?: (?:that|this|then))?$|before (?:i|we|he|she|they|it|\w+ing)\b|earlier|prior"
    r"|(?:my|our|his|her|their|the) old)\b"
)
_PAST = re.compile(r"\b(?:did|was|were|(?<!have )(?<!has )(?<!have i )(?<!ve )had)(?:n t)?\b")
_PAST_VERB = re.compile(r"^(?:who|what|which \w+) [a-z]+[a-df-z]ed\b")
_PRESENT = re.compile(r"\b(?:am|is|are|do|does|have|has|can|(?:what|who|where|when|how) s)\b")


def tense_of(folded: str) -> Tense:
    found = words(folded)
    if len(found) > _MAX_WORDS:
        return "message"
    # "What did I say my address was?" asks for the address.
    text, reports = _REPORTED.subn("|", " ".join(found))
    past, present = _PAST.search(text), _PRESENT.search(text)
    # The first verb is the question's own: "Where is the vase that was on the shelf?"
    is_past = bool(past and not reports and not (present and present.start() < past.start()))
    cues: list[tuple[re.Match[str] | None, Tense]] = [
        (_NOW.search(text), "present"),
        (_ORIGINAL.search(text), "original"),
        (_PREVIOUS.search(text), "previous"),
        (_PREVIOUS_IF_PAST.search(text) if is_past else None, "previous"),
    ]
    if given := [(cue.start(), tense) for cue, tense in cues if cue]:
        return min(given)[1]
    if is_past or _PAST_VERB.match(text):
        return "event"
    return "present" if present else "unknown"
