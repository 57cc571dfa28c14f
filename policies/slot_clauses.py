"""Reduce a statement to bare first-person clauses, for `slots` to read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.slot_words import HABITS

_LONGEST = 400
_PLAIN_VERB = {form: forms[0] for forms in HABITS for form in forms}
_FOR_SHE = "|".join(forms[1] for forms in HABITS)
_FOR_I = "|".join(forms[0] for forms in HABITS)
_AFTER_STOPPED = "|".join(forms[2] for forms in HABITS)
_PAST = "moved|relocated|quit|stopped|gave up|sold|left|started|got|turned|became|changed|used to"
MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


# Any of these leaves the whole text in doubt.
_DOUBT = _pattern(
    r"\b(?:if|unless|would|could|might|maybe|perhaps|probably|wish|suppose|imagine|pretend\w*"
    r"|kidding|joking|jk|dreamt|dreamed|hypothetical\w*|role-?play\w*|translate|said|says"
    r"|temporar\w+|for now|for the (?:summer|winter|week\w*|month))\b|[\"“”`]|\[redacted|\[erased"
    # A move within a life's story need not be the last.
    r"|\b(?:grew up|born|lived|then)\b.*\bmoved\b|\bmoved\b.*\b(?:then|came back|and back)\b"
)
_SPELLED_OUT = [
    (_pattern(short), full)
    for short, full in (
        (r"\bI'?m\b", "I am"),
        (r"\b(I|we)'ve\b", r"\1 have"),
        (r"\bwe(?:'re| are)\b", "we am"),
        (r"\b(?:don'?t|doesn't|does not)\b", "do not"),
        (r"\bisn't\b", "is not"),
        (r"\b(name|number)'s\b", r"\1 is"),
        (r"\bany (?:more|longer)\b", "anymore"),
        (r"\bfav(?:ou?rite|e)?\b", "favorite"),
        (r"\be-mail\b", "email"),
    )
]
_STOP = _pattern(r"(?<!\bSt)(?<!\bDr)(?<!\bMr)(?<!\bMs)(?<!\bMrs)[.!]+(?: |$)|(?<=\?) ")
_BREAK = _pattern(
    r"; | [-–] | ?— ?|,? (?:and|but|so) (?=(?:now )?(?:I|we|my)\b)|, (?=(?:now )?(?:I|we|my)\b)"
    rf"|,? (?:and|but) (?=(?:now )?(?:am|{_FOR_I}|{_FOR_SHE}|{_PAST})\b)"
    r"|,? (?:and|so|because) (?=(?-i:[a-z]))|, (?=(?:any|what|which|where|how|can|do|it)\b)"
)
_LATELY = (
    r"now|nowadays|these days|recently|yesterday|today|as of (?:today|now)|from now on"
    r"|(?:earlier |since )?(?:last|this) "
    r"(?:week(?:end)?|month|year|spring|summer|autumn|fall|winter)"
    r"|(?:about )?(?:an?|a few|a couple of|\w+) (?:day|week|month)s? ago"
    rf"|(?:in|since|last) (?:{MONTH})|(?:on|last) \w+day(?<!holiday)|again|instead"
)
_OPENING = _pattern(
    r"^(?:(?:actually|by the way|btw|fyi|well|so|oh|ok(?:ay)?|hi|hey|hello|yes|yeah|and|but|anyway"
    r"|(?:quick |small |an )?update|correction|guess what|(?:good|big|great) news|sorry|currently"
    rf"|just so you know|(?:please )?(?:remember|note)(?: that)?|(?P<lately>{_LATELY}))\b[,: ]*)+"
)
_CLOSING = _pattern(
    r"(?:,? (?:by the way|btw|actually|though|currently|at the moment|right now|for good"
    rf"|for (?:work|(?:a|my) (?:new )?job)|(?P<lately>{_LATELY}"
    r"|(?<=, )not (?!(?:yet|really|quite|always|often|much|sure|that|any\w*)\b)(?:in |at |an? )?"
    r"\w+(?: (?-i:[A-Z])\w+)?)))+$"
)
_ADVERB = _pattern(
    r"\b(I|we|am|is|have) (?:(?:(?P<lately>just|recently|now|finally)"
    r"|currently|still|actually|officially|really|happily) )+"
)
_IS_ONE_MORE = _pattern(r"\b(?:also|too|as well|another|other|second|sometimes|part-time)\b|\?")
_NO_SUBJECT = _pattern(
    r"^(?:(?:the )?user )?(?P<adverb>(?:(?:no longer|just|recently|currently|still|now) )*)"
    rf"(?P<verb>is|am|do not|{_FOR_SHE}|{_PAST})\b"
)
_NO_POSSESSOR = _pattern(
    r"^(?:(?:the )?user's |(?=(?:favorite|preferred|name|age|phone|email|address)\b))"
)
# Not in "I want to quit and live in Rome".
_LENDS_ITS_SUBJECT = _pattern(r"(?:I|we) (?!.*\b(?:to (?-i:[a-z])|(?:will|can|should|must)\b))")
_HAS_DONE = _pattern(
    r"^(I|we) have (?=(?:moved|relocated|quit|stopped|given up|sold|left|started|turned|changed"
    r"|switched|joined|become|gone|retired|resigned|been promoted)\b)"
)
_DENIAL = _pattern(
    r"^(?P<subject>I|we|my [\w' ]+?) (?:no longer |used to |do not "
    r"|(?P<be>am|is) (?:no longer|not) "
    rf"|(?:quit|stopped|(?:gave|given) up) (?=(?:being|{_AFTER_STOPPED})\b))(?P<verb>\S+)"
)


class Clause(NamedTuple):
    text: str  # "I live in Berlin", for "No longer lives in Berlin."
    holds: bool = True
    is_news: bool = False  # It says that things have changed.


def clauses(text: str) -> Iterator[Clause]:
    """One that asks, or that adds to what went before, has no text."""
    if len(text) > _LONGEST or _DOUBT.search(text):
        return
    text = " ".join(text.replace("’", "'").split())
    for short, full in _SPELLED_OUT:
        text = short.sub(full, text)
    for sentence in _STOP.split(text):
        yield from _in_sentence(sentence)
        if ": " in _OPENING.sub("", sentence):
            return  # What follows may be another's words.


def _in_sentence(sentence: str) -> Iterator[Clause]:
    before = ""
    for part in _BREAK.split(sentence):
        part, is_news = _without(_OPENING, part.strip(" ,"))
        if not any(map(str.isalnum, part)):
            continue
        # After "In my novel," or "Tom left and", the rest is not simply true of the speaker.
        if before and not re.match(r"(?i)(?:I|we|my) ", before):
            yield Clause("")
            return
        if not before:
            part = _in_first_person(part)
        elif _LENDS_ITS_SUBJECT.match(before):
            part = f"I {part}" if re.match(rf"(?:{_FOR_I})\b", part) else _in_first_person(part)
        yield Clause("") if _IS_ONE_MORE.search(part) or ": " in part else _bare(part, is_news)
        if ": " in part:
            return
        before = part


def _in_first_person(part: str) -> str:
    def with_subject(found: re.Match[str]) -> str:
        verb = found["verb"].lower()
        return f"I {found['adverb'].lower()}{'am' if verb == 'is' else _PLAIN_VERB.get(verb, verb)}"

    return _NO_SUBJECT.sub(with_subject, _NO_POSSESSOR.sub("my ", part))


def _bare(part: str, is_news: bool) -> Clause:
    part, in_the_middle = _without(_ADVERB, part, r"\1 ")
    part, at_the_end = _without(_CLOSING, re.sub(r"[^\w+#%)€£$]+$", "", part))
    part = _HAS_DONE.sub(r"\1 ", part).replace("I no longer am ", "I am no longer ")
    is_news = is_news or in_the_middle or at_the_end
    if not (denial := _DENIAL.match(part)):
        return Clause(part, is_news=is_news)
    verb = denial["verb"]
    if denial["be"]:
        verb = f"{denial['be']} {verb}"
    elif verb in ("be", "being"):
        verb = "is" if denial["subject"].lower().startswith("my") else "am"
    rest = f"{_PLAIN_VERB.get(verb, verb)}{part[denial.end() :]}".removesuffix(" anymore")
    has_ended = part.endswith(" anymore") or " not " not in denial[0]
    return Clause(f"{denial['subject']} {rest}", holds=False, is_news=is_news or has_ended)


def _without(pattern: re.Pattern[str], text: str, kept: str = "") -> tuple[str, bool]:
    """Also whether what went spoke of the recent past."""
    return pattern.sub(kept, text), any(found["lately"] for found in pattern.finditer(text))
