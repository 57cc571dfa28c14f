"""Read and write backup files. docs/reference/backup-files.md gives their fixed layout."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count, groupby
from pathlib import Path
from typing import Any, BinaryIO, Literal
from uuid import UUID, uuid4

from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import MasterKey, WrongMasterKey
from memory_api.core.errors import SetupError
from memory_api.store.maintenance.snapshot import Section

Kind = Literal["data", "keys"]

FORMAT = 1
_MAGIC = b"memsteward-backup\n"
_LONGEST_HEADER = 4096
_FRAME_BYTES = 1 << 20
_SUM_BYTES = 32
_SECTION, _LINES, _END = b"S", b"L", b"E"


@dataclass(frozen=True)
class Header:
    kind: Kind
    deployment: UUID
    schema: str
    created_at: datetime
    wrapped_secret: bytes = b""  # In a key file: the deployment's secret, under the master key.

    def encode(self) -> bytes:
        fields = {
            "format": FORMAT,
            "kind": self.kind,
            "id": str(uuid4()),  # Gives each file a key of its own.
            "deployment": str(self.deployment),
            "schema": self.schema,
            "created_at": self.created_at.isoformat(),
            "wrapped_secret": base64.b64encode(self.wrapped_secret).decode(),
        }
        return json.dumps(fields).encode() + b"\n"


class Writer:
    def __init__(self, file: BinaryIO, header: Header, secret: bytes) -> None:
        encoded = header.encode()
        self._file = file
        self._key = _file_key(secret, encoded)
        self._sum = hashlib.sha256()
        self._frames = count()
        self._write(_MAGIC + encoded)

    def add(self, section: Section, lines: Iterable[bytes | bytearray | memoryview]) -> int:
        """Returns how many lines there were. A frame holds whole lines only."""
        self._frame(_SECTION, json.dumps(vars(section)).encode())
        waiting, written = bytearray(), 0
        for line in lines:
            waiting += line
            written += 1
            if len(waiting) >= _FRAME_BYTES:
                self._frame(_LINES, waiting)
                waiting.clear()
        if waiting:
            self._frame(_LINES, waiting)
        return written

    def finish(self) -> None:
        self._frame(_END, b"")
        self._file.write(self._sum.digest())

    def _frame(self, frame_type: bytes, body: bytes | bytearray) -> None:
        plain = frame_type + zlib.compress(body, 1)
        sealed = primitives.seal(self._key, plain, next(self._frames).to_bytes(8))
        self._write(len(sealed).to_bytes(4) + sealed)

    def _write(self, data: bytes) -> None:
        self._sum.update(data)
        self._file.write(data)


class Reader:
    """An open backup file. Do not trust its `header` until `verify` has passed."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        if file.read(len(_MAGIC)) != _MAGIC:
            raise SetupError(f"{path} is not a memsteward backup, or its start is damaged.")
        self._encoded = file.readline(_LONGEST_HEADER)
        self._start = file.tell()
        self._end = file.seek(0, 2) - _SUM_BYTES
        self.header = self._parse_header()

    def check_sum(self) -> None:
        """The checksum needs no key, so it tells a damaged file from a wrong master key."""
        found, left = hashlib.sha256(), self._end
        self._file.seek(0)
        while left > 0 and (block := self._file.read(min(left, _FRAME_BYTES))):
            found.update(block)
            left -= len(block)
        if self._file.read() != found.digest():
            raise self._damaged()

    def verify(self, secret: bytes) -> None:
        for _ in self._frames(secret):
            pass

    def sections(self, secret: bytes) -> Iterator[tuple[Section, Iterator[bytes]]]:
        """Each section that has lines, and its lines in blocks."""
        for section, blocks in groupby(self._blocks(secret), key=lambda pair: pair[0]):
            yield section, (block for _, block in blocks)

    def share_read(self) -> float:
        return min(1, self._file.tell() / self._end)

    def _blocks(self, secret: bytes) -> Iterator[tuple[Section, bytes]]:
        for frame_type, packed in self._frames(secret):
            if frame_type == _SECTION:
                fields: dict[str, Any] = json.loads(zlib.decompress(packed))
                names = (tuple(fields["columns"]), tuple(fields["primary_key"]))
                section = Section(fields["type"], fields["table"], *names)
            else:
                yield section, zlib.decompress(packed)

    def _frames(self, secret: bytes) -> Iterator[tuple[bytes, bytes]]:
        key = _file_key(secret, self._encoded)
        self._file.seek(self._start)
        for number in count():
            length = int.from_bytes(self._file.read(4))
            if self._file.tell() + length > self._end:
                raise self._damaged()
            try:
                plain = primitives.unseal(key, self._file.read(length), number.to_bytes(8))
            except primitives.BrokenSeal:
                raise self._damaged() from None
            except (MemoryError, OverflowError):
                raise SetupError(
                    f"{self.path} has been altered, or needs more memory than there is: a part of "
                    f"it claims {length:,} bytes."
                ) from None
            if plain[:1] == _END:
                break
            yield plain[:1], plain[1:]
        if self._file.tell() != self._end:
            raise self._damaged()

    def _parse_header(self) -> Header:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            fields = json.loads(self._encoded)
            if fields["format"] > FORMAT:
                raise SetupError(
                    f"{self.path} was written by a newer release of memsteward: upgrade to open it."
                )
            return Header(
                kind=fields["kind"],
                deployment=UUID(fields["deployment"]),
                schema=fields["schema"],
                created_at=datetime.fromisoformat(fields["created_at"]),
                wrapped_secret=base64.b64decode(fields["wrapped_secret"]),
            )
        raise self._damaged()

    def _damaged(self) -> SetupError:
        return SetupError(f"{self.path} is truncated or has been altered: use another copy.")


def _file_key(secret: bytes, header: bytes) -> bytes:
    # The header is thereby authenticated too: with any other, no frame opens.
    return primitives.derive(secret, f"backup/{hashlib.sha256(header).hexdigest()}")


@dataclass(frozen=True)
class Pair:
    """A data file and a key file that are intact, authentic and of one deployment."""

    data: Reader
    keys: Reader
    secret: bytes

    @property
    def keys_are_older(self) -> bool:
        """If so, a missing key does not show that its record was erased."""
        return self.keys.header.created_at < self.data.header.created_at

    def ledger_entries(self) -> Iterator[dict[str, Any]]:
        for section, blocks in self.keys.sections(self.secret):
            if section.type == "ledger":
                yield from (json.loads(line) for block in blocks for line in block.splitlines())


@contextmanager
def verified(data_path: Path, key_path: Path, master_key: MasterKey) -> Iterator[Pair]:
    with ExitStack() as files:
        data, keys = _reader(files, data_path, "data"), _reader(files, key_path, "keys")
        if data.header.deployment != keys.header.deployment:
            raise SetupError(f"{data_path} and {key_path} are backups of different deployments.")
        try:
            secret = master_key.unwrap(keys.header.wrapped_secret, keys.header.deployment.bytes)
        except WrongMasterKey:
            raise SetupError(
                f"{master_key.name} is not the master key that {key_path} was made with: put that "
                "one back or, after a rotation, use a key file made since."
            ) from None
        keys.verify(secret)
        data.verify(secret)
        yield Pair(data, keys, secret)


def _reader(files: ExitStack, path: Path, kind: Kind) -> Reader:
    try:
        reader = Reader(path, files.enter_context(path.open("rb")))
        reader.check_sum()
    except OSError as error:
        raise SetupError(f"{path} cannot be read ({error.strerror or error}).") from None
    if reader.header.kind != kind:
        raise SetupError(f"{path} is a backup of {reader.header.kind}, not of {kind}.")
    return reader
