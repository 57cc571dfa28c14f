"""Split a text into sentences in any script, and choose the wordings that count as quotes."""

import re
import unicodedata
from collections.abc import Iterator

from retention.json_text import Range
from retention.phrases import UNSPACED
from retention.pleasantries import is_pleasantry

MARKER = "[erased]"

_LONG_WORD = 17  # Such as a link or a code, which is a quote by itself.
_BREAK = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|Sr|vs))(?<!\b(?:Mrs|e\.g|i\.e))(?<!\bProf)"
    r"(?<!\.)\.++[\"'”’»)*_]*+(?=\s)"
    r"|(?<![!?…])[!?…]++[\"'”’»)*_]*+(?=\s|[^\x00-\u0dff])"
    r"|[。！？｡।॥؟۔։።။។]++[”’」』）]*+"
    r"|\n"
    r"|(?<=[\u0e00-\u0eff]) (?=[\u0e00-\u0eff])"  # Thai and Lao end a sentence with a space.
    # A capital letter ends a sentence, as in "hepatitis B.", if no name follows it.
    r"|\.(?= (?:I|My|We|He|She|It|They|The|This|That|Her|His|Our)\b)"
)
_MARKERS = re.compile(rf"(?:{re.escape(MARKER)}\s++)++(?=.)")
_HEADING = re.compile(r"#+ .{1,40}|(?:[*-] )?\*\*[^*]{1,40}\*\*|.{1,40}:\**")
_LABEL = re.compile(r"((?:[^\W\d][\w.'’-]{0,30} ){0,2}[^\W\d][\w.'’-]{0,30})(?:: +|：)")


def sentences(text: str) -> Iterator[Range]:
    """The start and end of each, with its closing punctuation and without the space around it."""
    start = 0
    for end in (*(found.end() for found in _BREAK.finditer(text)), len(text)):
        if sentence := (part := text[start:end]).strip():
            first = start + len(part) - len(part.lstrip())
            # A redacted sentence takes its full stop along, and so seems to begin the next one.
            if (gone := _MARKERS.match(sentence)) and not sentence[gone.end()].islower():
                yield first, first + len(gone[0].rstrip())
                yield first + gone.end(), first + len(sentence)
            else:
                yield first, first + len(sentence)
        start = end


def wordings(text: str) -> Iterator[str]:
    """The text and each of its sentences that says something, in each form that a quote takes."""
    text = unicodedata.normalize("NFC", text.strip())
    parts = [text[start:end] for start, end in sentences(text)]
    telling = [part for part in parts if not _is_small_talk(part)]
    for part in [text, *telling] if telling and len(parts) > 1 else telling:
        for form in {part, unlabelled(part)}:
            if _is_long_enough(core := bare(form)):
                yield from (form, core)


def headings(text: str) -> Iterator[str]:
    """The wordings of a longer text's titles and lead-ins, such as "Next steps:"."""
    parts = [text[start:end] for start, end in sentences(text)]
    for part in parts if len(parts) > 1 else ():
        if _HEADING.fullmatch(part):
            yield from wordings(part)


def says_something(sentence: str) -> bool:
    """Whether it has two words or more, and is no pleasantry."""
    return _is_long_enough(bare(sentence)) and not _is_small_talk(sentence)


def is_statement(name: str, value: object) -> bool:
    """Whether an object's key tells something, where "first name" or `home_city` only labels."""
    spaced, characters = UNSPACED.subn(" ", name)
    is_long = _words(spaced) + characters / 2 >= 3
    is_whole = value is None or isinstance(value, bool) or name.endswith(tuple(".!?。"))
    return is_long or (is_whole and _words(spaced) + characters / 2 >= 2)


def unlabelled(sentence: str) -> str:
    """Without a leading `Speaker:`."""
    label = _LABEL.match(sentence)
    is_name = label and not any(word.islower() for word in label[1].split()[1:])
    return sentence[label.end() :] if label and is_name else sentence


def bare(text: str) -> str:
    """Without the punctuation, bullets and emoji around it."""
    start, end = 0, len(text)
    while end and _is_decoration(text[end - 1]):
        end -= 1
    while start < end and _is_decoration(text[start]) and text[start] != MARKER[0]:
        start += 1
    return text[start:end]


def _is_decoration(char: str) -> bool:
    category = unicodedata.category(char)
    return char.isspace() or category[0] == "P" or category == "So" or char == "\ufe0f"


def _is_small_talk(sentence: str) -> bool:
    said = unlabelled(sentence)
    # "Pregnant: yes" is a field, where "Mel: Yes." is a speaker.
    is_field = said != sentence and bare(said) in ("yes", "no", "true")
    return not is_field and is_pleasantry(said)


def _is_long_enough(core: str) -> bool:
    core = core.replace(MARKER[:-1], " ")
    if len(core) >= _LONG_WORD or _words(core) >= 2:
        return True
    spaced, characters = UNSPACED.subn(" ", core)
    return characters + 2 * _words(spaced) >= 4


def _words(text: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in text.split())
