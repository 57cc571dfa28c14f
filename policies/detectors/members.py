"""Read the members of JSON that is written out as text, such as a tool call's arguments."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from policies.detectors.finding import Finding
from policies.detectors.reading import Reading

NAME_LENGTH = 48

_MEMBER = re.compile(
    rf"""(?P<quote>\\?["'])(?P<name>[\w -]{{1,{NAME_LENGTH}}}+)(?P=quote)[ ]?:[ ]?
    (?:(?P=quote)(?P<text>(?:(?!(?P=quote))\\?+[^\n"]){{1,128}}+)(?P=quote)
      | (?P<number>[0-9]++)(?![\w.]))""",
    re.VERBOSE,
)
# Not each underscore: six digits under `pin_code` are most often a postal code.
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|_(?=(?i:pin)$)")


def lead_of(name: str) -> str:
    """A member's name as the words before its value."""
    return f"{_BETWEEN_WORDS.sub(' ', name)}: "


def find_in_members(
    reading: Reading, find: Callable[[Reading], Iterable[Finding]]
) -> Iterator[Finding]:
    """What `find` sees in the values, once no quotes stand between them and their names."""
    if not reading.mentions(('":', "':", '" :')):
        return
    lines, length = [], 0
    starts, values = [], []  # Of each value: where it is in the lines, and in the text.
    for member in _MEMBER.finditer(reading.text):
        lead, group = lead_of(member["name"]), "text" if member["text"] else "number"
        starts.append(length + len(lead))
        values.append(member.span(group))
        lines.append(f"{lead}{member[group]}\n")
        length += len(lines[-1])
    for found in find(Reading("".join(lines))):
        if (index := bisect_right(starts, found.start) - 1) >= 0:
            start, end = values[index]
            shift = start - starts[index]
            if found.end + shift <= end:
                yield replace(found, start=found.start + shift, end=found.end + shift)
