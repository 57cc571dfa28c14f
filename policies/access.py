"""Who may see and change a memory, and what a derived memory inherits."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

Role = Literal["admin", "agent", "user"]
Sensitivity = Literal["normal", "personal", "restricted"]
Source = Literal["user", "document", "import", "tool", "model"]
Trust = Literal["unconfirmed", "stated", "confirmed"]

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
TRUSTS: tuple[Trust, ...] = get_args(Trust)

# An empty list of readers or purposes means everyone, so "no one" needs a name of its own.
# No key can carry it.
NOBODY = "(nobody)"
# Nor can a key carry this, which a memory shows for a reader or purpose whose name is lost.
_LOST = re.compile(r"\(unknown ([0-9a-f]{36})\)")


def lost_name(hashed: str) -> str:
    return f"(unknown {hashed})"


def hash_in(name: str) -> str | None:
    """The reverse of `lost_name`."""
    return found[1] if (found := _LOST.fullmatch(name)) else None


def is_reserved(name: str) -> bool:
    return name == NOBODY or bool(hash_in(name))


@dataclass(frozen=True)
class Labels:
    readers: tuple[str, ...] = ()
    purposes: tuple[str, ...] = ()
    sensitivity: Sensitivity = "normal"

    @property
    def admit_nobody(self) -> bool:
        return (NOBODY,) in (self.readers, self.purposes)

    def within(self, others: Iterable["Labels"]) -> "Labels":
        """These labels, tightened until they allow nothing that any of the others forbids."""
        labels = self
        for other in others:
            labels = Labels(
                _allowed_by_both(labels.readers, other.readers),
                _allowed_by_both(labels.purposes, other.purposes),
                max(labels.sensitivity, other.sensitivity, key=SENSITIVITIES.index),
            )
        return labels

    def loosen(self, current: "Labels") -> bool:
        """Whether these labels would let in someone whom the current ones keep out."""
        return self.within([current]) != self


def _allowed_by_both(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    if not first or not second:
        return first or second
    allowed = set(second)
    return tuple(name for name in first if name in allowed) or (NOBODY,)


def trust_of(source: Source, sources: Iterable[Trust] = ()) -> Trust:
    """The trust of new content: that of its own source, or of its least trusted ancestor."""
    own: Trust = "stated" if source == "user" else "unconfirmed"
    return min([own, *sources], key=TRUSTS.index)


def name_hash(name: str) -> str:
    """Only ever stored inside a sealed grant."""
    return hashlib.sha256(name.encode()).hexdigest()


@dataclass(frozen=True)
class Grant:
    """What one key may do."""

    role: Role
    principal: str
    owners: tuple[str, ...] | None = None
    owner_prefixes: tuple[str, ...] | None = None
    read_owners: tuple[str, ...] = ()  # Never written, whatever else reaches them.
    # The `name_hash` of each such owner who was erased, and whom a prefix would now let it write.
    unwritten_hashes: tuple[str, ...] = ()
    # "SPACE/ID" for each listed owner who was erased: it still hears of their memories up to ID.
    erased_spaces: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    clearance: Sensitivity = "personal"
    purposes: tuple[str, ...] = ()
    console_links: bool = False
    read_only: bool = False
    is_token: bool = False
    used_by_model: bool = False  # Set for one request, by an interface that models call.

    @property
    def reaches_all(self) -> bool:
        unlimited = self.owners is None and self.owner_prefixes is None
        return self.role == "admin" or (self.role == "agent" and unlimited)

    @property
    def in_model_hands(self) -> bool:
        return self.is_token or self.used_by_model

    @property
    def listed_owners(self) -> tuple[str, ...]:
        """Those that the key reaches by name, to write or only to read."""
        return (*(self.owners or ()), *self.read_owners)

    @property
    def named_owners(self) -> list[str]:
        """Every owner that the key may access, or nothing if they cannot be listed."""
        if self.reaches_all or self.owner_prefixes:
            return []
        own = [self.principal] if self.role == "user" else []
        return list(dict.fromkeys([*own, *self.listed_owners]))

    def governs(self, owner: str) -> bool:
        """Whether this is an admin or the owner, who may ignore labels, loosen them and approve."""
        return self.role == "admin" or (self.role == "user" and owner == self.principal)

    def speaks_for(self, owner: str) -> bool:
        """Whether the owner or an admin is acting in person, and not through a model."""
        return self.governs(owner) and not self.in_model_hands

    def reaches(self, owner: str) -> bool:
        return (
            self.reaches_all
            or self.governs(owner)
            or owner in (self.owners or ())
            or owner in self.read_owners
            or owner.startswith(self.owner_prefixes or ())
        )

    def can_write(self, owner: str) -> bool:
        if self.read_only or owner in self.read_owners:
            return False
        if self.unwritten_hashes and name_hash(owner) in self.unwritten_hashes:
            return False
        return self.reaches(owner) if self.role == "agent" else self.governs(owner)

    def can_read(self, owner: str, labels: Labels) -> bool:
        if self.governs(owner):
            return True
        return (
            self.reaches(owner)
            and (not labels.readers or bool({self.principal, *self.groups} & {*labels.readers}))
            and (not labels.purposes or bool({*self.purposes} & {*labels.purposes}))
            and SENSITIVITIES.index(labels.sensitivity) <= SENSITIVITIES.index(self.clearance)
        )

    def source_for(self, claimed: Source | None) -> Source:
        """The source to record for a write. A model cannot claim that anyone else spoke."""
        if self.in_model_hands:
            return "model"
        return claimed or ("user" if self.role == "user" else "model")

    def narrowed(
        self, owners: Iterable[str], read_owners: Iterable[str] = (), *, read_only: bool
    ) -> "Grant":
        """The grant of a token, which is never wider than this one."""
        owners = tuple(filter(self.reaches, owners))
        unwritten = [*read_owners, *(owner for owner in owners if owner in self.read_owners)]
        return replace(
            self,
            role="agent",
            owners=owners,
            read_owners=tuple(filter(self.reaches, dict.fromkeys(unwritten))),
            owner_prefixes=None,
            erased_spaces=(),
            console_links=False,
            read_only=read_only or self.read_only,
            is_token=True,
        )
