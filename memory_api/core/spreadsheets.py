"""Write CSV in which no cell can be taken for a formula."""

import csv
import io
import unicodedata
from collections.abc import Iterable


def header(columns: Iterable[str]) -> bytes:
    return "\N{BYTE ORDER MARK}".encode() + encoded([columns])  # Or Excel guesses the encoding.


def encoded(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode()


def as_text(cell: str) -> str:
    """Spreadsheets pass over leading space, and some take full-width signs for the plain ones."""
    first = next((char for char in cell if char.isprintable() and not char.isspace()), "")
    is_formula = unicodedata.normalize("NFKC", first) in ("=", "+", "-", "@")
    return f"'{cell}" if is_formula or cell.startswith(("\t", "\r", "\n")) else cell
