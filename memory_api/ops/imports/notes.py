"""Read the notes in a Markdown or text file, and what Claude remembers of its user."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import yaml

from memory_api.ops.imports import fields, markdown, memories
from memory_api.ops.imports.dates import Dates
from memory_api.ops.imports.items import (
    CODE_FENCE,
    Broken,
    BrokenRecord,
    Entry,
    ImportOptions,
    Item,
    Place,
    Skipped,
)
from memory_api.ops.imports.markdown import Note
from memory_api.ops.imports.sources import Source
from retention.sentences import sentences

LONGEST = 2 * 1024**2  # Characters of a Markdown file, which is parsed whole, or of a line of text.

_LONGEST_FRONT_MATTER = 64 * 1024
_FRONT_MATTER = re.compile(r"\s*+--- *+\n(?=\s*+[\w\"' -]++:)(.*?)\n(?:---|\.{3}) *$", re.S | re.M)
_RULE = re.compile(r"[-=*_~#]{3,}")
# Left by fixed-width exports, and by files that were joined.
_PADDING = str.maketrans("", "", "\0\x1a\ufeff")
_MOST_WRAPPED = 200  # Lines.


def read_markdown(
    source: Source, options: ImportOptions, text: IO[str], dates: Dates
) -> Iterator[Entry]:
    try:
        if len(whole := text.read(LONGEST + 1)) > LONGEST:
            raise BrokenRecord(f"the file is over {LONGEST:,} characters; split it")
        shared, body = _front_matter(whole.translate(_PADDING))
        notes = list(markdown.notes_in(body))
    except BrokenRecord as error:
        yield Broken(str(error), Place(1, file=source.member))
    except RecursionError:
        yield Broken("its parts are nested too deeply", Place(1, file=source.member))
    else:
        if not notes:
            yield Skipped("a file without notes", Place(1, file=source.member))
        yield from _entries(notes, shared, source, options, dates)


def read_text(
    source: Source, options: ImportOptions, text: IO[str], dates: Dates
) -> Iterator[Entry]:
    lines: list[str] = []
    number = 0
    while True:
        read, number = text.readline(LONGEST), number + 1
        line = read.translate(_PADDING).strip()
        line = "" if _RULE.fullmatch(line) or CODE_FENCE.fullmatch(line) else line
        if not line or len(read) == LONGEST or len(lines) == _MOST_WRAPPED:
            notes = markdown.of_lines(lines, number - len(lines))
            yield from _entries(notes, {}, source, options, dates)
            lines = []
        if len(read) == LONGEST:
            cause = f"the line is over {LONGEST:,} characters, so reading stopped"
            yield Broken(cause, Place(number, file=source.member))
        if len(read) in (0, LONGEST):
            return
        lines += [line] if line else []


def read_claude_memory(record: dict[str, Any], place: Place, dates: Dates) -> Iterator[Entry]:
    """Its prose has many facts to a paragraph, and each must be erasable by itself."""
    projects = fields.as_object(record.get("project_memories") or {}, "project_memories")
    number = 0
    for project, text in ((None, record.get("conversations_memory")), *projects.items()):
        if len(text := fields.as_text(text or "", "a memory")) > LONGEST:
            raise BrokenRecord(f"a memory is over {LONGEST:,} characters")
        for note in markdown.notes_in(text.translate(_PADDING)):
            about = {"heading": note.heading, "project": project}
            for start, end in sentences(note.text):
                number += 1
                row = {"content": note.text[start:end], **about}
                try:
                    yield memories.read_memory(row, place.within("statement", number), dates)
                except BrokenRecord as error:
                    yield Broken(str(error), place.within("statement", number))
    if not number:
        yield Skipped("an empty memory", place)


def _entries(
    notes: Iterable[Note],
    shared: dict[str, Any],
    source: Source,
    options: ImportOptions,
    dates: Dates,
) -> Iterator[Entry]:
    path = source.path
    location = {"file": path.stem, "folder": path.parts[0] if path.parent.name else None}
    for note in notes:
        place = Place(note.line, file=source.member)
        about = {**shared, "heading": note.heading} if note.heading else shared
        cells = {fields.field_name(name): cell for name, cell in (note.cells or {}).items()}
        text_field = fields.field_name(options.text_field or "")
        text_field = text_field if text_field in cells else ""
        try:
            if text_field or "content" in fields.known_fields(cells):
                entry = memories.read_memory(about | cells, place, dates, text_field or None)
            else:
                entry = memories.read_payload(note.text, about, place, dates)
            if isinstance(entry, Item):
                entry = memories.with_ref(entry, str(path))
                if options.owner_field:
                    owner = fields.owner_in(location | about | cells, options.owner_field)
                    entry = replace(entry, owner=owner)
        except BrokenRecord as error:
            yield Broken(str(error), place)
        else:
            yield entry


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its fields, and the text with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text[:_LONGEST_FRONT_MATTER])):
        return {}, text
    try:
        # An alias can make a short text a vast value.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(found[1])):
            raise yaml.YAMLError
        shared = yaml.load(found[1], yaml.BaseLoader)
    except yaml.YAMLError:
        raise BrokenRecord("the front matter is not plain YAML") from None
    if not isinstance(shared, dict):
        return {}, text
    return shared, "\n" * found[0].count("\n") + text[found.end() :]
