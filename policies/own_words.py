"""Tell what users say of themselves from what they quote, paste, make believe or take back."""

import re
from dataclasses import dataclass
from typing import Literal

from policies.fence import without_recalled
from policies.statement_shapes import any_of

_TAG = re.compile(r"[<\[](/?)([^\W\d][\w:. -]{0,40}?)(?: [\w-]+=[^<>\[\]]{0,300})?[>\]]")
_NAMES_MEMORIES = re.compile(r"memor|recall|context|profile|facts|history|retriev", re.IGNORECASE)
_FIRST_PERSON = r"\b(?:I|[Mm]y|[Ww]e)\b"
_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*|<!--.*?(?:-->|\Z)"
    # Speech, unlike a title, has several sentences or a speaker, or stands by itself.
    rf'|(?<!\w)"(?=[^"]{{0,2000}}?(?:[.!?]\s|\n|{_FIRST_PERSON} ))[^"]{{1,2000}}"'
    rf"|“(?=[^“”]*?(?:[.!?]\s|\n|{_FIRST_PERSON} ))[^“”]*”"
    rf"|(?<!\w)['‘](?={_FIRST_PERSON})(?:[^'’\n]|(?<=\w)['’](?=\w)){{1,500}}+['’]"
    r'|(?:^|(?<=[:：])|(?<=[:.!?] ))(?:"[^"]{1,2000}"|“[^“”]*”|«[^«»]*»|„[^„“]*“|「[^「」]*」)'
    r"(?![ ,]*[a-z])"
    # A list under a heading that calls it memories.
    r"|^[^\n]{0,40}\b(?i:memories|memory|known facts|user (?:profile|facts))\b[^\n.?]{0,40}"
    r"(?:\n[ \t]*(?:[-*•]|\d+[.)]) [^\n]*)+",
    re.DOTALL | re.MULTILINE,
)
_REWORK = (
    r"(?:translate|proof-?read|rewrite|rephrase|reword|paraphrase|summari[sz]e|spell-?check"
    r"|(?:fix|correct|check|improve) (?:the |my |this |any )?(?:\w+ )?(?:grammar|spelling|typos?"
    r"|punctuation|wording|english|sentences?|paragraph|text)"
    r"|trad[uú][ciz]\w*|übersetz\w*|vertaal|przetłumacz|переведи\w*|corrig[eai]\w*|correggi"
    r"|korrigier\w*|исправь\w*)\b"
)
_ASKING = (
    r"(?:^|(?<=[.!?,\n]))\s?(?:(?:please|now|and|also|just|kindly|(?:can|could|would|will) you"
    r"|help me|I(?: need| want|['’]d like) you to|bitte|por favor|peux-tu|puedes) )*"
)
_WRITING = (
    r"(?:e-?mail|letter|text|article|story|review|transcript|message|post|note|draft|essay|poem"
    r"|lyrics|sentence|paragraph|passage|quote|excerpt|dialogue|script|bio|example|sample)s?"
)
_ENCLOSED = r'(?:"[^"]{1,2000}"|“[^“”]{1,2000}”|```)'  # Material whose end is plain.
# All that comes after one of these is someone else's voice, or material to work on.
_OTHER_VOICE_FOLLOWS = any_of(
    rf"\b(?:{_REWORK}|(?:edit|polish|shorten|wrote|said|says|writes|texted|sent me|told me|reads"
    rf"|following|how (?:do|would) (?:you|I) (?:say|write)|repeat after me"
    rf"|(?:fix|correct|improve|check|classify|analy[sz]e|make|put|say|turn|is) (?:this|these)"
    rf"|(?:in|into|to) (?:english|french|spanish|german|italian|portuguese|chinese|japanese)"
    rf"|(?:this|an?|the|his|her|their|\w+['’]s) (?:\w+ )?{_WRITING})\b)[^.\n:]{{0,60}}:\s"
    rf"(?!\s*{_ENCLOSED})",
    rf"{_ASKING}(?!summari[sz]e (?!th[ie]s|the following)){_REWORK}"
    rf"(?![^.\n]{{0,60}}\n*{_ENCLOSED})",
    r"(?:翻译|翻譯|翻訳|번역)[^。\n:：]{0,20}[:：\n]",
    r"^[ \t-]*(?:forwarded message|original message|dear \w[\w. ]{0,30},$|from: .*@)",
    rf"{_ASKING}(?:let['’]?s |let us )?(?:pretend|imagine|suppose|assume|say),? (?:that )?"
    r"(?:I|we|my)\b",
    r"\b(?:let['’]?s (?:do an? |play an? )?(?:role-?\s?play|pretend)|in (?:this|our|my|the) "
    r"(?:role-?\s?play|scenario|story)|(?:speaking|stay|staying) in character|hypothetically"
    r"|I(?:['’]ll| will|['’]m| am) play(?:ing)? (?:the (?:role|part)|as an?)|role-?\s?play(?::| as"
    r"| with me))",
    flags=re.MULTILINE,
)
# "... Translate that into French." makes material of what came before.
_POINTS_BACK = re.compile(
    rf"(?:{_REWORK} (?:that|this|it|the above)\b[^.!?:\n]{{0,40}}"
    r"|how (?:do|would) (?:you|I) say (?:that|this|it)\b[^.!?:\n]{0,40}"
    r"|is (?:that|this)(?: sentence)? (?:grammatical\w*|correct english)[^.!?:\n]{0,20})[.!?\s]*\Z",
    re.IGNORECASE,
)
_ANNOUNCES = any_of(
    rf"\b{_REWORK}[^.?!\n]{{0,30}}\b(?:next message|what I (?:send|say|write|type) next)\b",
    rf"\b{_REWORK}[^.?!\n:]{{0,60}}:\s*\Z",
)

_SAID_ALONE = r"(?=\s*(?:[^\w\s]|$|(?:lol|haha\w*|btw|though|obviously|of course|about|I)\b))"
_JOKES = any_of(
    r"\b(?:(?:just|only) (?:kidding|joking|messing with you)|I(?:['’]m| am| was)(?: just| only)?"
    r" (?:kidding|joking|lying|being sarcastic)|jk|j/k|(?:that|it) was (?:just |only )?a (?:joke"
    rf"|lie)|I made (?:that|it) up|I lied){_SAID_ALONE}",
    r"\b(?:(?:es|era) (?:una )?broma|je (?:plaisante|rigole)|nur (?:ein )?(?:spaß|scherz|witz)"
    rf"|sto scherzando|scherzavo|brincadeira|grapje|шучу|шутка){_SAID_ALONE}",
    r"^\W*(?:(?:haha|lol|ok|no|nah|well)\W+)*(?:kidding|joking)\W*$",
    r"开玩笑的|開玩笑的|冗談(?:です|だよ)|농담이",
)
_CANCELS = any_of(rf"\b(?:(?:scratch|strike) that|I take (?:that|it) back){_SAID_ALONE}")
_DENIES = any_of(
    r"\b(?:that(?:['’]s not| is not| isn['’]t| wasn['’]t) (?:actually |really )?true"
    rf"|none of (?:that|this|it) (?:is|was) true){_SAID_ALONE}",
    r"^\W*(?:(?:haha|lol|ok|no|nah|well)\W+)*(?:not really|I wish)"
    r"(?:\W+(?:ha(?:ha)+|lol|though))*\W*$",
)
_OOPS = r"(?:sorry|oops|whoops|no|wait|actually|er|um|my bad|my mistake)"
_CORRECTS = any_of(
    rf"\b(?:{_OOPS}\W+)+(?:I mean(?! it\b)|make that|that should (?:be|say|read))\b[:,]?",
    rf"(?:^|(?<=[,;(—–-]) ?|\b(?:{_OOPS}\W+)+)I meant\b(?: to (?:say|write|type))?(?! to\b)[:,]?",
    r"(?:^|(?<=[,;(—–-]) ?)I mean(?= (?!it\b|that\b|\w+ly\b|come on)[\w'’-]+(?: [\w'’-]+){0,2}"
    r"[.!)]*$)",
    rf"^(?:{_OOPS}\W+)*(?:correction|typo)(?=[:,.!]| [-–—]|$)[:,.!]?",
    r"^(?:correction|typo|(?:no,? wait|wait,? no))\b[:,.!]?",
    rf"^(?:{_OOPS}\W+)+(?=(?:it['’]s |that['’]s )?(?:not [\w ]{{1,30}}, |[\w ]{{1,30}}, not )\w)",
    r"\b(?:quise decir|quería decir|perdón, quiero decir|je voulais dire|pardon, je veux dire"
    r"|ich meinte|(?:sorry|nein|entschuldigung), ich meine|volevo dire|quis dizer"
    r"|имела? в виду)\b",
    r"我是说|说错了|間違えました",
)
# "Sorry, walnuts." corrects a word of that sort, if there is one. "Sorry, long day." does not.
_HINTS = any_of(
    r"^(?:(?:sorry|oops|whoops|actually|my bad|my mistake)\W+)+"
    r"(?!.*\b(?:I|my|we|too|also|as well|and)\b)(?=[\w-]+(?: [\w-]+){0,2}[.!]*$)"
)

# After "corrects", the rest stands in for what was wrong. "denies" may answer someone else.
How = Literal["corrects", "hints", "jokes", "cancels", "denies"]
_WAYS: dict[How, re.Pattern[str]] = {
    "corrects": _CORRECTS,
    "jokes": _JOKES,
    "cancels": _CANCELS,
    "denies": _DENIES,
    "hints": _HINTS,
}
_INTERJECTION = any_of(rf"\b(?:{_OOPS}|ha(?:ha)+|lol|ok|okay|oh|nah|well|was|war|that|das)\b")
_APOLOGY = any_of(rf"(?:{_OOPS}\W+)+")
_MOST_WORDS_AMENDING = 10


@dataclass(frozen=True)
class TakingBack:
    """A sentence that unsays something: its own beginning, or else an earlier sentence."""

    is_of_itself: bool
    rest: str  # What follows the words that take back.
    how: How

    @property
    def mends(self) -> bool:
        return self.how in ("corrects", "hints")


def own_words(text: str) -> str:
    """The text with a line break in place of all that is not the user's own voice."""
    own = _without_tagged(without_recalled(text))
    if _POINTS_BACK.search(own) and _QUOTED.search(own) is None:
        return ""
    if found := _OTHER_VOICE_FOLLOWS.search(own):
        # The sentence that brings it in says nothing of the user either.
        own = own[: found.end()] + ":"
    return _QUOTED.sub("\n", own)


def announces_material(text: str) -> bool:
    """Whether it asks for the speaker's next message to be translated or corrected."""
    return bool(_ANNOUNCES.search(text[-300:]))


def taking_back(sentence: str) -> TakingBack | None:
    for how, pattern in _WAYS.items():
        if found := pattern.search(sentence):
            before = re.findall(r"\w+", _INTERJECTION.sub("", sentence[: found.start()]))
            return TakingBack(len(before) > 1, sentence[found.end() :].lstrip(" ,;:.!—–-"), how)
    return None


def mends(sentence: str) -> bool:
    """Whether it corrects something. Most do not, which two of the five patterns show."""
    if not (_CORRECTS.search(sentence) or _HINTS.search(sentence)):
        return False
    return (back := taking_back(sentence)) is not None and back.mends


def amends(text: str, earlier: str) -> bool:
    """Whether a message does nothing but correct a detail of the one before it."""
    if len(text.split()) > _MOST_WORDS_AMENDING or re.search(r"\?|[.!]\s+\S", text):
        return False
    if (back := taking_back(text)) and back.how != "hints":
        return back.how == "corrects"
    opening = _APOLOGY.match(text)
    rest = set(re.findall(r"\w{4,}", text[opening.end() :].lower())) if opening else set()
    return bool(rest & set(re.findall(r"\w{4,}", earlier.lower())))


def _without_tagged(text: str) -> str:
    """Without all between a tag and its last closer, or after an unclosed one for memories."""
    tags = list(_TAG.finditer(text))
    closed_at = {tag[2].lower(): tag.end() for tag in tags if tag[1]}
    kept, position = [], 0
    for tag in tags:
        if tag[1] or tag.start() < position:
            continue
        end = closed_at.get(tag[2].lower(), 0)
        if end < tag.end() and tag[0][0] == "<" and _NAMES_MEMORIES.search(tag[2]):
            end = len(text)
        if end > tag.end():
            kept.append(text[position : tag.start()])
            position = end
    return "\n".join([*kept, text[position:]])
