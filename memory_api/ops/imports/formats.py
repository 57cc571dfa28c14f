"""Read files as a stream of items. Their content tells JSON and CSV apart: suffixes mislead."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Protocol

from memory_api.ops.imports import csv_records, json_records, notes, shapes
from memory_api.ops.imports.dates import Dates
from memory_api.ops.imports.export_check import ExportCheck
from memory_api.ops.imports.items import (
    CODE_FENCE,
    Broken,
    Caveat,
    DateOrder,
    Entry,
    ImportOptions,
    Place,
    Skipped,
    UnreadableFile,
)
from memory_api.ops.imports.sources import MARKDOWN_SUFFIXES, TEXT_SUFFIXES, Source, open_sources

_HEAD = 1024**2
_LINES_SEARCHED = 20
_MARKDOWN_LINE = re.compile(r"#{1,6} \S|\|? ?:?-{3,}:? ?\||\s+[-*+] \S")
_TABBED = re.compile(r"[\w\"]\t")
_MARKDOWN_OPENING = re.compile(r"---$|[-*+] \S")
_JSON_FIRST_LINE = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{|"|$)|//|/\*)')
_JSON_OPENING = re.compile(r'\s*(?:(?://.*|/\*[\s\S]*?\*/)\s*)*+(\{\s*["}/]|\[\s*[\[{"\]/])')


class _Empty(UnreadableFile):
    """Among other files, it is only skipped."""


class Format(Protocol):
    def __call__(self, text: IO[str], dates: Dates) -> Iterator[Entry]: ...


def read_items(path: Path, options: ImportOptions | None = None) -> Iterator[Entry]:
    """An entry for everything in the file, the zip or the folder, in order.

    If it is refused as a whole, raises UnreadableFile.
    """
    options = options or ImportOptions()
    report = options.progress or (lambda read, total: None)
    with open_sources(path, options) as found:
        others = [each for each in found if not isinstance(each, Source)]
        sources: list[tuple[Source, Format]] = []
        for source in (each for each in found if isinstance(each, Source)):
            try:
                sources.append((source, detect_format(source, options)))
            except UnreadableFile as refusal:
                if len(found) == 1:
                    raise
                place, is_empty = Place(file=source.member), isinstance(refusal, _Empty)
                others.append(
                    Skipped("an empty file", place) if is_empty else Broken(str(refusal), place)
                )
        for source, read in () if options.partial else sources:
            _require_closing_line(source, read)
        total = sum(source.size for source, _ in sources)
        done = 0
        for source, read in sources:
            if not (options.encoding or source.encoding.startswith("utf")):
                guess = f"read as {source.encoding}; if that is wrong, give --encoding"
                yield Caveat(guess, Place(file=source.member or source.path.name))
            position = 0
            with source.open() as text:
                for entry in read(text, Dates(options.date_order, _survey(source, read))):
                    if position != (position := text.buffer.tell()):
                        report(done + position, total)
                    yield entry
            done += source.size
        report(total, total)
        yield from others


def _require_closing_line(source: Source, read: Format) -> None:
    """Read what may be our own export to its end, before any of it is imported."""
    with source.open() as text:
        if '"revision"' not in text.read(_HEAD):
            return
    with source.open() as text:
        for entry in read(text, Dates(order=None)):
            if isinstance(entry, Caveat) and entry.is_cut_short:
                raise UnreadableFile(
                    f"{entry.place}: {entry.message}. Nothing was imported: export again, or "
                    "give --partial to import what is there."
                )


def _survey(source: Source, read: Format) -> Callable[[], set[DateOrder]]:
    def proven_orders() -> set[DateOrder]:
        dates = Dates(order=None)
        with source.open() as text:
            deque(read(text, dates), maxlen=0)
        return dates.proven

    return proven_orders


def detect_format(source: Source, options: ImportOptions) -> Format:
    with source.open() as text:
        head = text.read(_HEAD)
    lines = head.split("\n")
    filled = [line.rstrip() for line in lines if line.strip() and not CODE_FENCE.fullmatch(line)]
    if not filled and len(head) < _HEAD:
        raise _Empty("The file is empty.")
    first = filled[:_LINES_SEARCHED]
    is_markdown = source.suffix in MARKDOWN_SUFFIXES
    # Notes may quote JSON, or start with a link such as [[Home]].
    is_named_notes = is_markdown or source.suffix in TEXT_SUFFIXES
    may_be_json = not (is_named_notes and first) or _JSON_FIRST_LINE.match(first[0])
    if may_be_json and _is_json_lines(first):
        return partial(_read_json, source, json_records.read_lines, options)
    if may_be_json and (not filled or _JSON_OPENING.match("\n".join(filled))):
        return partial(_read_json, source, json_records.read_document, options)
    if is_markdown:
        return partial(notes.read_markdown, source, options)
    return _table_or_notes(source, options, lines, first)


def _table_or_notes(
    source: Source, options: ImportOptions, lines: list[str], first: list[str]
) -> Format:
    """Only its name tells notes from a table whose header is unknown, which must be refused."""
    header = csv_records.find_header(lines, options.text_field)
    is_text = source.suffix in TEXT_SUFFIXES
    table = header if header and csv_records.is_table(lines, header) else None
    has_columns = table and len(table.names) > 1 and table.separator != "|"
    is_marked_up = _MARKDOWN_OPENING.match(first[0]) or any(map(_MARKDOWN_LINE.match, first))
    if is_marked_up and not has_columns and (is_text or not source.suffix):
        return partial(notes.read_markdown, source, options)
    if header and (table or not is_text):
        return partial(_read_csv, source, header, options)
    has_tabs = len(first) > 1 and all(map(_TABBED.search, first))
    if is_text and not has_tabs and (source.member or not options.text_field):
        return partial(notes.read_text, source, options)
    raise UnreadableFile(
        "The file is not JSON or JSON Lines, nor CSV with a header that names a"
        f" {options.text_field or 'content, memory or text'} column. Name the column with"
        " --text-field, or if the file is plain notes, end its name in .txt or .md."
    )


def _is_json_lines(lines: list[str]) -> bool:
    """Whether a line is a whole object, and is not inside something that an earlier one opens."""
    for line in lines:
        if _is_json_object(line.removesuffix(",")):
            return True
        if line.endswith(("{", "[")) or line.lstrip().startswith(("[{", "[ {")):
            return False
    return False


def _is_json_object(line: str) -> bool:
    try:
        return line.startswith("{") and bool(json.loads(line))
    except (ValueError, RecursionError):
        return False


def _read_csv(
    source: Source, header: csv_records.Header, options: ImportOptions, text: IO[str], dates: Dates
) -> Iterator[Entry]:
    records = shapes.Records(options, dates)
    for row in csv_records.read_rows(text, header, source.member):
        yield from records.of_row(*row) if isinstance(row, tuple) else [row]


def _read_json(
    source: Source, read: json_records.Reader, options: ImportOptions, text: IO[str], dates: Dates
) -> Iterator[Entry]:
    records, export = shapes.Records(options, dates), ExportCheck()
    for found in read(text, source.member, options.max_record_characters):
        if isinstance(found, Broken):
            yield found
            continue
        record, place = found
        yield from records.of_json(record, place)
        if isinstance(record, dict) and record.get("type"):
            yield from export.line(record, place, is_memory=shapes.is_exported(record))
    yield from export.finish()
