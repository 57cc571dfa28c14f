"""One ledger entry as a line of JSON that ends with a CRC-32 of the whole file up to there.

So the last line vouches for every byte before it, and one pass with no parsing checks a ledger.
The checksum finds damage. It is no defence against someone who may write the file.
"""

import json
import re
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

FORMAT = 1

Entry = dict[str, Any]


class Mark(NamedTuple):
    """A place in a ledger. The checksum, if known, tells that ledger from any other."""

    sequence: int = 0
    checksum: int | None = None


ENDING_LENGTH = len(b'01234567"}\n')
_ENDING = re.compile(rb'[0-9a-f]{8}"}\n')


def encode(entry: Entry, sequence: int, previous: bytes) -> bytes:
    """`previous` is the line before, or empty for the first."""
    fields = {"format": FORMAT, "sequence": sequence, **entry, "crc": ""}
    body = json.dumps(fields, default=str).encode().removesuffix(b'"}')
    return body + b'%08x"}\n' % zlib.crc32(body, _crc_after(previous))


def encode_all(entries: Iterable[Entry], previous: bytes) -> bytes:
    data = bytearray()
    for sequence, entry in enumerate(entries, sequence_of(previous) + 1):
        previous = encode(entry, sequence, previous)
        data += previous
    return bytes(data)


def decode(line: bytes) -> Entry:
    entry: Entry = json.loads(line)
    del entry["crc"]
    return entry


def sequence_of(line: bytes) -> int:
    """0 for no line. It reads only the start, since a line can list thousands of ids."""
    if found := re.match(rb'{"format": \d+, "sequence": (\d+),', line):
        return int(found[1])
    if line:
        raise ValueError("not a ledger line")
    return 0


def mark_of(line: bytes) -> Mark:
    return Mark(sequence_of(line), stated_crc(line)) if line else Mark()


def stated_crc(line: bytes) -> int:
    if not _ENDING.fullmatch(line[-ENDING_LENGTH:]):
        raise ValueError("not a ledger line")
    return int(line[-ENDING_LENGTH:][:8], 16)


def follows(line: bytes, previous: bytes) -> bool:
    """Whether the line is as it was written, after that one."""
    try:
        return zlib.crc32(line[:-ENDING_LENGTH], _crc_after(previous)) == stated_crc(line)
    except ValueError:
        return False


def _crc_after(line: bytes) -> int:
    return zlib.crc32(line[-ENDING_LENGTH:], stated_crc(line)) if line else 0
