"""Find the requests to forget in a user's message.

A request is an order to the assistant at the start of a sentence, in the user's own voice. Where
words could as well mean "never mind", nothing is withdrawn. Where it is unclear how much is off the
record, the more is.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from policies.fence import without_recalled
from policies.forgetting import phrases

Span = tuple[int, int]

PLACEHOLDER = "[not kept, at the user's request]"

_LONGEST_SENTENCE = 400
_LONGEST_TYPED = 1500  # The middle of a longer message is likely to have been pasted.
_MOST_WORDS_IN_A_SUBJECT = 12
MOST_TOPICS = 10
_CUE = re.compile(
    r"forget|unlearn|remember|stor[ei]|save|memor|retain|record|keep th|note|delete|erase|remove"
    r"|wipe|clear|purge|drop|scr[ua]|strike|olv[ií]d|recuerd|guard|borra|oubli|reten|retien|mémoris"
    r"|enregistr|efface|supprim|vergiss|lösch|merk|speicher|esque|apague|salv|lembre|dimentica"
    r"|cancella|ricord|vergeet|onthoud|niet op|забуд|удали|запомина|сохраня|[忘记記删覚]|保存"
)
_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|^[ \t]*>[^\n]*|<(\w{1,30})[^<>]{0,200}>"
    r"(?:[^<]|<(?!/?\1>)){0,5000}+</\1>|\"[^\"]{0,5000}\"|“[^“”]*”|«[^«»]*»|「[^「」]*」|„[^„“]*“|"
    r"(?<!\w)'(?:[^'\n]|\b'\b){1,500}+'(?!\w)",
    re.DOTALL | re.MULTILINE,
)
_QUOTE = "\ufffc"
_SENTENCE = re.compile(
    r"\S(?:[^.!?。！？\n]|[.!?](?=[^\s.!?])|(?<=\b[DM]r)\.|(?<=\b(?:St|Ms))\.|"
    r"(?<=\bMrs)\.)*+[.!?。！？]*"
)
_JOINT = re.compile(r"[,;，、(]\s*| [-–—]+ |—| (?=but |(?:and |so )?please |(?:and|so) do)")
_BREAK = re.compile(r"\s*(?:[,;:，：、()]|[-–—]+ |—)\s*| (?=(?:and|or|but|because|since) )")
_ENDS = re.compile(r"[\s.!?。！？)*]*$|\s*(?P<mark>[,;:，：、)]|[-–—]+|\.{3}|…|(?= but ))\s*")
_ANOTHER_SUBJECT = re.compile(
    r"(?i)(?:(?:and|or) )?(?:about )?(?P<topic>(?:my|our)(?: [\w'-]+){1,3}|that i\b.+)|(?:and|or) "
    r"(?P<word>\w+)"
)
_ADVICE = re.compile(r"(?i)(?:just )?(?:use|print|put|return|try|compute|keep|write|pass)\b")
_VERB = re.compile(r"(?i)\b(?:is|are|was|has|have)\b")
_CARRIES_ON = re.compile(r"(?i)(?:(?:and|but) )?(?:i|we|my|what|how|can|could|let's)\b")


@dataclass
class Heard:
    """What a message asks. `hidden` are the spans of it that must not be kept."""

    hidden: list[Span] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    previous: bool = False  # What came of the user's previous message.
    everything: bool = False

    @property
    def withdraws(self) -> bool:
        return bool(self.topics or self.previous or self.everything)


def hear(text: str) -> Heard | None:
    """None if the message asks for nothing of the kind."""
    if not _CUE.search(text.lower()):
        return None
    own = _own_voice(text)
    if found := phrases.RETRACTING.match(own, _past_lead(own, 0)):
        return Heard([(0, len(text))], [found["topic"]])
    sentences = list(_SENTENCE.finditer(own))
    heard, has_said = Heard(), False
    for sentence in sentences:
        is_edge = sentence is sentences[0] or sentence is sentences[-1]
        start, end = sentence.span()
        if not (
            (is_edge or len(text) <= _LONGEST_TYPED)
            and (_names(text, own, start, end, heard) or _points(own, start, end, has_said, heard))
        ):
            said = sentence[0][_past_lead(sentence[0], 0) :]
            if phrases.HANDS_OVER_TEXT.search(said):
                # It may still end with "Don't store that", which can only hide this message.
                if sentence is not sentences[-1] and not phrases.ABOUT_WORDING.search(said):
                    _points(own, *sentences[-1].span(), True, heard)
                break
            if phrases.ABOUT_WORDING.search(said):
                return heard if heard.hidden and not heard.withdraws else None
            has_said = has_said or any(map(str.isalnum, said)) or _QUOTE in said
        elif heard.hidden[-1][1] == len(text):
            break
    del heard.topics[MOST_TOPICS:]
    return heard if heard.hidden else None


def kept(text: str, hidden: list[Span], placeholder: str = "") -> str:
    """The text with each stretch of hidden spans replaced."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(hidden):
        if (between := text[position:start].strip()) or not pieces:
            pieces += [between, placeholder]
        position = max(position, end)
    return " ".join(filter(None, [*pieces, text[position:].strip()]))


def sentences_of(text: str) -> Iterator[re.Match[str]]:
    return _SENTENCE.finditer(text)


def _own_voice(text: str) -> str:
    """The text at the same offsets, with what it quotes or recalls blanked out."""
    if (own := without_recalled(text)) != text:
        before = sum(1 for _ in takewhile(bool, map(str.__eq__, own, text)))
        after = max(0, len(own) - before - 1)
        text = text[:before].ljust(len(text) - after, "\n") + text[len(text) - after :]
    return _QUOTED.sub(lambda quote: _QUOTE * len(quote[0]), text.replace("’", "'"))


def _past_lead(text: str, position: int) -> int:
    return _past(phrases.LEAD, text, position)


def _past(optional: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := optional.match(text, position)) else position


def _points(own: str, start: int, end: int, has_said: bool, heard: Heard) -> bool:
    """Take a request that points at words: those after it, before it, or of the last message."""
    sentence = own[start:end]
    joints = [joint.end() for joint in _JOINT.finditer(sentence)]
    is_last = not any(map(str.isalnum, own[end : end + _LONGEST_SENTENCE]))
    for joint in [0, *joints[-3:]]:
        at = _past_lead(sentence, joint)
        found = phrases.POINTING.match(sentence, at)
        is_clear = bool(found or phrases.POLITE.search(sentence))
        if not (found := found or phrases.POINTING_OR_NEVER_MIND.match(sentence, at)):
            continue
        ending = _ENDS.match(sentence, tail := _past(phrases.TAIL, sentence, found.end()))
        # "Don't remember that?" is about the speaker's own memory.
        is_bare = tail == found.end() and not phrases.POLITE.search(sentence)
        if not ending or ("?" in ending[0] and is_bare and "can we" not in found[0].lower()):
            continue
        rest = sentence[ending.end() :]
        if not is_clear and not (is_last and (not rest or phrases.REASON.match(rest))):
            continue
        # "Don't store that, use a hash" is advice.
        is_advice = ending["mark"] == "," and _ADVICE.match(rest) and "remember" not in found[0]
        if is_advice and not phrases.POLITE.search(sentence):
            continue
        follows_words = has_said or any(map(str.isalnum, sentence[_past_lead(sentence, 0) : joint]))
        ahead = phrases.POINTS_AHEAD.search(found[0]) or ending["mark"] in (":", "：")
        has_more = (rest and not phrases.REASON.match(rest)) or not is_last
        if (ahead and has_more) or (rest.lower().startswith("but ") and not follows_words):
            # After a colon it is plain which words are meant. Otherwise they may be on either side.
            heard.hidden.append((start if rest or not follows_words else 0, len(own)))
        else:
            heard.hidden.append((0, end))
            heard.previous |= not follows_words and not phrases.ONLY_AHEAD.search(found[0])
        return True
    return False


def _names(text: str, own: str, start: int, end: int, heard: Heard) -> bool:
    """Take a request that names its subject."""
    sentence = own[start:end].rstrip(".!?。！？ ")
    if len(sentence) > _LONGEST_SENTENCE or phrases.ABOUT_WORDING.search(sentence):
        return False
    is_polite = bool(phrases.POLITE.search(sentence))
    if "?" in own[start + len(sentence) : end] and not is_polite:
        return False
    found = phrases.EVERYTHING.match(sentence, _past_lead(sentence, 0))
    if found and not _trimmed(sentence[found.end() :]):
        heard.everything = True
        heard.hidden.append((0, end))
        return True
    if not (found := _naming(sentence)):
        return False
    at, topic = found.start(), slice(start + found.start("topic"), start + found.end("topic"))
    topics, used = _subjects(re.sub('["“”]', " ", text[topic]).replace("’", "'"))
    position = found.start("topic") + used if used < len(found["topic"]) else found.end()
    rest = sentence[position:].lstrip(" ,;")
    is_idle = not _trimmed(f" {rest}") or phrases.REASON.match(rest)
    if not topics or (phrases.NOT_A_SUBJECT.search(rest) and not is_idle and not is_polite):
        return False
    if found.re not in phrases.NAMING:
        is_plain = is_idle or phrases.UPDATE.match(rest) or ":" in sentence[at:]
        lifts_limit = phrases.A_LIMIT.search(topics[0]) and own[end : end + 80].strip()
        means_else = not is_plain or lifts_limit or phrases.ABOUT_OWN_MEMORY.match(sentence, at)
        is_asked = phrases.POLITE.search(sentence, 0, position)
        if phrases.ABOUT_STORAGE.match(sentence[at:position]) or (means_else and not is_asked):
            return False
    heard.topics += topics
    carries_on = not is_idle and _CARRIES_ON.match(rest) and ":" not in sentence[at:]
    heard.hidden.append((start, start + len(sentence) - len(rest) if carries_on else end))
    return True


def _naming(sentence: str) -> re.Match[str] | None:
    """After another clause, only a wording that can mean nothing else counts, or a "please"."""
    for joint in [0, *(joint.end() for joint in _JOINT.finditer(sentence))][:4]:
        if phrases.REPORTS_SPEECH.search(sentence, 0, joint) or ": " in sentence[:joint]:
            break
        at = _past_lead(sentence, joint)
        is_open = not joint or phrases.POLITE.search(sentence, joint, at)
        for pattern in phrases.NAMING + (phrases.NAMING_OR_SETTING_ASIDE if is_open else []):
            if found := pattern.match(sentence, at):
                return found
    return None


def _subjects(text: str) -> tuple[list[str], int]:
    """The subjects that the text begins with, and how much of it they take up."""
    topics: list[str] = []
    position = 0
    for stop, following in [*(b.span() for b in _BREAK.finditer(text)), (len(text), len(text))]:
        if stop < position or not (piece := _trimmed(text[position:stop])):
            position = max(position, following)
            continue
        if topics:
            another = _ANOTHER_SUBJECT.fullmatch(piece)
            if not another or (_VERB.search(piece) and "that" not in piece):
                break
            piece = (another["topic"] or another["word"]).removeprefix("that ")
        is_vague = re.fullmatch(r"(?i)th(?:is|at)|it|anything|so", piece)
        if is_vague or phrases.NOT_A_SUBJECT.search(piece):
            return [], 0
        if len(piece.split()) > _MOST_WORDS_IN_A_SUBJECT:
            return [], 0
        topics.append(" ".join(piece.split()))
        position = following
    return topics, position


def _trimmed(text: str) -> str:
    """Without the "please" or "for good" at its end."""
    gaps = (gap.start() for gap in re.finditer(r"[ ,]", text))
    return text[: next((n for n in gaps if phrases.TAIL.fullmatch(text, n)), None)].strip(" ,")
