"""Promote from a run: read it, choose excerpts with no transaction open, then write them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.erasure.retry import use_case
from memory_api.memory import screen, writes
from memory_api.memory.schemas import WriteResult
from memory_api.memory.screen import Screened
from memory_api.ml.embedding.reuse import Vectors
from memory_api.runs import lifecycle, reads
from memory_api.runs.promotion import duplicates, episodes, excerpts, links, storing
from memory_api.runs.promotion.excerpts import Excerpt, Material
from memory_api.runs.promotion.hearing import Hearing
from memory_api.runs.promotion.schemas import FinishedRun, PromotionRequest
from memory_api.runs.promotion.storing import Settings, Wanted
from memory_api.runs.records import threads
from memory_api.runs.schemas import FinishRequest
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.promotion_origin import place_of
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction


@use_case
def promote(
    services: Services,
    caller: Caller,
    run_id: str,
    request: PromotionRequest,
    finishing: FinishRequest | None = None,
) -> list[WriteResult]:
    promotion = _Promotion(services, caller, run_id, request, finishing)
    return writes.write_screened(
        services, caller, promotion.screened, promotion.guard, promotion.store
    )


@use_case
def finish(services: Services, caller: Caller, run_id: str, request: FinishRequest) -> FinishedRun:
    """Finish a run. With `promote`, also promote from it, in the same transaction."""
    if not (request.promote or request.episodes):
        return FinishedRun(**dict(lifecycle.finish(services, caller, run_id, request)))
    results = promote(
        services, caller, run_id, PromotionRequest(episodes=request.episodes), request
    )
    # The run is finished now, so this request must not be made to start again.
    caller = caller.past_redactions_in([Ref.parse(run_id, "run").space])
    return FinishedRun(**dict(reads.get(services, caller, run_id, None)), results=results)


class _Promotion:
    """The three stages of `writes.write`, and what they hand on to each other."""

    _material: Material
    _wanted: list[Wanted]
    _hearing: Hearing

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
        self._episodes = request.episodes
        self._only_new = request.only_new
        self._finishing = finishing
        picks = request.candidates is None and not request.episodes
        self._model = services.language_model if picks else None

    def screened(self) -> list[Screened]:
        services, caller = self._services, self._caller
        with services.transaction(caller) as tx:
            space, run = queries.runs.load(tx, self._run_id)
            caller.space_to_write(space.owner)
            run = threads.log_messages(tx, space, run)
            done = self._done(tx, run)
            if self._candidates is not None:
                material = excerpts.cited_by(tx, space, run, self._candidates)
            else:
                numbers = self._to_examine(run) - (done if self._model or self._only_new else set())
                material = excerpts.numbered(tx, space, run, numbers)
                tx.audit("run.messages", [self._run_id])
        self._material = material
        # A candidate is the caller's own choice, and is checked against the message as it is.
        self._hearing = Hearing(material, is_live=self._candidates is None)
        if self._episodes:
            self._hearing.prepare(services, caller)
            heard = self._hearing.material
            self._wanted = episodes.Choice(services, caller, heard, Settings()).wanted
        else:
            self._wanted = self._chosen(done)
        return [each.write for each in self._wanted]

    def guard(self, tx: Transaction) -> None:
        queries.runs.load(tx, self._run_id, to_change=True)
        places = {place_of(each.excerpt.origin) for each in self._wanted}
        excerpts.require_unredacted(tx, self._material, places)

    def store(self, tx: Transaction, _: Sequence[Screened]) -> list[WriteResult]:
        space, run = queries.runs.load(tx, self._run_id, to_change=True)
        if self._finishing:
            run = lifecycle.mark_finished(tx, space, run, self._finishing)
        done = self._done(tx, run)
        goes_back = self._episodes and not self._only_new
        kept_whole = duplicates.examined(tx, run, for_episodes=True) if goes_back else done

        def is_done(excerpt: Excerpt) -> bool:
            return excerpt.message in (done if excerpt.is_statement else kept_whole)

        read = self._material.run
        material = replace(self._material, run=read.changed(guards=run.guards))
        if self._episodes:
            numbers = {number: number for number in material.messages.keys() - kept_whole}
            store = partial(episodes.store, tx, material, is_done=is_done)
            results = self._hearing.shown(
                self._hearing.store(tx, run, self._wanted, numbers, store)
            )
        else:
            stored = storing.store(tx, material, self._wanted, is_done)
            links.link(tx, stored)
            results = [result for _, result in stored]
        duplicates.record_examined(tx, read, self._to_examine(read), self._episodes)
        tx.audit("run.promote", [self._run_id], candidates=len(results))
        return results

    def _chosen(self, done: set[int]) -> list[Wanted]:
        services, caller, material = self._services, self._caller, self._hearing.material
        vectors: Vectors = {}
        if self._candidates is not None:
            chosen = excerpts.of_candidates(material, self._candidates)
        elif self._model:
            chosen = excerpts.extracted(services, caller, material, self._model)
        else:
            chosen, vectors = excerpts.picked(services, material, done)
        drafts = [
            replace(
                storing.draft_of(services, caller, material, excerpt, Settings()), vectors=vectors
            )
            for excerpt in chosen
        ]
        return list(map(Wanted, chosen, screen.screen(services, caller, drafts)))

    def _to_examine(self, run: Run) -> set[int]:
        if self._messages and max(self._messages) > run.message_count:
            raise Invalid.field("messages", "the run has no message with one of these numbers")
        # A conversation has examined each message as it came, with that call's labels.
        if self._candidates is not None or run.conversation:
            return set()
        return set(range(1, run.message_count + 1) if self._messages is None else self._messages)

    def _done(self, tx: Transaction, run: Run) -> set[int]:
        """The messages that were already examined. An explicit candidate may still cite them."""
        return duplicates.examined(tx, run) if self._candidates is None else set()
