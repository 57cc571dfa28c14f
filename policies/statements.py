"""Read a user's sentence for what is worth keeping, as far as English patterns can tell.

A clause is kept when it has the shape of a lasting statement and no sign of being about the
task in hand. One that may be a statement, in any language, is left to a classifier.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from policies import slots
from policies import statement_shapes as shapes
from policies.needs import is_need

Kind = Literal["fact", "preference"]

# Marks that only shape a sentence. A sign, a symbol or a mark within a number says something.
_PUNCTUATION = re.compile(
    r"(?<=[^\W\d])(?:-|—| [-–—] )(?=[^\W\d])|[.,:](?!\d)|(?<=[^\W\d])[.,:]|(?<!\d)['’\"”]|!(?!=)"
    r"|[;?¿¡‘“«»()…。、，！？।]"
)


@dataclass(frozen=True)
class Statement:
    """A lasting statement. `text` occurs verbatim, as whole words, in the numbered message."""

    message: int
    text: str
    kind: Kind


@dataclass(frozen=True)
class Reading:
    """A sentence, or a clause that is true by itself, which may be a lasting statement."""

    text: str
    kind: Kind | None  # None if the patterns cannot tell.
    signs: int = 0  # Points for the signs that it lasts, less those for the signs against.


def plain_words(text: str) -> str:
    """Normalize text, so that repeats compare equal, but "A+" and "A-" do not."""
    folded = unicodedata.normalize("NFC", text).casefold()
    return " ".join(re.findall(r"\w+|\S", _PUNCTUATION.sub(" ", folded)))


def readings(sentence: str) -> list[Reading]:
    """The whole sentence, or its other clauses if one of them asks or is about the task."""
    sentence = shapes.LEAD_IN.sub("", sentence)
    plain = _straight(sentence)
    if shapes.SUPPOSITION.search(plain):
        return []
    if shapes.ASKS_TO_REMEMBER.match(plain):
        if plain.endswith(":") or (plain.endswith("?") and plain.lower().startswith("remember")):
            return []
        return [Reading(sentence, "preference" if shapes.TASTE.search(plain) else "fact")]
    clauses = [
        shapes.LEAD_IN.sub("", clause).strip(" ,;")
        for clause in shapes.CLAUSE_BREAK.split(sentence)
    ]
    found = [reading for clause in clauses if (reading := _reading_of(clause))]
    is_all_told = [reading.text for reading in found] == clauses
    if len(found) > 1 and is_all_told and all(reading.signs >= 0 for reading in found):
        kind = next((reading.kind for reading in found if reading.kind), None)
        return [Reading(sentence, kind, max(reading.signs for reading in found))]
    return found


def _reading_of(clause: str) -> Reading | None:
    for ending in _endings(clause):
        if kind := _kind_of(shapes.SHARED_SUBJECT.sub("we", _straight(ending))):
            # What comes before may be as lasting: "Heights scare me, and I avoid ladders".
            is_whole = ending == clause or (_signs(_straight(clause[: -len(ending)])) or 0) > 0
            return Reading(clause if is_whole else ending, kind)
    if slots.read(clause).is_lasting:  # Or it could not replace what it contradicts.
        return Reading(clause, "fact")
    signs = _signs(_straight(clause))
    return None if signs is None else Reading(clause, None, signs)


def _signs(clause: str) -> int | None:
    """None if it plainly is no statement about the speaker."""
    if shapes.ASKS.search(clause) or shapes.REPORTS.search(clause):
        return None
    is_english = bool(shapes.ENGLISH.search(clause))
    is_personal = bool(
        shapes.FIRST_PERSON.search(clause)
        or (not is_english and shapes.FIRST_PERSON_ELSEWHERE.search(clause))
    )
    has_stance = bool(shapes.STANCE.search(clause))
    is_request = bool(shapes.REQUEST.match(clause))
    is_lasting = has_stance or (is_personal and is_need(clause))
    if not is_lasting and (is_request or (is_english and not is_personal)):
        return None
    of_the_task = (shapes.LEANS_ON_CONTEXT, shapes.FOR_NOW, shapes.ABOUT_A_TRANSACTION)
    strong = (is_lasting and is_personal) - sum(bool(s.search(clause)) for s in of_the_task)
    strong -= bool(shapes.POINTS_BACK.search(clause))
    return 2 * strong - is_request - bool(shapes.NARRATES.search(clause))


def _straight(text: str) -> str:
    return text.replace("’", "'")


def _endings(clause: str) -> Iterator[str]:
    """The clause, then each suffix that is true by itself: "Book a table, I'm vegan"."""
    yield clause
    for joint in shapes.AFTERTHOUGHT.finditer(clause):
        if shapes.QUALIFIES_WHAT_FOLLOWS.search(clause, endpos=joint.start()):
            return
        if not ((shared := shapes.SHARED_SUBJECT.match(clause)) and joint.end() < shared.end()):
            yield clause[joint.end() :]


def _kind_of(clause: str) -> Kind | None:
    if clause.endswith(("?", "？", ":")) or shapes.LEANS_ON_CONTEXT.search(clause):
        return None
    if shapes.STANDING_ORDER.search(clause):
        return "preference"
    if shapes.FOR_NOW.search(clause):
        return None
    if shapes.ABOUT_A_TRANSACTION.search(clause) and not shapes.HABIT.search(clause):
        return None
    if shapes.TASTE.match(clause):
        return "preference"
    return "fact" if shapes.FACT.match(clause) else None
