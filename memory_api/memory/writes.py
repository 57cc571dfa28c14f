"""Write and correct memories. Every interface comes through here, and so through the write policy.

A write has two halves. `screen` checks it, applies the write policy and embeds it, with no
database. `save` then stores it in one transaction, with what `labels_and_trust` gives it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from memory_api.core import metrics
from memory_api.core.errors import Gone, Invalid, StaleRevision
from memory_api.core.ids import Ref
from memory_api.erasure.retry import use_case
from memory_api.memory import save, screen, views
from memory_api.memory.schemas import (
    MemoryChange,
    MemoryFields,
    MemoryView,
    MemoryWrite,
    ProvenanceIn,
    WriteResult,
)
from memory_api.memory.screen import Amendment, Draft, Screened
from memory_api.store import idempotency, payload, queries
from memory_api.store.caller import Caller
from memory_api.store.payload import Payload
from memory_api.store.sealing import unseal
from memory_api.store.services import Services
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction

_PROVENANCE_FIELDS = ("ref", "speaker", "episode", "origin")
_MARK_FIELDS = {"pinned", "supersedes", "superseded_by"}


@use_case
def write_one(services: Services, caller: Caller, memory: MemoryWrite) -> WriteResult:
    return write(services, caller, lambda: [screen.from_write(services, caller, memory)])[0]


@use_case
def write_batch(
    services: Services, caller: Caller, memories: Sequence[MemoryWrite]
) -> list[WriteResult]:
    def drafted() -> list[Draft]:
        return [
            screen.from_write(services, caller, memory, f"memories[{position}].")
            for position, memory in enumerate(memories)
        ]

    return write(services, caller, drafted)


def write(
    services: Services,
    caller: Caller,
    drafted: Callable[[], Sequence[Draft]],
    guard: Callable[[Transaction], None] | None = None,
    store: Callable[[Transaction, Sequence[Screened]], list[WriteResult]] = save.store,
) -> list[WriteResult]:
    """All of the drafts or none. `guard` runs under the locks, and may raise to stop the write.

    A caller that has more to do in the same transaction wraps `store`.
    """
    return write_screened(
        services, caller, lambda: screen.screen(services, caller, drafted()), guard, store
    )


def write_screened(
    services: Services,
    caller: Caller,
    screening: Callable[[], Sequence[Screened]],
    guard: Callable[[Transaction], None] | None,
    store: Callable[[Transaction, Sequence[Screened]], list[WriteResult]],
) -> list[WriteResult]:
    """The same, for a caller that chooses what to write by what the policy decides."""

    def perform() -> list[WriteResult]:
        screened = screening()
        with services.transaction(caller) as tx:
            if guard:
                save.lock_for(tx, screened)
                guard(tx)
            results = store(tx, screened)
            if caller.idempotency:
                idempotency.save(tx, without_content(results))
        metrics.count_writes(result.outcome for result in results)
        return results

    return idempotency.once(services, caller, perform, replayed)


@use_case
def change(services: Services, caller: Caller, memory_id: str, patch: MemoryChange) -> WriteResult:
    return write(services, caller, lambda: [amended(services, caller, memory_id, patch)])[0]


def kept(result: WriteResult) -> MemoryView:
    """The memory of a single write, whose rejection is an error."""
    if result.memory is None:
        rules = ", ".join(reason.rule for reason in result.reasons if reason.action == "reject")
        raise Invalid(
            f"The write was rejected by the rule {rules}, and nothing was kept.",
            code="policy_rejected",
            **result.model_dump(),
        )
    return result.memory


def reread(tx: Transaction, memory_id: str, number: int) -> MemoryView:
    """The result of an earlier request, under today's permissions."""
    ref = Ref.parse(memory_id, "mem")
    if queries.memories.is_gone(tx, ref):
        raise Gone
    space, memory = queries.memories.load(tx, ref)
    version = queries.memories.version(tx, memory, number)
    if version is None:
        raise Gone
    tx.audit("memory.read", [memory_id])
    return views.view(tx, space, version)


def amended(services: Services, caller: Caller, memory_id: str, patch: MemoryChange) -> Draft:
    with services.transaction(caller) as tx:
        space, memory = queries.memories.load(tx, Ref.parse(memory_id, "mem"))
        caller.space_to_write(space.owner)
        is_current = patch.expected_revision in (memory.revision, memory.pending_revision)
        base = queries.memories.version(tx, memory, patch.expected_revision) if is_current else None
        if base is None:
            raise StaleRevision(current_revision=memory.revision)
        earlier: Payload = unseal(tx, base.revision)
    draft = screen.from_fields(services, caller, space, _merged(patch, base.revision, earlier))
    if memory.ref in draft.sources:
        raise Invalid.field("provenance.derived_from", "a memory cannot be derived from itself")
    if memory.ref.public("mem") in draft.marks.supersedes:
        raise Invalid.field("supersedes", "a memory cannot supersede itself")
    if caller.grant.in_model_hands:
        # A model cannot put a speaker, a date or a note of its own under the user's name.
        takes_over = base.revision.source == "user" and _redescribes(draft, base.revision, earlier)
    else:
        takes_over = patch.provenance.source is not None
    keeps_source = payload.same_words(draft.fields, earlier["fields"]) and not takes_over
    keeps_expiry = not {"expires_at", "ttl_seconds"} & patch.model_fields_set
    given = patch.model_fields_set - {"expected_revision"}
    dated = memory if base.revision.number == memory.revision else base.revision
    return replace(
        draft,
        marks=draft.marks.model_copy(update={"unlinks": "superseded_by" in given}),
        source=base.revision.source if keeps_source else draft.source,
        by_person=base.revision.by_person if keeps_source else draft.by_person,
        expires_at=base.revision.asked_expiry if keeps_expiry else draft.expires_at,
        observed_at=draft.observed_at or dated.observed_at,
        amendment=Amendment(
            memory.ref,
            base.revision.number,
            earlier,
            patch.purge_history,
            base.revision.key_id,
            only_marks=bool(given) and given <= _MARK_FIELDS,
        ),
    )


def _redescribes(draft: Draft, revision: Revision, earlier: Payload) -> bool:
    is_redated = draft.observed_at not in (None, revision.observed_at)
    return is_redated or (draft.fields, draft.kind) != (earlier["fields"], revision.kind)


def _merged(patch: MemoryChange, revision: Revision, earlier: Payload) -> MemoryFields:
    """The patch over the revision. Labels carry over later, under the lock."""
    fields: dict[str, Any] = dict(earlier["fields"])
    provenance = {name: fields.pop(name) for name in _PROVENANCE_FIELDS}
    provenance |= {n: getattr(patch.provenance, n) for n in patch.provenance.model_fields_set}
    fields |= {"kind": revision.kind, "index": earlier["index"]}
    fields |= {n: getattr(patch, n) for n in patch.model_fields_set & {*MemoryFields.model_fields}}
    fields["provenance"] = ProvenanceIn.model_construct(**provenance)
    return MemoryFields.model_construct(**fields)


def without_content(results: Sequence[WriteResult]) -> list[dict[str, Any]]:
    """What `replayed` needs to give them again."""
    kept: Any = {"outcome": True, "reasons": True, "memory": {"id", "revision"}}
    return [result.model_dump(include=kept) for result in results]


def replayed(tx: Transaction, saved: list[dict[str, Any]]) -> list[WriteResult]:
    return [
        WriteResult(
            outcome=result["outcome"],
            reasons=result["reasons"],
            memory=result["memory"]
            and reread(tx, result["memory"]["id"], result["memory"]["revision"]),
        )
        for result in saved
    ]
