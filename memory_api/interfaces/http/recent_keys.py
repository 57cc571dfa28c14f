"""Remember whose keys were accepted lately, so that a request can wait its turn before the check.

This grants nothing: each request's key is still looked up in the database.
"""

from typing import NamedTuple
from uuid import UUID

from memory_api.governance.identity.keys import hash_secret
from memory_api.store.caller import Caller

_MOST_KEYS = 10_000


class Holder(NamedTuple):
    tenant_id: UUID
    key_id: UUID


class RecentKeys:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self) -> None:
        self._holders: dict[bytes, Holder] = {}

    def holder(self, secret: str) -> Holder | None:
        return self._holders.get(hash_secret(secret))

    def note(self, secret: str, caller: Caller) -> None:
        self._holders[hash_secret(secret)] = Holder(caller.tenant.id, caller.key_chain[-1])
        if len(self._holders) > _MOST_KEYS:
            del self._holders[next(iter(self._holders))]

    def forget(self, secret: str) -> None:
        self._holders.pop(hash_secret(secret), None)
