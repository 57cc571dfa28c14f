"""An authenticated caller, and the spaces that it has been authorized for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self
from uuid import UUID

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.errors import Forbidden
from policies.access import SENSITIVITIES, Grant, Role
from policies.rules import WritePolicy
from retention.schedule import Schedule

_NO_SPACE = UUID(int=0)


@dataclass(frozen=True)
class Tenant:
    id: UUID
    name: str
    stamp: UUID
    keys: TenantKeys
    write_policy: WritePolicy
    schedule: Schedule
    generation: int
    model_revision: str | None
    is_reindexing: bool
    is_converting: bool  # Some of its rows may be in the clear. See `ops.conversion`.


@dataclass(frozen=True)
class Space:
    """One owner in one tenant. Made only by `Caller` and `queries.owners`, after their checks."""

    id: UUID
    owner: str


@dataclass(frozen=True)
class IdempotencyClaim:
    key_hash: bytes
    body_hash: bytes
    unsalted: bytes = b""  # The `body_hash` that release 0.1.0 stored.


@dataclass(frozen=True)
class Caller:
    tenant: Tenant
    grant: Grant
    key_chain: tuple[UUID, ...] = ()  # The key, then any tokens down to the one presented.
    expires_at: datetime | None = None
    idempotency: IdempotencyClaim | None = None
    # Their runs are redacted for every erasure that was accepted before this request began. It
    # does not wait for later ones, since a stream of those could hold it up for ever.
    redacted_spaces: frozenset[UUID] = frozenset()
    leaves_large_runs: bool | None = None  # None until `erasure.large_runs` has decided.

    @classmethod
    def service(cls, tenant: Tenant) -> Self:
        """memsteward itself: background jobs and the command line."""
        return cls(tenant, Grant(role="admin", principal="memsteward"))

    @property
    def is_service(self) -> bool:
        return not self.key_chain

    @property
    def is_admin(self) -> bool:
        return self.grant.role == "admin"

    def used_by_model(self) -> Self:
        return replace(self, grant=replace(self.grant, used_by_model=True))

    def past_redactions_in(self, spaces: Iterable[UUID]) -> Self:
        return replace(self, redacted_spaces=self.redacted_spaces.union(spaces))

    def require_role(self, *roles: Role) -> None:
        if self.grant.role not in roles:
            raise Forbidden(f"This needs a key with the role {' or '.join(roles)}.")

    def space_to_read(self, owner: str, field: str = "owner") -> Space:
        if not self.grant.reaches(owner):
            raise _out_of_reach(field, "this owner is outside the key's reach")
        return Space(self.tenant.keys.space_id(owner), owner)

    def space_to_write(self, owner: str, field: str = "owner") -> Space:
        if not self.grant.can_write(owner):
            raise _out_of_reach(field, "this key may not write for this owner")
        return Space(self.tenant.keys.space_id(owner), owner)

    @cached_property
    def visibility(self) -> dict[str, Any]:
        """The parameters of the conditions in `store.conditions`."""
        grant, keys = self.grant, self.tenant.keys
        readers = (grant.principal, *grant.groups)
        # A purpose that is spelled like a hash must not match a converted row.
        in_clear = grant.purposes if self.tenant.is_converting else ()
        clear_purposes = [name for name in in_clear if not keys.is_label_hash(name)]
        return {
            "governs_all": self.is_admin,
            "in_person": not grant.in_model_hands,
            "own_space": keys.space_id(grant.principal) if grant.role == "user" else _NO_SPACE,
            "cleared_for": _array(SENSITIVITIES[: SENSITIVITIES.index(grant.clearance) + 1]),
            # Concealed for runs, and for the rows and events of release 0.1.0.
            "reader_names": _array(
                [*map(keys.names.conceal, readers), *map(keys.label_hash, readers)]
            ),
            "key_purposes": _array([*map(keys.label_hash, grant.purposes), *clear_purposes]),
        }

    @cached_property
    def security_settings(self) -> dict[str, str]:
        """The same facts, for the policies in `maintenance.row_security`."""
        facts = self.visibility
        governed = "*" if self.is_admin else str(facts["own_space"])
        return {
            "tenant": str(self.tenant.id),
            "governed": governed,
            "in_person": governed if facts["in_person"] else "",
            "sensitivities": facts["cleared_for"],
            "readers": facts["reader_names"],
            "purposes": facts["key_purposes"],
        }


def _out_of_reach(field: str, cause: str) -> Forbidden:
    return Forbidden(f"{field}: {cause}", errors=[{"field": field, "cause": cause}])


def _array(items: Iterable[str]) -> str:
    """The text of a Postgres array, which serves both as a parameter and as a setting."""
    quoted = (item.replace("\\", "\\\\").replace('"', '\\"') for item in items)
    return "{" + ",".join(f'"{item}"' for item in quoted) + "}"
