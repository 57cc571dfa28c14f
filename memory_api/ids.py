"""Public ids. Each contains its record's space, so that a look-up touches one shard."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol, TypeVar
from uuid import UUID

from memory_api.errors import NotFound

Prefix = Literal["mem", "run", "ctx", "cache", "note"]

_BODY = re.compile(r"[a-z2-7]{39}")


class Ref(NamedTuple):
    """A record's address. Ids rise within a space, and no two of its records share one."""

    space: UUID
    id: int

    def public(self, prefix: Prefix) -> str:
        raw = self.space.bytes + self.id.to_bytes(8, signed=True)
        return f"{prefix}_{base64.b32encode(raw).decode().rstrip('=').lower()}"

    @classmethod
    def parse(cls, public_id: str, prefix: Prefix) -> "Ref":
        """A malformed id is simply one that does not exist."""
        body = public_id.removeprefix(f"{prefix}_")
        if _BODY.fullmatch(body):
            raw = base64.b32decode(body.upper() + "=")
            ref = cls(UUID(bytes=raw[:16]), int.from_bytes(raw[16:], signed=True))
            if ref.public(prefix) == public_id:
                return ref
        raise NotFound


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
