"""Read the rows of a CSV file, finding its separator and its header line."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

from memory_api.ops.imports.fields import ALIASES, field_name, known_fields
from memory_api.ops.imports.items import CODE_FENCE, Broken, BrokenRecord, Place, Skipped

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 50
_LONGEST_SAMPLE = 10_000
_LONGEST_LINE = 4 * 1024**2

Row = tuple[dict[str, str], Place]


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    names: list[str]


def find_header(lines: list[str], text_field: str | None = None) -> Header | None:
    """The line that names most fields, if content is among them. A title may name one too."""
    candidates = []
    for number, line in enumerate(lines[:_LINES_SEARCHED], start=1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                names = [field_name(cell) for cell in cells]
                candidates.append(Header(number, separator, names))
    if text_field:
        wanted = {field_name(text_field), field_name(text_field.partition(".")[0])}
        named = (header for header in candidates if wanted & {*header.names})
        return max(named, key=lambda h: (_likeness(h)[0], len(h.names)), default=None)
    best = max(candidates, key=_likeness, default=None)
    return best if best and "content" in known_fields(best.names) else None


def is_table(lines: list[str], header: Header) -> bool:
    """Whether the lines under it fit it. Notes too can have a line that says "Notes"."""
    cells = [
        next(csv.reader([line[:_LONGEST_SAMPLE]], delimiter=header.separator), [])
        for line in lines[header.line : header.line + _LINES_SEARCHED]
        if line.strip()
    ]
    if len(header.names) > 1:
        return 2 * sum(len(row) == len(header.names) for row in cells) > len(cells)
    is_first = not any(line.strip() for line in lines[: header.line - 1])
    return is_first and all(len(row) == 1 for row in cells)


def _likeness(header: Header) -> tuple[int, int]:
    known = known_fields(header.names)
    # The earliest line wins a tie, unless a later one has a surer name for the content.
    return len(known), ALIASES["content"][::-1].index(
        known["content"]
    ) if "content" in known else -1


def read_rows(text: IO[str], header: Header, file: str | None) -> Iterator[Row | Skipped | Broken]:
    # The limit belongs to the process, and its default is less than a memory may hold.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    lines = iter(lambda: text.readline(_LONGEST_LINE), "")
    for number, line in enumerate(islice(lines, header.line), start=1):
        is_blank = not line.strip().strip(f'{_SEPARATORS}" ') or CODE_FENCE.fullmatch(line)
        if number < header.line and not is_blank and not line.lower().startswith("sep="):
            yield Skipped("a line above the header", Place(number, file=file))
    row_length = 0

    def counted(line: str) -> str:
        """Quoted cells can spread one row over any number of lines."""
        nonlocal row_length
        row_length += len(line)
        if row_length >= _LONGEST_LINE:
            raise BrokenRecord(f"the row is over {_LONGEST_LINE:,} characters, so reading stopped")
        return line

    rows = csv.reader(
        map(counted, lines), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    while True:
        place, row_length = Place(header.line + rows.line_num + 1, file=file), 0
        try:
            cells = [cell.strip().strip("\ufeff\x1a") for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error:
            last = header.line + rows.line_num
            yield Broken(f"a quotation mark is unmatched in a row that runs to line {last}", place)
        except BrokenRecord as error:
            yield Broken(str(error), place)
            return
        else:
            if any(cells) and not CODE_FENCE.fullmatch("".join(cells)):
                yield _row(cells, header, place)


def _row(cells: list[str], header: Header, place: Place) -> Row | Skipped | Broken:
    if [field_name(cell) for cell in cells] == header.names:
        return Skipped("a repeated header", place)
    if any(cells[len(header.names) :]):
        cause = f"the row has {len(cells)} cells and the header {len(header.names)}"
        return Broken(f"{cause}; put text that holds the separator in quotation marks", place)
    row: dict[str, str] = {}
    for number, (name, cell) in enumerate(zip(header.names, cells, strict=False), start=1):
        if cell:
            row[name if name and name not in row else f"{name or 'column'}_{number}"] = cell
    return row, place
