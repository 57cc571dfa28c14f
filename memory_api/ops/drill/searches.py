"""Look for the marker behind the API: in the tables, in backups, and in the database's files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import UUID

import numpy as np

from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import MasterKey
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.ids import Ref
from memory_api.ops.backups import archive
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.index import Chunk
from memory_api.store.tables.keys import RecordKey, TenantKey, key_place
from memory_api.store.tables.registry import SEALED_TABLES
from memory_api.store.transaction import Transaction

_BLOCK_BYTES = 8 << 20
# Postgres stores a value of more than 2 kB in pieces, so only a needle's start is sure to be whole.
_NEEDLE_BYTES = 1024
# Each page of the WAL starts with a header, which is longer on a segment's first page.
_WAL_PAGE_BYTES, _WAL_HEADER_BYTES, _WAL_FIRST_HEADER_BYTES = 8192, 24, 40


def records_holding(tx: Transaction, space: UUID, text: str) -> set[int]:
    """The ids of the records, hidden or not, that open with today's keys and hold the text."""
    return {
        row.ref.id
        for table in SEALED_TABLES
        for row, payload in unseal_intact(tx, queries.drill.rows(tx, table, space))
        if text in json.dumps(payload)
    }


def vectors_of(tx: Transaction, memory: Ref) -> list[bytes]:
    """The memory's vectors, as Postgres lays them out in a page."""
    chunks = (c for c in queries.drill.rows(tx, Chunk, memory.space) if c.ref == memory)
    return [chunk.vector.to_numpy().astype(np.float16).tobytes() for chunk in chunks]


def is_in_memory(services: Services, memory: Ref) -> bool:
    """Whether this process's copy of the index has a chunk of the memory."""
    copies = (copy for (_, space), copy in services.indexes.all().items() if space == memory.space)
    return any(memory.id in copy.rows.chunks.memory_id for copy in copies)


def keys_of(tx: Transaction, memory: Ref) -> list[bytes]:
    keys = queries.drill.rows(tx, RecordKey, memory.space)
    return [key.wrapped for key in keys if key.ref == memory]


def readable_in_backup(data: Path, keys: Path, master_key: MasterKey) -> str:
    """Every payload in the files of one tenant that any key in the key file opens."""
    with archive.verified(data, keys, master_key) as files:
        rows = list(_rows(files))
    (stored,) = (row for table, _, row in rows if table == TenantKey.__table__.fullname)
    tenant = TenantKeys.unwrapped(master_key, UUID(stored["tenant_id"]), _bytes(stored["wrapped"]))
    record_keys = [
        primitives.unseal(tenant.wrapping, _bytes(row["wrapped"]), _key_place(row))
        for table, _, row in rows
        if table == RecordKey.__table__.fullname
    ]
    opened = []
    for _, place, row in rows:
        for key in record_keys if "sealed" in row else ():
            with suppress(primitives.BrokenSeal):
                bound_to = row.get("original_place", place).encode()
                opened.append(primitives.unseal(key, _bytes(row["sealed"]), bound_to).decode())
    return "\n".join(opened)


def found_in_files(folder: Path, needles: Sequence[bytes]) -> set[bytes]:
    """Those of the values that are in a file of the database, even if Postgres has split them."""
    found: set[bytes] = set()
    window = b""
    # In order, since a value in the WAL may run on from one segment into the next.
    for path in sorted([folder, *folder.rglob("*")]):
        # The server removes files meanwhile.
        with suppress(FileNotFoundError, IsADirectoryError):
            for block in _contents(path):
                window = window[-_NEEDLE_BYTES:] + block
                found.update(needle for needle in needles if needle[:_NEEDLE_BYTES] in window)
    return found


def _contents(path: Path) -> Iterator[bytes]:
    """The file in blocks, without the WAL's page headers, which fall in the midst of values."""
    with path.open("rb") as file:
        if path.parent.name != "pg_wal":
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
            return
        first = file.read(_WAL_PAGE_BYTES)[_WAL_FIRST_HEADER_BYTES:]
        pages = iter(lambda: file.read(_WAL_PAGE_BYTES), b"")
        yield first + b"".join(page[_WAL_HEADER_BYTES:] for page in pages)


def _rows(files: archive.Pair) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each row's table, its `Sealed.place` and its columns as COPY's text."""
    for reader in (files.data, files.keys):
        for section, blocks in reader.sections(files.secret):
            for block in blocks if section.table else ():
                for line in block.decode().removesuffix("\n").split("\n"):
                    row = dict(zip(section.columns, line.split("\t"), strict=True))
                    place = "/".join([section.table, *(row[name] for name in section.primary_key)])
                    yield section.table, place, row


def _key_place(row: dict[str, str]) -> bytes:
    return key_place(Ref(UUID(row["space"]), int(row["record_id"])), int(row["id"]))


def _bytes(field: str) -> bytes:
    return bytes.fromhex(field.removeprefix("\\\\x"))
