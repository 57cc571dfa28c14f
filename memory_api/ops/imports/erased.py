"""Recognize the lines of our own export whose memories have been erased since.

A memory's id names its owner's space, so this works whoever the file is imported for. The
database notes erased ids. The ledger is read too: it has the erasures of release 0.1.0, and those
of memories that a restored database never had.
"""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from memory_api.core.errors import NotFound
from memory_api.core.ids import Ref
from memory_api.ops.imports.items import Item
from memory_api.store import queries
from memory_api.store.ledger.base import Ledger
from memory_api.store.queries.origins import id_origin
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction

_WORDS = ("content", "value", "key", "tags", "metadata", "speaker", "episode", "ref")


def ref_of(memory_id: str | None) -> Ref | None:
    with suppress(NotFound):
        return Ref.parse(memory_id or "", "mem")
    return None


class ErasedSince:
    """Give it a file's items in order, sources first."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._read = 0
        self._records: set[tuple[Ref, int]] = set()  # Revision 0 is the whole memory.
        self._cutoffs: dict[UUID, int] = {}
        self._purged_before: dict[Ref, int] = {}
        self._redacted: set[Ref] = set()
        self._verdicts: dict[str, bool] = {}  # By former id.

    def among(self, tx: Transaction, items: Sequence[Item]) -> list[bool]:
        ours = [item for item in items if item.former_id]
        if not ours:
            return [False] * len(items)
        self._read_ledger(tx.tenant.id)
        named = {ref for i in ours for ref in map(ref_of, (i.former_id, *i.former_sources)) if ref}
        live = queries.memories.live_memories(tx, named)
        origins = {(ref.space, id_origin(ref)) for ref in named}
        for item in ours:
            if ref := ref_of(item.former_id):
                origins.add((ref.space, id_origin(ref, item.former_revision)))
            origins.add(_former_origin(tx, item))
        blocked = {
            (space, origin)
            for space in {space for space, _ in origins}
            for origin in queries.origins.erased(tx, space, [o for s, o in origins if s == space])
        }

        def is_gone(ref: Ref, revision: int) -> bool:
            return (
                ref.id <= self._cutoffs.get(ref.space, 0)
                or 0 < revision < self._purged_before.get(ref, 0)
                or any(
                    (ref, number) in self._records or (ref.space, id_origin(ref, number)) in blocked
                    for number in (0, revision)
                )
            )

        def source_is_gone(source: str) -> bool:
            if source in self._verdicts:
                return self._verdicts[source]
            ref = ref_of(source)
            return ref is not None and is_gone(ref, 1)

        def is_erased(item: Item) -> bool:
            if not item.former_id:
                return False
            ref = ref_of(item.former_id)
            verdict = ref is not None and is_gone(ref, item.former_revision)
            if ref in live:
                memory = live[ref]
                verdict = bool(memory.withdrawn_at) or (
                    verdict and not _is_as_now(tx, item, memory)
                )
            elif not verdict:
                # No erasure lists what had gone before it, or had its id in another deployment.
                verdict = ref in self._redacted or _former_origin(tx, item) in blocked
                verdict = verdict or any(map(source_is_gone, item.former_sources))
            self._verdicts[item.former_id] = verdict
            return verdict

        return [is_erased(item) for item in items]

    def _read_ledger(self, tenant: UUID) -> None:
        after, self._read = self._read, self._ledger.last_sequence()
        for entry in self._ledger.entries(after, of_types=("erasure", "purge", "rewrites")):
            if entry["tenant"] != str(tenant):
                continue
            if entry["type"] == "rewrites":
                records = (row["record"] for row in entry["rows"])
                self._redacted |= {Ref(UUID(space), id_) for space, id_ in records}
                continue
            if entry["type"] == "purge":
                ref = Ref(UUID(entry["memory"][0]), entry["memory"][1])
                self._purged_before[ref] = entry["before"]
                continue
            self._records |= {(Ref(UUID(s), id_), n) for _, s, id_, n in entry["records"]}
            if cutoff := entry["cutoff"]:
                space = UUID(cutoff[0])
                self._cutoffs[space] = max(cutoff[1], self._cutoffs.get(space, 0))


def _is_as_now(tx: Transaction, item: Item, memory: Memory) -> bool:
    """A redaction keeps the revision's number, so only the words tell an export made since."""
    current = queries.memories.revision(tx, memory.ref, memory.revision)
    written = {**item.body, **item.body["provenance"]}
    return any(
        all((written.get(name) or None) == (payload["fields"][name] or None) for name in _WORDS)
        for _, payload in unseal_intact(tx, [current])
    )


def _former_origin(tx: Transaction, item: Item) -> tuple[UUID, str]:
    return tx.keys.space_id(item.former_owner or ""), item.body["provenance"]["origin"]
