"""Part Markdown into notes: one for each list item, paragraph, table row and block of code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from memory_api.ops.imports.items import BrokenRecord

_ENDS_SENTENCE = re.compile(r"[.!?。！？…][\"'”’)*_]*$")

_DEEPEST = 64  # The parser drops what is nested further.
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table").disable("reference")
_PARSER.core.ruler.disable("inline")  # Text is kept as it was written.
_EMPHASIZED = re.compile(r"(\*{1,3}|_{1,3})([^*_\n]+)\1:?")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])(?:\s+|$)|[•◦▪‣]\s*")
_LONGEST_LABEL = 4  # Words.


class Note(NamedTuple):
    """`cells` are those of a table's row, by column."""

    text: str
    line: int
    heading: str | None = None
    cells: dict[str, str] | None = None


def notes_in(text: str) -> Iterator[Note]:
    tokens = _PARSER.parse(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        raise BrokenRecord("lists or quotations are nested too deeply")
    heading = None
    for block in SyntaxTreeNode(tokens).children:
        if (title := _title(block)) is not None:
            heading = title or None
        elif block.type == "paragraph" and (label := _emphasized_label(_lines(block)[0])):
            heading = label
            under = _of_paragraph(_lines(block)[1:], _line(block) + 1)
            yield from (note._replace(heading=heading) for note in under)
        else:
            yield from (note._replace(heading=note.heading or heading) for note in _notes(block))


def _title(block: SyntaxTreeNode) -> str | None:
    if block.type != "heading":
        return None
    text = _text(block)
    # A rule directly under a paragraph makes it a heading, which its writer seldom means.
    if not block.markup.startswith("#") and ("\n" in text or _ENDS_SENTENCE.search(text)):
        return None
    return text.strip("*_: ")


def _emphasized_label(line: str) -> str | None:
    """A short line in bold or italics serves as a heading too."""
    found = _EMPHASIZED.fullmatch(line)
    return found[2].removesuffix(":") if found and _is_label(found[2]) else None


def _of_paragraph(lines: list[str], first: int) -> Iterator[Note]:
    ends = [bool(_ENDS_SENTENCE.search(line)) for line in lines]
    is_prose = not all(ends) and ends[-1]
    return of_lines([" ".join(lines)] if is_prose else lines, first)


def _notes(block: SyntaxTreeNode) -> Iterator[Note]:
    if block.type in ("paragraph", "heading"):
        yield from _of_paragraph(_lines(block), _line(block))
    elif block.type == "list_item":
        yield from _of_item(block)
    elif block.type == "table":
        yield from _rows(block)
    elif block.type == "fence" and block.info.strip() in ("markdown", "md") and not block.level:
        for note in notes_in(block.content):  # As it was copied out of a chat.
            yield note._replace(line=note.line + _line(block))
    elif block.type in ("fence", "code_block", "html_block"):
        text = block.content
        if block.type == "html_block" and text.lstrip().startswith("<!--"):
            text = text.partition("-->")[2]
        if text.strip():
            yield Note(text.strip("\n").rstrip(), _line(block))
    else:
        for child in block.children:
            yield from _notes(child)


def of_lines(lines: list[str], first: int) -> Iterator[Note]:
    """The notes in lines that no blank one parts."""
    if _is_wrapped(lines):
        yield Note(" ".join(lines), first)
    else:
        for number, line in enumerate(lines, first):
            if text := line[bullet.end() :] if (bullet := _BULLET.match(line)) else line:
                yield Note(text, number)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether these lines are prose that was broken to fit a width, and not one note each."""
    full = lines[:-1]
    return (
        bool(full)
        and not any(map(_BULLET.match, lines))
        and min(map(len, full)) >= max(40, max(map(len, lines)) * 2 / 3)
        and not all(map(_ENDS_SENTENCE.search, full))
        and (bool(_ENDS_SENTENCE.search(lines[-1])) or _runs_on(lines))
    )


def _runs_on(lines: list[str]) -> bool:
    return not lines[0][:1].islower() and any(line[:1].islower() for line in lines[1:])


def _of_item(item: SyntaxTreeNode) -> Iterator[Note]:
    """A label such as "Allergies" leads each item under it, which would mean little alone."""
    own = [child for child in item.children if child.type == "paragraph"]
    text = "\n".join(" ".join(_lines(paragraph)) for paragraph in own)
    under = [note for c in item.children if c.type != "paragraph" for note in _notes(c)]
    label = text.strip("*_: ")
    if under and label and (text.rstrip("*_").endswith(":") or _is_label(label)):
        yield from (note._replace(text=f"{label}: {note.text}") for note in under)
        return
    if text:
        yield Note(text, _line(item))
    yield from under


def _is_label(text: str) -> bool:
    return len(text.split()) <= _LONGEST_LABEL and not _ENDS_SENTENCE.search(text)


def _rows(table: SyntaxTreeNode) -> Iterator[Note]:
    header, *rows = (row for part in table.children for row in part.children)
    names = [_text(cell) for cell in header.children]
    for row in rows:
        pairs = zip(names, map(_text, row.children), strict=False)
        if filled := [(name, cell) for name, cell in pairs if cell]:
            text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in filled)
            yield Note(text, _line(row), cells=dict(filled))


def _text(block: SyntaxTreeNode) -> str:
    return "".join(child.content for child in block.children).strip()


def _lines(block: SyntaxTreeNode) -> list[str]:
    return [line.strip() for line in _text(block).split("\n")]


def _line(block: SyntaxTreeNode) -> int:
    return block.map[0] + 1 if block.map else 1
