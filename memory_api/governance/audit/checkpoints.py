"""The signed head of each tenant's chain, kept beside the ledger, outside the database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from memory_api.core.crypto.primitives import BadSignature
from memory_api.store.ledger.errors import LedgerUnusable, LedgerUnwritable
from memory_api.store.services import Services

_TYPE = "memsteward-audit-checkpoint+jwt"
PREFIX, _SUFFIX = "audit-", ".checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    sequence: int = 0
    link: bytes = b""
    # Why the tenant may be missing from the database.
    absence: Literal["deleted", "acknowledged"] | None = None


class Checkpoints:
    def __init__(self, services: Services) -> None:
        self._ledger = services.ledger
        self._database_url = services.database.url
        self._signer = services.signing_keys.checkpoints

    def locked(self) -> AbstractContextManager[object]:
        """Against every other process, from reading a checkpoint to replacing it."""
        return self._ledger.notes_locked(self._database_url)

    def read(self, tenant_id: UUID) -> Checkpoint | None:
        """None if there is none, or none that this deployment signed for this tenant."""
        with _as_unwritable():
            token = self._ledger.read_note(_name(tenant_id)) or b""
        try:
            claims = self._signer.public.verify(token.decode(errors="replace").strip(), _TYPE)
        except BadSignature:
            return None
        if claims["tenant"] != str(tenant_id):
            return None
        return Checkpoint(claims["sequence"], bytes.fromhex(claims["link"]), claims["absence"])

    def write(self, tenant_id: UUID, checkpoint: Checkpoint) -> None:
        claims = {**vars(checkpoint), "tenant": str(tenant_id), "link": checkpoint.link.hex()}
        self._ledger.write_note(_name(tenant_id), f"{self._signer.sign(claims, _TYPE)}\n".encode())

    def remove(self, tenant_id: UUID) -> None:
        with _as_unwritable():
            self._ledger.remove_note(_name(tenant_id))

    def of_all_tenants(self) -> dict[UUID, Checkpoint]:
        with _as_unwritable():
            names = self._ledger.note_names(PREFIX)
        found = {}
        for name in names:
            with suppress(ValueError):
                tenant_id = UUID(name.removeprefix(PREFIX).removesuffix(_SUFFIX))
                if checkpoint := self.read(tenant_id):
                    found[tenant_id] = checkpoint
        return found


def _name(tenant_id: UUID) -> str:
    return f"{PREFIX}{tenant_id}{_SUFFIX}"


@contextmanager
def _as_unwritable() -> Iterator[None]:
    """A request gets a 503, and a checkpoint that is out of reach is never taken for lost."""
    try:
        yield
    except LedgerUnusable as error:
        raise LedgerUnwritable from error
