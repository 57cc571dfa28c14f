"""Add to a conversation: find the new messages, screen and embed them, then store it all at once.

Only the first and the last of these have a transaction open.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

from memory_api.core import metrics
from memory_api.core.chat_messages import Message, role_of
from memory_api.core.ids import Ref
from memory_api.core.validation import check_json
from memory_api.db.pool import Contended
from memory_api.erasure.redaction.late_writes import Guards, hand_over
from memory_api.erasure.retry import use_case
from memory_api.memory import writes
from memory_api.memory.schemas import WriteResult
from memory_api.memory.screen import LABEL_FIELDS
from memory_api.runs import steps
from memory_api.runs.conversations import log, repeated_secrets, resent, screening, taken_back
from memory_api.runs.conversations.gaps import ONLY_WORD, Gaps
from memory_api.runs.conversations.marks import marks_of
from memory_api.runs.conversations.resent import History, New
from memory_api.runs.conversations.schemas import ConversationRequest, ConversationResult
from memory_api.runs.conversations.told_secrets import ToldSecrets
from memory_api.runs.promotion import episodes, exposure
from memory_api.runs.promotion.excerpts import Material
from memory_api.runs.promotion.hearing import Hearing
from memory_api.runs.promotion.storing import Settings, Wanted
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller
from memory_api.store.promotion_origin import MessageOrigin
from memory_api.store.queries.run_log import LoggedMessage
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run, Step
from memory_api.store.transaction import Transaction
from policies.access import Labels, Source
from policies.write import Proposal

_LOOKS_BACK = 10  # Known messages whose secrets a new one may repeat, and as many that had some.


@dataclass(frozen=True)
class Intake:
    """How messages arrive, where the server itself sends them. `memsteward.origin` names each."""

    source: Source | None = None  # In place of `user`.
    is_live: bool = True  # A record of an old chat is not: it can ask to forget nothing.
    times: Mapping[int, datetime] = field(default_factory=dict)  # By a message's index.
    # Memories are found by the conversation's name, so it keeps its own copy of a statement.
    is_scope: bool = False
    is_afresh: bool = False  # Its one message of a user is being said now, and is no replay.
    makes_statements: bool = True
    ref: str | None = None  # Each memory's `provenance.ref`.


@use_case
def add(
    services: Services, caller: Caller, request: ConversationRequest, intake: Intake | None = None
) -> ConversationResult:
    call = _Call(services, caller, request, intake or Intake())
    return idempotency.once(services, caller, call.perform, _replayed)


class _Call:
    """The stages of one call. Until the last, a message's number is its index in the request."""

    _material: Material  # Its messages are the new ones, as the run will keep them.
    _wanted: list[Wanted]
    _hearing: Hearing
    _secrets: list[str]
    _gaps: dict[int, Gaps]
    _waiting: set[int]  # The guards that were waiting for this call, when it was read.

    def __init__(
        self, services: Services, caller: Caller, request: ConversationRequest, intake: Intake
    ) -> None:
        self._services, self._caller, self._request = services, caller, request
        self._intake = intake
        self._space = space = caller.space_to_write(request.owner)
        limits = services.settings
        steps.check_messages(limits, request.messages, strict=True)
        depth, size = limits.max_json_depth, limits.max_metadata_bytes
        check_json("metadata", request.metadata, max_bytes=size, max_depth=depth)
        self._marks = marks_of(caller.tenant.keys, space.id, request.conversation, request.messages)
        given = request.model_fields_set & {*LABEL_FIELDS, "tags", "metadata"}
        self._settings = Settings(
            fields={name: getattr(request, name) for name in given},
            conversation=request.conversation,
            source=intake.source,
            is_scope=intake.is_scope,
            ref=intake.ref,
        )

    def perform(self) -> ConversationResult:
        with self._services.transaction(self._caller, self._space) as tx:
            run, history = self._find(tx)
            new = self._without_repeated_secrets(tx, run, history)
            if not new:
                return self._unchanged(tx, history)
            self._gaps, strictest = self._gaps_in(new)
            erased = self._ask_erased(tx, history, strictest)
            if not run.id and erased() == new.keys():
                return self._unchanged(tx, history)
            read = self._read(tx, run, new, erased)
            picks = self._intake.makes_statements
            exchanges = taken_back.exchanges(tx, run, read.messages) if picks else []
        self._hearing = Hearing(read, is_live=self._intake.is_live)
        self._hearing.prepare(self._services, self._caller)
        self._material = self._hearing.material
        self._screen()
        for exchange in exchanges:
            taken_back.take_back(self._services, self._caller, self._space.owner, run, *exchange)
        with self._services.transaction(self._caller, self._space) as tx:
            result = self._store(tx)
        metrics.count_writes(each.outcome for each in result.results)
        return result

    def _find(self, tx: Transaction) -> tuple[Run, History]:
        space, name = self._space, self._request.conversation
        digest = queries.conversations.name_hash(tx, space.id, name)
        sending = resent.Sending(self._request.from_start, self._intake.is_afresh)
        history = History(tx, space.id, digest, self._marks, sending)
        before = history.last.number if history.last else 0
        return history.run or log.unsaved_run(tx, space, name, before), history

    def _read(
        self, tx: Transaction, run: Run, new: Mapping[int, Message], erased: Callable[[], set[int]]
    ) -> Material:
        """The new messages less all that has been erased, and the memories that they may repeat."""
        request, by_model = self._request, self._caller.grant.in_model_hands
        # A user's words are derived from nothing, so only labels can pass to them.
        only_labelled = not (request.assistant or by_model)
        noted = queries.promotion.read_by(tx, run.ref, only_labelled=only_labelled)
        reads, _, waiting = log.unnoted(tx, run, request.conversation)
        gone = erased()
        messages: list[Message] = [
            screening.placeholder(message) if index in gone else message
            for index, message in new.items()
        ]
        self._waiting = {guard.id for guard in waiting}
        if run.guards or waiting:
            tx.lock(shared=[run.space])
            guards = Guards(tx, run, tidy=False, waiting=waiting)
            messages = guards.redact({"messages": messages}, Step.shape, "step")["messages"]
        said_at = request.observed_at or tx.now
        logged = {
            index: LoggedMessage(index, message, by_model, self._intake.times.get(index, said_at))
            for index, message in zip(new, messages, strict=True)
        }
        shown = exposure.of(tx, reads | noted(), only_labelled=only_labelled)
        return Material(self._space, run, logged, None, shown)

    def _proposal(self) -> Proposal:
        request = self._request
        return Proposal(
            owner=request.owner,
            role=self._caller.grant.role,
            kind="episode",
            source="user",
            sensitivity=request.sensitivity,
            fields={"episode": request.conversation, **self._settings.fields},
        )

    def _without_repeated_secrets(
        self, tx: Transaction, run: Run, history: History
    ) -> dict[int, Message]:
        """The new messages. A known one may have another secret than when it was first sent."""
        sent, new = self._request.messages, history.unknown()
        had_some = sorted(index for index, row in history.known.items() if row.gaps)[-_LOOKS_BACK:]
        before = range(max(0, new[0] - _LOOKS_BACK), new[0]) if new else ()
        told: list[Message] = [sent[index] for index in sorted({*had_some, *before, *new})]
        if run.id and new[:1] == [0] and repeated_secrets.may_be_one(sent[0]):
            told[:0] = [logged.message for logged in queries.run_log.last_messages(tx, run, 1)]
        answers = [sent[i] for i in had_some if history.known[i].gaps == [*ONLY_WORD]]
        policy, earlier = self._caller.tenant.write_policy, ToldSecrets(self._caller, run)
        self._secrets = repeated_secrets.find(policy, self._proposal(), told, answers)
        return {i: repeated_secrets.without(sent[i], self._secrets, earlier) for i in new}

    def _ask_erased(
        self, tx: Transaction, history: History, strictest: dict[int, Gaps]
    ) -> Callable[[], set[int]]:
        """Which new messages were erased: only the ledger, or another way in, may know.

        Under another policy, one had its origin from other gaps: those of all secrets, or none.
        """
        others = [each for each in (strictest, dict.fromkeys(strictest, ())) if each != self._gaps]
        origins = {
            (index, placed.origin)
            for gaps in (self._gaps, *others)
            for index, placed in history.new(gaps).items()
        }
        erased = queries.origins.erased_later(tx, self._space.id, {o for _, o in origins})
        return lambda: {i for gone in [erased()] for i, origin in origins if origin in gone}

    def _gaps_in(self, new: Mapping[int, Message]) -> tuple[dict[int, Gaps], dict[int, Gaps]]:
        """Those of what the policy would not keep, and those of all secrets."""
        proposal, gaps, strictest = self._proposal(), {}, {}
        users = "model" if self._caller.grant.in_model_hands else self._intake.source
        for index, message in new.items():
            source = users if role_of(message) == "user" else None
            texts = screening.without_secrets(self._caller, proposal, message, source)
            gaps[index], strictest[index] = map(self._marks[index].gaps_in, texts)
        return gaps, strictest

    def _screen(self) -> None:
        services, caller, request = self._services, self._caller, self._request
        chosen = episodes.Choice(
            services,
            caller,
            self._material,
            self._settings,
            assistant=request.assistant,
            episodes=request.episodes,
            statements=self._intake.makes_statements,
        )
        proposal = self._proposal()
        if self._intake.is_scope:
            screening.require_kept_name(caller, proposal)
        messages = self._material.messages
        for index, logged in messages.items():
            of_message = [each.write for each in chosen.by_message.get(index, ())]
            kept = screening.screened(caller, proposal, logged.message, of_message)
            messages[index] = logged._replace(message=kept)
        self._wanted = self._hearing.without_replies(chosen.wanted)

    def _store(self, tx: Transaction) -> ConversationResult:
        space, request, material = self._space, self._request, self._material
        tx.lock([space.id], shared=material.exposure.spaces)
        run, history = self._find(tx)
        # Another call may have added some of them meanwhile.
        if not (new := history.new(self._gaps)):
            return self._unchanged(tx, history)
        require_redacted = queries.redactions.require_redacted_later(tx, [run.ref])
        reads, conversation, waiting = log.unnoted(tx, run, request.conversation)
        require_redacted()
        while tx.lock(shared={ref.space for ref, _ in reads}):
            reads, conversation, waiting = log.unnoted(tx, run, request.conversation)
        guards = {*(run.guards or ()), *(guard.id for guard in waiting)}
        if guards - {*(material.run.guards or ()), *self._waiting}:
            raise Contended  # An erasure came between, and these messages may quote it.
        run = run if run.id else log.begin(tx, space, request.conversation, run)
        run = hand_over(tx, waiting, run)

        wanted = [
            _placed(each, run, new[index])
            for each in self._wanted
            if (index := each.excerpt.message) in new
        ]
        asked = Labels(tuple(request.readers), tuple(request.purposes), request.sensitivity)
        run = log.append(
            tx,
            space,
            run,
            [material.messages[index].message for index in new],
            [resent.row_for(tx, run, self._marks[index], each) for index, each in new.items()],
            conversation,
            asked.within([material.exposure.labels, *(each.labels for each in wanted)]),
            self._secrets,
        )
        numbers = {index: each.number for index, each in new.items()}
        store = partial(episodes.store, tx, replace(material, run=run))
        results = self._hearing.store(tx, run, wanted, numbers, store)
        made = [result.memory for result in results if result.memory]
        log.note_reads(tx, run, reads | {(Ref.parse(m.id, "mem"), m.revision) for m in made})
        return self._reply(tx, run.ref, self._hearing.shown(results), self._hearing.withdrawn)

    def _unchanged(self, tx: Transaction, history: History) -> ConversationResult:
        """No run is begun for known messages, or sending them would undo their owner's erasure."""
        # A retry may have another secret than its first sending, and a reply may repeat that.
        if (run := history.run) and ToldSecrets(self._caller, run).lacks_any(self._secrets):
            tx.lock([self._space.id])
            if run := queries.conversations.running(tx, run.space, run.external_hash)():
                tx.update(
                    run, told_secrets=ToldSecrets(self._caller, run).sealed_with(self._secrets)
                )
        last = history.last.run_id if history.last else 0
        return self._reply(tx, Ref(self._space.id, last), [], withdrawn=[])

    def _reply(
        self, tx: Transaction, run: Ref, results: list[WriteResult], withdrawn: list[str]
    ) -> ConversationResult:
        if self._request.timezone:
            queries.owners.set_timezone(tx, self._space.id, self._request.timezone)
        ids: dict[str, Any] = {"run_id": run.public("run"), "withdrawn": withdrawn}
        if self._caller.idempotency:
            idempotency.save(tx, {**ids, "results": writes.without_content(results)})
        return ConversationResult(**ids, results=results)


def _placed(wanted: Wanted, run: Run, new: New) -> Wanted:
    """With its run, number and origin, which are settled only under the lock."""
    excerpt, write = wanted.excerpt, wanted.write
    draft = write.draft
    assert draft.citation is not None
    draft = replace(
        draft,
        fields={**draft.fields, "origin": new.origin},
        citation=replace(draft.citation, run=run.ref, message=new.number, is_running=True),
    )
    excerpt = replace(excerpt, origin=MessageOrigin(run.ref, new.number), named_origin=new.origin)
    return replace(wanted, excerpt=excerpt, write=replace(write, draft=draft))


def _replayed(tx: Transaction, saved: dict[str, Any]) -> ConversationResult:
    return ConversationResult(**{**saved, "results": writes.replayed(tx, saved["results"])})
