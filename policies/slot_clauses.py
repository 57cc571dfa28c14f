"""Reduce a statement to bare first-person clauses, for `slots` to read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.slot_words import HABITS
from policies.statement_shapes import WITH_SOMEONE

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
        (rf"(?:^|(?<=[.!,] )){WITH_SOMEONE}I\b", "we"),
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
# The plainest ways to name a home or an employer in some other languages.
_NOW = r"(?:ahora|maintenant|jetzt|agora|ora|adesso)"
_IN_ENGLISH = [
    (_pattern(rf"^(?:{_NOW},? )?(?:{source})(?: {_NOW})?(?=[.!]*$)"), english)
    for source, english in (
        (
            rf"(?:(?:yo )?vivo en|(?:j'habite|je vis)(?: {_NOW})? à"
            rf"|(?:ich wohne|ich lebe|wohne ich)(?: {_NOW})? in"
            r"|(?:eu )?(?:moro|vivo) em|(?:abito|vivo) a|ik woon(?: nu)? in) (.+?)",
            r"I live in \1",
        ),
        (
            r"(?:me (?:mudé|he mudado) a|j'ai déménagé à|(?:eu )?(?:me mudei|mudei-me) para"
            r"|mi sono trasferit[oa] a|ik ben verhuisd naar) (.+?)",
            r"I moved to \1",
        ),
        (r"ich bin nach (.+?) (?:um)?gezogen", r"I moved to \1"),
        (
            rf"(?:je travaille(?: {_NOW})? chez|ich arbeite(?: {_NOW})? bei|ik werk(?: nu)? bij"
            r"|trabajo para) ((?-i:[A-Z]).+?)",
            r"I work at \1",
        ),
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
    r"|it(?:'s| is| was) my birthday(?: today| yesterday)?$"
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
    r"|currently|still|actually|officially|really|happily|quite|absolutely|totally) )+"
)
_BEFORE_A_ROLE = _pattern(rf" (?P<lately>{_LATELY})(?=,? as an? )")
_SOON = (
    r"soon|tomorrow|after all|(?:next|this|on|in|at the end of|later this)"
    rf" (?:the |an? |a few |\w+ (?=\w+s\b))?(?:\w*days?|week(?:s|end)?|months?|years?|{MONTH}"
    r"|spring|summer|autumn|fall|winter)"
)
_PLAN = _pattern(
    r"(?P<who>I|we)(?:(?: am (?:going|about|planning) to| will|'ll| plan to)"
    r" (?P<verb>move|relocate|start|get)| am (?P<going>moving|relocating|starting|getting))"
    rf"(?P<rest> .+?)(?: (?:{_SOON}))*"
)
_DONE = {"mov": "moved", "rel": "relocated", "sta": "started", "get": "got"}
_WORTH_PLANNING = _pattern(
    r"\w+ (?:moved|relocated|started (?:(?:a|my) (?:new )?job|work)|got married)"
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
    for short, full in (*_IN_ENGLISH, *_SPELLED_OUT):
        text = short.sub(full, text)
    for sentence in _STOP.split(text):
        yield from _in_sentence(sentence)
        if ": " in _OPENING.sub("", sentence):
            return  # What follows may be another's words.


def carried_out(clause: str) -> str | None:
    """How a plan reads once it is done: "I moved to Rome", for "I am moving to Rome in May"."""
    if not (plan := _PLAN.fullmatch(clause)):
        return None
    done = f"{plan['who']} {_DONE[(plan['verb'] or plan['going'])[:3].lower()]}{plan['rest']}"
    return done if _WORTH_PLANNING.match(done) else None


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
    part, before_a_role = _without(_BEFORE_A_ROLE, part)
    part, at_the_end = _without(_CLOSING, re.sub(r"[^\w+#%)€£$]+$", "", part))
    part = _HAS_DONE.sub(r"\1 ", part).replace("I no longer am ", "I am no longer ")
    is_news = is_news or in_the_middle or before_a_role or at_the_end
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
