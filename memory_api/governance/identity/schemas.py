"""Requests and replies for API keys and tokens."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, field_validator

from memory_api.core.validation import Label, Name, Seconds, Strict, Time
from policies.access import Grant, Role, Sensitivity, is_reserved


def _not_reserved(name: str) -> str:
    if is_reserved(name):
        raise ValueError("this name is reserved")
    return name


GrantedName = Annotated[Name, AfterValidator(_not_reserved)]
GrantedPurpose = Annotated[Label, AfterValidator(_not_reserved)]


class KeyRequest(Strict):
    role: Role
    principal: GrantedName
    owners: list[Name] | None = Field(default=None, max_length=10_000)
    owner_prefixes: list[Name] | None = Field(default=None, max_length=100)
    read_owners: list[Name] | None = Field(
        default=None, max_length=10_000, description="Owners that it can read, but not write."
    )
    groups: list[GrantedName] = Field(default=[], max_length=100)
    clearance: Sensitivity = "personal"
    purposes: list[GrantedPurpose] = Field(default=[], max_length=100)
    console_links: bool = False
    expires_at: Time | None = None

    @field_validator("owners", "owner_prefixes", "read_owners")
    @classmethod
    def _not_for_admins(cls, names: list[str] | None, others: ValidationInfo) -> list[str] | None:
        if names and others.data.get("role") == "admin":
            raise ValueError("cannot limit an admin's key, which reaches every owner")
        return names

    @field_validator("read_owners")
    @classmethod
    def _not_its_user(cls, names: list[str] | None, others: ValidationInfo) -> list[str] | None:
        if others.data.get("role") == "user" and others.data.get("principal") in (names or ()):
            raise ValueError("cannot hold the user, who governs their own memories")
        return names

    def grant(self) -> Grant:
        owners = self.owners
        if self.role == "agent" and self.read_owners is not None and self.owner_prefixes is None:
            owners = owners or []  # Or naming what it may read would let it write all the rest.
        return Grant(
            role=self.role,
            principal=self.principal,
            owners=None if owners is None else tuple(owners),
            owner_prefixes=None if self.owner_prefixes is None else tuple(self.owner_prefixes),
            read_owners=tuple(self.read_owners or ()),
            groups=tuple(self.groups),
            clearance=self.clearance,
            purposes=tuple(self.purposes),
            console_links=self.console_links,
        )


class TokenRequest(Strict):
    """It needs at least one owner, in either list."""

    owners: list[Name] = Field(default=[], max_length=1000)
    read_owners: list[Name] = Field(
        default=[], max_length=1000, description="Owners that it can read, but not write."
    )
    ttl_seconds: Seconds = Field(default=3600, description="Cut to a day, and to the maker's life.")
    read_only: bool | None = None


class NewKey(BaseModel):
    id: UUID
    key: str = Field(description="Shown only this once.")
    expires_at: datetime | None
    warnings: list[str] = Field(
        default=[], description="Names that look like a list or a pattern, but count as they are."
    )


class KeyDescription(BaseModel):
    id: UUID
    tenant: str
    role: Role
    principal: str
    owners: list[str] | None
    owner_prefixes: list[str] | None
    read_owners: list[str]
    groups: list[str]
    clearance: Sensitivity
    purposes: list[str]
    console_links: bool
    read_only: bool
    is_token: bool
    expires_at: datetime | None

    @classmethod
    def of(cls, key_id: UUID, tenant: str, grant: Grant, expires_at: datetime | None) -> Self:
        return cls(id=key_id, tenant=tenant, expires_at=expires_at, **vars(grant))
