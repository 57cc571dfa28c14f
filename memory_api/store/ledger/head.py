"""The one object of a ledger in a bucket that changes: a header, and the newest lines."""

import json
import re
from dataclasses import dataclass, field
from io import BytesIO
from typing import Self
from uuid import uuid4

from memory_api.core.bucket import Stored
from memory_api.store.ledger import lines
from memory_api.store.ledger.lines import Mark

HEAD = "head"
SEGMENTS = "segments/"
SEGMENT_NAME = re.compile(rf"{SEGMENTS}(?P<series>(?P<first>\d{{20}})-\w{{8}})/(?P<last>\d{{20}})")


@dataclass(frozen=True)
class Head:
    series: str  # Of the segments that hold the earlier lines. Each rewrite begins another.
    sealed: int = 0  # The last number in those.
    tail: bytes = b""
    version: str = field(default="", compare=False)

    @classmethod
    def of_new_series(cls, first: int) -> Self:
        return cls(f"{first:020}-{uuid4().hex[:8]}")

    @classmethod
    def decode(cls, stored: Stored) -> Self:
        """Raises `ValueError`."""
        header, _, tail = stored.data.partition(b"\n")
        found = re.fullmatch(rb'{"series": "(\d{20}-\w{8})", "sealed": (\d{1,19})}', header)
        if not found or (int(found[2]) and not tail):
            raise ValueError("not a ledger's head")
        return cls(found[1].decode(), int(found[2]), tail, stored.version)

    def encode(self) -> bytes:
        header = json.dumps({"series": self.series, "sealed": self.sealed})
        return f"{header}\n".encode() + self.tail

    @property
    def first(self) -> int:
        return int(self.series[:20])

    @property
    def last_line(self) -> bytes:
        return self.tail[self.tail.rfind(b"\n", 0, -1) + 1 :]

    @property
    def mark(self) -> Mark:
        return lines.mark_of(self.last_line)

    def segment(self, last: int) -> str:
        return f"{SEGMENTS}{self.series}/{last:020}"


def split(data: bytes) -> list[bytes]:
    return BytesIO(data).readlines()
