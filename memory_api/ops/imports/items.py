"""An import's options, and the entries that reading a file yields."""

import codecs
import hashlib
import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from memory_api.core.errors import SetupError
from memory_api.core.json_text import deeper_than

DateOrder = Literal["day-first", "month-first"]

# Stands in for what could not be decoded. Unicode reserves it for such private use.
UNDECODABLE = "\uffff"
MARK_UNDECODABLE = "memsteward-mark"
codecs.register_error(MARK_UNDECODABLE, lambda error: (UNDECODABLE, getattr(error, "end", 0)))

# What is left around text that was copied out of a chat or a Markdown page.
CODE_FENCE = re.compile(r"```[a-z]*\s*")

_LONGEST_ID = 100
# Past any setting. From Python 3.12, `json` goes deeper than other code can follow.
_DEEPEST = 256


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """`progress` is given how much has been read, and the total: unpacked bytes, or records."""

    date_order: DateOrder | None = None
    encoding: str | None = None
    owner_field: str | None = None
    text_field: str | None = None
    table: str | None = None  # Or collection, or namespace.
    partial: bool = False  # Accept an export of ours that has no closing line.
    max_unpacked_bytes: int = 1024**3
    max_record_characters: int = 64 * 1024**2
    progress: Callable[[int, int], None] | None = None


@dataclass(frozen=True, slots=True)
class Place:
    """A location in a file. `position` helps where a line holds much; `file` is one of several."""

    line: int | None = None
    position: tuple[str, ...] = ()
    file: str | None = None

    def within(self, what: str, number: int) -> "Place":
        return Place(self.line, (*self.position, f"{what} {number}"), self.file)

    def __str__(self) -> str:
        parts = (self.file, f"line {self.line}" if self.line else None, *self.position)
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True, slots=True)
class Item:
    """A memory to write: `body` is that of POST /v1/memories, without `owner`.

    `former_owner` is what the file calls its owner. The other `former_` fields are the ids in our
    own export, which mean nothing in another tenant.
    """

    body: dict[str, Any]
    place: Place
    former_owner: str | None = None
    former_id: str | None = None
    former_sources: tuple[str, ...] = ()
    was_confirmed: bool = False
    former_revision: int = 1
    former_successor: str | None = None
    former_episode: str | None = None  # The one of which it is a sentence.
    message: int | None = None  # Its number in its conversation.
    by_person: bool = False
    is_archived: bool = False
    is_turn: bool = False  # A user's message, in the chat that `provenance.episode` names.
    owner: str | None = None  # From the owner field.


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that is left out on purpose. Reasons are few, so they can be counted."""

    reason: str
    place: Place


@dataclass(frozen=True, slots=True)
class Broken:
    """Something that could not be read. The cause holds no content."""

    cause: str
    place: Place


@dataclass(frozen=True, slots=True)
class Caveat:
    """A warning about the file as a whole. It is not counted among the outcomes."""

    message: str
    place: Place
    is_cut_short: bool = False


Entry = Item | Skipped | Broken | Caveat


class UnreadableFile(SetupError):
    """The file as a whole is refused."""


class BrokenRecord(ValueError):
    """One record cannot be read. The message holds no content."""


def check_storable(body: dict[str, Any]) -> dict[str, Any]:
    try:
        encoded = json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        encoded = UNDECODABLE.encode()
    except (ValueError, RecursionError):
        raise BrokenRecord("a number is out of range, or values are nested too deeply") from None
    if deeper_than(body, _DEEPEST):
        raise BrokenRecord("values are nested too deeply")
    if UNDECODABLE.encode() in encoded:
        raise BrokenRecord("the text holds a damaged character, or one in another encoding")
    return body


def origin(system: str, *ids: object) -> str:
    """An origin made of the ids that the source gave."""
    steps = (str(step) for step in ids)
    return "/".join([system, *(s if len(s) <= _LONGEST_ID else digest(s) for s in steps)])


def digest(*parts: object) -> str:
    """A hash to serve as the id of a record that has none. Saving the file again keeps it."""
    texts = [unicodedata.normalize("NFKC", " ".join(str(part).split())) for part in parts]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]
