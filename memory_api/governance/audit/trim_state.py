"""How far a tenant's log has been trimmed, as its newest `audit.trim` entry says.

That entry is written in the transaction that deletes, and is chained like any other. So it cannot
be forged or removed unnoticed, and every backup has the one that suits its entries.
"""

from dataclasses import asdict, dataclass, fields, replace
from typing import Self

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.store import queries
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.transaction import Transaction

TRIM = "audit.trim"

_MODULUS = 2**52  # So that every reader of JSON keeps the numbers exact.
_COMPARED = 8  # The newest is nearly always the last in the chain.


@dataclass(frozen=True)
class Trimmed:
    number: int = 0  # Of trims so far.
    through: int = 0  # The entries up to this one are gone, but for the kept ones.
    link_check: int = 0  # Of that entry's link.
    kept: int = 0
    kept_check: int = 0  # A keyed sum over the kept entries.
    releases: int = 0  # How many holds had been released when those were last gone through.

    @classmethod
    def read(cls, tx: Transaction) -> Self:
        entries = queries.audit_trim.newest_of(tx, TRIM, _COMPARED)
        stated = [entry.counts for entry in entries if entry.is_unedited(tx.keys)]
        if not stated:
            return cls()
        newest = max(stated, key=lambda counts: counts["number"])
        return cls(**{field.name: newest[field.name] for field in fields(cls)})

    def write(self, tx: Transaction, removed: int) -> None:
        tx.audit(TRIM, (), removed=removed, **asdict(replace(self, number=self.number + 1)))

    def is_followed_by(self, entry: AuditEntry) -> bool:
        return _check_of(entry.previous) == self.link_check

    def past(self, entry: AuditEntry) -> Self:
        assert entry.sequence
        return replace(self, through=entry.sequence, link_check=_check_of(entry.link))

    def keeping(self, keys: TenantKeys, entry: AuditEntry, times: int = 1) -> Self:
        """-1 times, for one that is kept no longer."""
        check = self.kept_check + times * keys.number("kept audit entry", (entry.link or b"").hex())
        return replace(self, kept=self.kept + times, kept_check=check % _MODULUS)


def _check_of(link: bytes | None) -> int:
    return int.from_bytes(link or b"") % _MODULUS
