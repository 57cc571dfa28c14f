"""Public ids. Each contains its record's space, so that a look-up touches one shard."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol, TypeVar
from uuid import UUID

from memory_api.core.errors import NotFound

Prefix = Literal["mem", "run", "ctx", "cache", "note"]

_BODY = re.compile(r"[a-z2-7]{39}")
_DIGITS = "abcdefghijklmnopqrstuvwxyz234567"
_DIGIT_PAIRS = [first + second for first in _DIGITS for second in _DIGITS]
_AS_BASE_32 = str.maketrans(_DIGITS, "0123456789abcdefghijklmnopqrstuv")

DEFAULT_TENANT = "default"  # Made by the first start, and meant wherever none is named.


class Ref(NamedTuple):
    """A record's address. Ids rise within a space, and no two of its records share one."""

    space: UUID
    id: int

    def public(self, prefix: Prefix) -> str:
        """Base32 of the space and the id. The standard library's takes five times as long."""
        stem, last_bits = _stem(self.space.int)
        bits = (last_bits << 64 | self.id) << 3
        pairs = [_DIGIT_PAIRS[bits >> shift & 1023] for shift in range(60, -1, -10)]
        return f"{prefix}_{stem}{''.join(pairs)}"

    @classmethod
    def parse(cls, public_id: str, prefix: Prefix) -> "Ref":
        """A malformed id is simply one that does not exist."""
        given, _, body = public_id.partition("_")
        if given == prefix and _BODY.fullmatch(body):
            bits, padding = divmod(int(body.translate(_AS_BASE_32), 32), 8)
            space, record_id = divmod(bits, 2**64)
            if not padding and record_id < 2**63:
                return cls(UUID(int=space), record_id)
        raise NotFound


@lru_cache(maxsize=256)
def _stem(space: int) -> tuple[str, int]:
    """The digits that a space's ids share, and its three bits that are left over."""
    return "".join(_DIGITS[space >> shift & 31] for shift in range(123, 2, -5)), space & 7


def space_text(space: UUID) -> str:
    """`str(space)`, which opening each of a space's rows needs twice."""
    return _text(space.int)


@lru_cache(maxsize=256)
def _text(space: int) -> str:
    return str(UUID(int=space))


def stem_of_ids(space: UUID) -> str:
    """What follows the prefix in every public id of a space: 125 of its 128 bits."""
    return Ref(space, 0).public("mem").removeprefix("mem")[:26]


def parse_uuid(public_id: str) -> UUID:
    """The id of a tenant-wide thing, such as a key or an erasure."""
    try:
        return UUID(public_id)
    except ValueError:
        raise NotFound from None


class _InSpace(Protocol):
    @property
    def space(self) -> UUID: ...


_Item = TypeVar("_Item", bound=_InSpace)


def by_space(items: Iterable[_Item]) -> dict[UUID, list[_Item]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.space].append(item)
    return dict(grouped)
