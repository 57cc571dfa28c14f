"""Promote from a run: read it, choose excerpts with no transaction open, then write them."""

from collections.abc import Sequence
from dataclasses import replace

from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.erasure.redaction.late_writes import Guards
from memory_api.erasure.retry import use_case
from memory_api.memory import save, screen, views, writes
from memory_api.memory.schemas import MemoryFields, Outcome, ProvenanceIn, ReasonView, WriteResult
from memory_api.memory.screen import Citation, Draft, Screened
from memory_api.ml.embedding.reuse import Vectors
from memory_api.runs import lifecycle, reads
from memory_api.runs.promotion import duplicates, excerpts
from memory_api.runs.promotion.excerpts import Excerpt, Material
from memory_api.runs.promotion.schemas import FinishedRun, PromotionRequest
from memory_api.runs.schemas import FinishRequest
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.promotion_origin import StateOrigin, place_of
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from policies.access import Labels
from policies.write import Reason

UNREADABLE_QUOTE = Reason(
    "quotes_unreadable", "reject", "It quotes a memory that this key can no longer read."
)


@use_case
def promote(
    services: Services,
    caller: Caller,
    run_id: str,
    request: PromotionRequest,
    finishing: FinishRequest | None = None,
) -> list[WriteResult]:
    promotion = _Promotion(services, caller, run_id, request, finishing)
    return writes.write(services, caller, promotion.drafted, promotion.guard, promotion.store)


@use_case
def finish(services: Services, caller: Caller, run_id: str, request: FinishRequest) -> FinishedRun:
    """Finish a run. With `promote`, also promote from it, in the same transaction."""
    if not request.promote:
        return FinishedRun(**dict(lifecycle.finish(services, caller, run_id, request)))
    results = promote(services, caller, run_id, PromotionRequest(), request)
    # The run is finished now, so this request must not be made to start again.
    caller = caller.past_redactions_in([Ref.parse(run_id, "run").space])
    return FinishedRun(**dict(reads.get(services, caller, run_id, None)), results=results)


class _Promotion:
    """The three stages of `writes.write`, and what they hand on to each other."""

    _material: Material
    _excerpts: list[Excerpt]

    def __init__(
        self,
        services: Services,
        caller: Caller,
        run_id: str,
        request: PromotionRequest,
        finishing: FinishRequest | None,
    ) -> None:
        self._services = services
        self._caller = caller
        self._run_id = run_id
        self._candidates = request.candidates
        self._messages = request.messages
        self._finishing = finishing
        self._model = services.language_model if request.candidates is None else None

    def drafted(self) -> list[Draft]:
        with self._services.transaction(self._caller) as tx:
            space, run = queries.runs.load(tx, self._run_id)
            self._caller.space_to_write(space.owner)
            done = self._done(tx, run)
            if self._candidates is not None:
                self._material = excerpts.cited_by(tx, space, run, self._candidates)
            else:
                numbers = self._to_examine(run) - (done if self._model else set())
                self._material = excerpts.numbered(tx, space, run, numbers)
                tx.audit("run.messages", [self._run_id])
        vectors: Vectors = {}
        if self._candidates is not None:
            self._excerpts = excerpts.of_candidates(self._material, self._candidates)
        elif self._model:
            self._excerpts = excerpts.extracted(self._material, self._model)
        else:
            self._excerpts, vectors = excerpts.picked(self._services, self._material, done)
        return [replace(self._draft(excerpt), vectors=vectors) for excerpt in self._excerpts]

    def guard(self, tx: Transaction) -> None:
        queries.runs.load(tx, self._run_id, to_change=True)
        places = {place_of(excerpt.origin) for excerpt in self._excerpts}
        excerpts.require_unredacted(tx, self._material, places)

    def store(self, tx: Transaction, writes: Sequence[Screened]) -> list[WriteResult]:
        space, run = queries.runs.load(tx, self._run_id, to_change=True)
        if self._finishing:
            run = lifecycle.mark_finished(tx, space, run, self._finishing)
        done = self._done(tx, run)
        pairs = list(zip(self._excerpts, writes, strict=True))
        wanted = [
            (write, result)
            for (excerpt, write), result in zip(pairs, self._settled(tx, run, pairs), strict=True)
            if result or excerpt.message is None or excerpt.message not in done
        ]
        fresh = [write for write, result in wanted if not result]
        written = iter(save.store(tx, fresh) if fresh else ())
        duplicates.record_examined(tx, self._material.run, self._to_examine(self._material.run))
        tx.audit("run.promote", [self._run_id], candidates=len(wanted))
        return [result or next(written) for _, result in wanted]

    def _to_examine(self, run: Run) -> set[int]:
        if self._messages is None:
            return set(range(1, run.message_count + 1)) if self._candidates is None else set()
        if max(self._messages, default=0) > run.message_count:
            raise Invalid.field("messages", "the run has no message with one of these numbers")
        return set(self._messages)

    def _done(self, tx: Transaction, run: Run) -> set[int]:
        """The messages that were already examined. An explicit candidate may still cite them."""
        return duplicates.examined(tx, run) if self._candidates is None else set()

    def _draft(self, excerpt: Excerpt) -> Draft:
        run, space, exposure = self._material.run, self._material.space, self._material.exposure
        provenance = ProvenanceIn(
            source=excerpt.source,
            speaker=excerpt.speaker,
            episode=run.public_id,
            origin=excerpt.named_origin or str(excerpt.origin),
        )
        fields = MemoryFields(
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
            sources = {m.ref for m in quoted if m.key is None or (m.ref.space, m.key) != slot}
        rewords_user = excerpt.rewords_user and (
            excerpt.source != "user" or self._caller.grant.is_token
        )
        return replace(
            screen.from_fields(self._services, self._caller, space, fields, excerpt.path),
            sources=sorted(sources),
            citation=Citation(run.ref, excerpt.message, rewords_user, labels),
        )

    def _settled(
        self, tx: Transaction, run: Run, pairs: list[tuple[Excerpt, Screened]]
    ) -> list[WriteResult | None]:
        """The result of each duplicate or rejected excerpt, and None for each one to write."""
        if not pairs:
            return []
        space = self._material.space
        pointers = {e.origin.pointer for e, _ in pairs if isinstance(e.origin, StateOrigin)}
        erased = duplicates.erased_pointers(tx, self._material, pointers)
        before = duplicates.PromotedBefore(tx, self._material.run.ref)
        unasked = [write for _, write in pairs if self._candidates is None]
        copies = duplicates.ExactCopies(tx, space, unasked)
        readable = queries.memories.readable_memories(
            tx, {s for _, w in pairs for s in w.draft.sources}
        )

        guards, withdrawn = Guards(tx, run), duplicates.Withdrawn(tx, space)

        def settle(excerpt: Excerpt, draft: Draft) -> WriteResult | None:
            is_late = not excerpt.rewords_user and guards.quotes_in(excerpt.text)
            if is_late or excerpt.is_erased or place_of(excerpt.origin) in erased:
                return _result("rejected", save.PREVIOUSLY_ERASED)
            if equal := before.memory_for(excerpt.origin, draft) or copies.memory_for(draft):
                queries.origins.note_repeat(tx, equal, excerpt.named_origin)
                return self._duplicate(tx, equal)
            if withdrawn.are_in(excerpt):
                return _result("rejected", save.PREVIOUSLY_ERASED)
            if not all(source in readable for source in draft.sources):
                return _result("rejected", UNREADABLE_QUOTE)
            return None

        return [settle(excerpt, write.draft) for excerpt, write in pairs]

    def _duplicate(self, tx: Transaction, ref: Ref) -> WriteResult:
        result = _result("duplicate", save.DUPLICATE)
        if version := queries.memories.current_versions(tx, [ref]).get(ref):
            result.memory = views.view(tx, self._material.space, version)
            tx.audit("memory.read", [result.memory.id])
        return result


def _result(outcome: Outcome, reason: Reason) -> WriteResult:
    return WriteResult(outcome=outcome, reasons=[ReasonView(**vars(reason))], memory=None)
