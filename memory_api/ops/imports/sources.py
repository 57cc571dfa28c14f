"""Open the file to import, or those in a folder or a zip."""

import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from memory_api.ops.imports import encoding
from memory_api.ops.imports.items import (
    MARK_UNDECODABLE,
    Broken,
    ImportOptions,
    Place,
    Skipped,
    UnreadableFile,
)

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
TEXT_SUFFIXES = (".txt", ".text")
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e)\.\w+", re.IGNORECASE)
_DEEPEST_ZIP = 3
_NOTHING = "holds no JSON, JSON Lines, CSV, Markdown or text file."


@dataclass(frozen=True)
class Source:
    """One file, which can be read more than once. `member` is its path in a folder or a zip."""

    open_bytes: Callable[[], IO[bytes]]
    size: int
    path: PurePosixPath
    member: str | None
    given_encoding: str | None

    @cached_property
    def encoding(self) -> str:
        with self.open_bytes() as stream:
            return encoding.detect(stream, self.given_encoding)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with (
            self.open_bytes() as stream,
            io.TextIOWrapper(stream, self.encoding, MARK_UNDECODABLE) as text,
        ):
            yield text


Found = Source | Skipped | Broken


@contextmanager
def open_sources(path: Path, options: ImportOptions) -> Iterator[list[Found]]:
    """A failure to read, now or in the block, is UnreadableFile."""
    try:
        with ExitStack() as opened:
            yield _Finder(options, opened).at(path)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise UnreadableFile(f"{path} is a damaged zip; download it again.") from None
    except OSError as error:
        name = error.filename if isinstance(error.filename, str) else path
        raise UnreadableFile(f"{name} cannot be read: {error.strerror or 'damaged'}.") from None


class _Finder:
    def __init__(self, options: ImportOptions, opened: ExitStack) -> None:
        self._options, self._opened = options, opened
        self._unpacked = 0  # By all zips together, at any depth.

    def at(self, path: Path) -> list[Found]:
        if path.is_dir():
            found, holder = self._in_folder(path), "folder"
        elif path.exists() and not path.is_file():
            raise UnreadableFile(f"{path} is not a regular file or a folder.")
        else:
            with path.open("rb") as stream:
                if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
                    return [self._file(path, None)]
            found, holder = self._in_zip(path, PurePosixPath(), depth=1), "zip"
        if all(isinstance(each, Skipped) for each in found):
            raise UnreadableFile(f"The {holder} {_NOTHING}")
        return found

    def _file(self, path: Path, member: str | None) -> Source:
        name, size = PurePosixPath(member or path.name), path.stat().st_size
        return Source(partial(_open_bytes, path), size, name, member, self._options.encoding)

    def _in_folder(self, folder: Path) -> list[Found]:
        """Links are not followed, since they may lead out of it."""
        names: list[PurePosixPath] = []
        for parent, folders, files in os.walk(folder, onerror=_reraise):
            folders[:] = [name for name in folders if not name.startswith(".")]
            names += (PurePosixPath(Path(parent, name).relative_to(folder)) for name in files)
        names = sorted(filter(_is_visible, names))
        wanted = _wanted(names)
        found: list[Found] = []
        for name in names:
            file, place = folder / name, Place(file=str(name))
            if name not in wanted or file.is_symlink() or not file.is_file():
                found.append(Skipped("another file in the folder", place))
            elif name.suffix.lower() != ".zip":
                found.append(self._file(file, str(name)))
            else:
                try:
                    found += self._in_zip(file, name, depth=1)
                except zipfile.BadZipFile:
                    found.append(Broken("the zip is damaged", place))
                except UnreadableFile as refusal:
                    found.append(Broken(str(refusal), place))
        return found

    def _in_zip(self, file: Path | IO[bytes], within: PurePosixPath, depth: int) -> list[Found]:
        if depth > _DEEPEST_ZIP:
            raise UnreadableFile(f"Zips are nested more than {_DEEPEST_ZIP} deep; unpack them.")
        with _as_damage():
            archive = self._opened.enter_context(zipfile.ZipFile(file))
        if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
            raise UnreadableFile("This is a workbook or an office document; save it as CSV.")
        members = [
            (name, member)
            for member in sorted(archive.infolist(), key=lambda member: member.filename)
            for name in [PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))]
            if _is_visible(name) and not member.filename.endswith(("/", "\\"))
        ]
        wanted = _wanted([name for name, _ in members])
        # zipfile stops at the size that a member declares, so a false one cannot get past this.
        self._unpacked += sum(member.file_size for name, member in members if name in wanted)
        if self._unpacked > (limit := self._options.max_unpacked_bytes):
            raise UnreadableFile(
                f"The zip unpacks to {self._unpacked:,} bytes, past the limit of {limit:,};"
                " if you trust it, unpack it and import the files."
            )
        found: list[Found] = []
        for number, (name, member) in enumerate(members, start=1):
            if name in wanted:
                found += self._member(archive, member, within / name, depth)
            else:
                found.append(Skipped("another file in the zip", Place().within("file", number)))
        return found

    def _member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: PurePosixPath, depth: int
    ) -> list[Found]:
        # For other methods zipfile unpacks a whole block at once, however large it turns out to be.
        is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not is_usual:
            raise UnreadableFile(
                "The zip has a password or an unusual compression; unpack it first."
            )
        with _as_damage():
            stream = archive.open(member)
        with stream:
            if name.suffix.lower() != ".zip":
                open_bytes = partial(archive.open, member)
                return [
                    Source(open_bytes, member.file_size, name, str(name), self._options.encoding)
                ]
            # A zip is read out of order, and each step back would unpack it from its start.
            copy = self._opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
        return self._in_zip(copy, name, depth + 1)


def _wanted(names: Sequence[PurePosixPath]) -> set[PurePosixPath]:
    """Of a chat export, only its chats and memories: the rest is the account and attachments."""
    if chats := {name for name in names if _CONVERSATIONS.fullmatch(name.name)}:
        exports = {name.parent for name in chats}
        beside = {n for n in names if n.name.lower() == "memories.json" and n.parent in exports}
        return chats | beside | _wanted([n for n in names if exports.isdisjoint(n.parents)])
    zips = {name for name in names if name.suffix.lower() == ".zip"}
    if chats := {name for name in zips if name.name.lower().startswith("conversations")}:
        return chats
    data = {name for name in names if name.suffix.lower() in _DATA_SUFFIXES} | zips
    notes = {name for name in names if name.suffix.lower() in MARKDOWN_SUFFIXES + TEXT_SUFFIXES}
    return data | {name for name in notes if not (data and _ABOUT_THE_DATA.fullmatch(name.name))}


def _is_visible(name: PurePosixPath) -> bool:
    return not any(part.startswith(".") and part != ".." for part in name.parts)


@contextmanager
def _as_damage() -> Iterator[None]:
    """How zipfile meets a version, a flag, a name or an offset that makes no sense."""
    try:
        yield
    except (NotImplementedError, ValueError, OverflowError, IndexError):
        raise zipfile.BadZipFile from None


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _reraise(error: OSError) -> None:
    raise error
