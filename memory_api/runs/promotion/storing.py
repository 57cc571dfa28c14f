"""Make an excerpt a draft, and store it unless it is a duplicate or rests on what was erased."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from memory_api.core.ids import Ref
from memory_api.erasure.redaction.late_writes import Guards
from memory_api.memory import save, screen, views
from memory_api.memory.schemas import MemoryFields, Outcome, ProvenanceIn, ReasonView, WriteResult
from memory_api.memory.screen import Citation, Draft, Screened
from memory_api.runs.promotion import duplicates
from memory_api.runs.promotion.excerpts import Excerpt, Material
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.promotion_origin import StateOrigin, place_of
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction
from policies.access import Labels, Sensitivity, Source
from policies.write import Reason

UNREADABLE_QUOTE = Reason(
    "quotes_unreadable", "reject", "It quotes a memory that this key can no longer read."
)


@dataclass(frozen=True)
class Settings:
    """What a conversation gives each of its memories."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    conversation: str | None = None
    source: Source | None = None  # In place of `user`.
    is_scope: bool = False
    ref: str | None = None


@dataclass(frozen=True)
class Wanted:
    """An excerpt, and the write that would keep it."""

    excerpt: Excerpt
    write: Screened
    quoted: Collection[str] = ()  # The texts that it quotes, of those that are stored with it.

    @property
    def labels(self) -> Labels:
        """The least that it will have, besides those that were asked for."""
        floor = Labels(sensitivity=cast(Sensitivity, self.write.decision.sensitivity))
        citation = self.write.draft.citation
        return floor.within([citation.labels] if citation else [])


def draft_of(
    services: Services, caller: Caller, material: Material, excerpt: Excerpt, settings: Settings
) -> Draft:
    run, space, exposure = material.run, material.space, material.exposure
    source = (settings.source if excerpt.source == "user" else None) or excerpt.source
    provenance = ProvenanceIn(
        source=source,
        ref=settings.ref,
        speaker=excerpt.speaker,
        episode=settings.conversation or run.public_id,
        origin=excerpt.named_origin or str(excerpt.origin),
    )
    fields = MemoryFields(
        **settings.fields,
        content=excerpt.text,
        kind=excerpt.kind,
        key=excerpt.key,
        provenance=provenance,
        observed_at=excerpt.observed_at,
    )
    quoted = exposure.quoted_in(excerpt.text)
    if excerpt.source == "user":
        labels, sources = Labels().within(memory.labels for memory in quoted), set()
    else:
        # A paraphrase cannot be traced, so it is as closed as all that the run has read.
        labels = exposure.labels
        slot = (space.id, excerpt.key)
        sources = {
            memory.ref
            for memory in quoted
            if (memory.key is None or (memory.ref.space, memory.key) != slot)
            # A model's stock sentences would chain all its messages to the first.
            and not (excerpt.is_whole_message and memory.is_models_message)
        }
    rewords_user = excerpt.rewords_user and (excerpt.source != "user" or caller.grant.is_token)
    # What is only kept as it was said, and marked as another's, claims nothing to be reviewed.
    is_promoted = (
        source == "user" or excerpt.is_rewording or not (settings.conversation or excerpt.is_reply)
    )
    return replace(
        screen.from_fields(services, caller, space, fields, excerpt.path),
        sources=sorted(sources),
        citation=Citation(run.ref, excerpt.message, rewords_user, labels, is_promoted),
        is_scoped=settings.is_scope,
    )


def store(
    tx: Transaction,
    material: Material,
    wanted: Sequence[Wanted],
    is_done: Callable[[Excerpt], bool] = lambda _: False,
) -> list[tuple[Wanted, WriteResult]]:
    """One that `is_done` was examined before: it is not written, and may be left out."""
    settled = zip(wanted, _settled(tx, material, wanted, is_done), strict=True)
    listed = [(each, fate) for each, fate in settled if fate]
    writes = [fate for _, fate in listed if isinstance(fate, Screened)]
    written = iter(save.store(tx, writes) if writes else ())
    return [(each, next(written) if isinstance(fate, Screened) else fate) for each, fate in listed]


def _settled(
    tx: Transaction,
    material: Material,
    wanted: Sequence[Wanted],
    is_done: Callable[[Excerpt], bool],
) -> list[WriteResult | Screened | None]:
    """For each, its result if that is known, or else the write to make, if any."""
    if not wanted:
        return []
    space, run = material.space, material.run
    origins = [each.excerpt.origin for each in wanted]
    pointers = {origin.pointer for origin in origins if isinstance(origin, StateOrigin)}
    erased = duplicates.erased_pointers(tx, material, pointers)
    # A conversation's own call brings only new messages, and must not slow as it grows.
    is_new = run.conversation and not any(each.excerpt.is_asked_for for each in wanted)
    before = None if is_new else duplicates.PromotedBefore(tx, run.ref)
    unasked = [each.write for each in wanted if each.excerpt.is_statement]
    named = queries.withdrawals.named_in(tx, space.id)
    copies = duplicates.ExactCopies(tx, space, unasked)
    readable = queries.memories.readable_memories(
        tx, {source for each in wanted for source in each.write.draft.sources}
    )
    guards, withdrawn = Guards(tx, run, tidy=False), duplicates.Withdrawn(tx, run, named())

    def settle(excerpt: Excerpt, write: Screened) -> WriteResult | Screened | None:
        draft = write.draft
        is_late = not excerpt.rewords_user and guards.quotes_in(excerpt.text)
        if is_late or excerpt.is_erased or place_of(excerpt.origin) in erased:
            return _result("rejected", save.PREVIOUSLY_ERASED)
        promoted = before.memory_for(excerpt.origin, draft) if before else None
        if equal := promoted or (copies.memory_for(draft) if excerpt.is_statement else None):
            queries.origins.note_repeat(tx, equal, excerpt.named_origin)
            if promoted or is_done(excerpt):
                return _duplicate(tx, material, equal)
            # It was said again, which may make it current again.
            return replace(write, draft=replace(draft, repeats=equal))
        if withdrawn.are_in(excerpt):
            return _result("rejected", save.PREVIOUSLY_ERASED)
        if not all(source in readable for source in draft.sources):
            return _result("rejected", UNREADABLE_QUOTE)
        return None if is_done(excerpt) else write

    return [settle(each.excerpt, each.write) for each in wanted]


def _duplicate(tx: Transaction, material: Material, ref: Ref) -> WriteResult:
    result = _result("duplicate", save.DUPLICATE)
    if version := queries.memories.current_versions(tx, [ref]).get(ref):
        result.memory = views.view(tx, material.space, version)
        tx.audit("memory.read", [result.memory.id])
    return result


def _result(outcome: Outcome, reason: Reason) -> WriteResult:
    return WriteResult(outcome=outcome, reasons=[ReasonView(**vars(reason))], memory=None)
