"""A tenant's keys, and what is derived from them."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import MasterKey
from memory_api.core.errors import Damaged

_as_json = json.JSONEncoder(sort_keys=True, default=str).encode
_LABEL_DIGITS = 24


class TenantKeys:
    """The identity key lasts, since ids are made with it. The wrapping key can be replaced."""

    def __init__(self, identity: bytes, wrapping: bytes) -> None:
        self.identity = identity
        self.wrapping = wrapping
        self.unwrap = primitives.unsealer(wrapping)  # A record's key, with its place.
        self.names = primitives.NameCipher(identity)
        self._hash = primitives.keyed_hasher(primitives.derive(identity, "hashing"))
        self._settings = primitives.derive(identity, "settings")

    @classmethod
    def generate(cls) -> "TenantKeys":
        return cls(primitives.new_key(), primitives.new_key())

    @classmethod
    def unwrapped(cls, master: MasterKey, tenant_id: UUID, wrapped: bytes) -> "TenantKeys":
        both = master.unwrap(wrapped, tenant_id.bytes)
        return cls(both[: primitives.KEY_BYTES], both[primitives.KEY_BYTES :])

    def wrapped(self, master: MasterKey, tenant_id: UUID) -> bytes:
        return master.wrap(self.identity + self.wrapping, tenant_id.bytes)

    def digest(self, purpose: str, *parts: Any) -> bytes:
        """A keyed hash of JSON values, for looking up what is sealed."""
        return self._hash(_as_json([purpose, *parts]).encode())

    def number(self, purpose: str, *parts: Any) -> int:
        """The same, cut to fit a bigint."""
        return int.from_bytes(self.digest(purpose, *parts)[:8], signed=True)

    def label_hash(self, name: str) -> str:
        """Of a reader or a purpose. It ends with a check, so no name can be taken for one."""
        return self._checked(self.digest("label", name).hex()[:_LABEL_DIGITS])

    def is_label_hash(self, text: str) -> bool:
        return text == self._checked(text[:_LABEL_DIGITS])

    def _checked(self, digits: str) -> str:
        return digits + self.digest("label check", digits).hex()[:12]

    def space_id(self, owner: str) -> UUID:
        return UUID(bytes=self.digest("space", owner)[:16])

    def term_hasher(self, space: UUID) -> Callable[[Sequence[str]], bytes]:
        return partial(primitives.short_hashes, self.digest("terms", space))

    def seal_setting(self, value: Any, place: str) -> bytes:
        """For what belongs to the tenant and not to an owner, such as a grant or a policy."""
        return primitives.seal(self._settings, json.dumps(value).encode(), place.encode())

    def unseal_setting(self, sealed: bytes, place: str) -> Any:
        try:
            return json.loads(primitives.unseal(self._settings, sealed, place.encode()))
        except primitives.BrokenSeal:
            raise Damaged(
                "A stored key, hold, policy or setting is damaged. Replace it, or restore a backup."
            ) from None
