"""Keep withdrawn words out of what is shown of a run, which itself still has them.

A mask hides what an erasure would redact. So a user who has said the words afresh is heard.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from memory_api.core.chat_messages import Message
from memory_api.core.ids import Ref, by_space
from memory_api.erasure import withdrawal
from memory_api.erasure.redaction import ids, restatements
from memory_api.erasure.redaction.erased_words import as_recalled
from memory_api.erasure.redaction.late_writes import identity
from memory_api.runs.schemas import ActionView
from memory_api.store import labels, queries
from memory_api.store.queries.run_log import LoggedMessage
from memory_api.store.queries.withdrawals import Reached
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Memory
from memory_api.store.tables.runs import Run, RunRecord
from memory_api.store.transaction import Transaction
from policies.fence import without_recalled
from retention import members
from retention.quotes import Quotes, Shape, Span, apply
from retention.speakers import Said, said_in
from retention.unmasking import has_marker

_LATE = timedelta(days=1)  # For how long a reply may restate what was read before the withdrawal.
RECORDS_SEARCHED = 200
_CARRIED = "carried"  # In a record's payload: the places of old messages that were written back.


class _Withdrawn(NamedTuple):
    content: str
    quotes: Quotes
    at: datetime
    reached: Reached


_IsAfresh = Callable[[_Withdrawn, Said], bool]


class Mask:
    def __init__(
        self,
        tx: Transaction,
        run: Run,
        withdrawn: Sequence[_Withdrawn] = (),
        *,
        is_lifted: bool = False,
    ) -> None:
        """One that `is_lifted` is what the caller was shown until the memories came back."""
        self._tx, self._run, self._withdrawn, self.is_lifted = tx, run, withdrawn, is_lifted
        self._in_state: dict[int, set[str]] = {}
        self._in_records: dict[int, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._withdrawn)

    def text(self, value: Any, shape: Shape = "data", *, revision: int = 0) -> Any:
        """For what no user says. A text built at `revision` lacks what was withdrawn before."""
        since = [each for each in self._withdrawn if each.reached.revision >= revision]
        return Mask(self._tx, self._run, since)._masked(value, shape, lambda *_: False)

    def run(self, payload: Any) -> Any:
        return self._with_alias(self._run, self.text(payload, Run.shape))

    def action(self, action: ActionView) -> ActionView:
        """An open action's call is shown as it will be carried out."""
        if not self:
            return action
        is_closed = action.status in ("completed", "failed")
        names = ["result", "external_id", *["args"] * is_closed]
        masked = {name: self.text(getattr(action, name)) for name in names}
        if is_closed and self._quotes_in([action.key, unquote(action.key)]):
            masked["key"] = queries.grants.alias(self._tx, self._run, action.key)
        return action.model_copy(update=masked)

    def state(self, state: Any) -> Any:
        def is_afresh(each: _Withdrawn, said: Said) -> bool:
            then = each.reached.revision
            return self._run.revision >= then and identity(said) not in self._said_in_state(then)

        return self._masked(state, "data", is_afresh)

    def messages(self, logged: Sequence[LoggedMessage]) -> list[tuple[int, Message]]:
        def is_afresh(number: int, each: _Withdrawn, _: Said) -> bool:
            return number > each.reached.messages

        restated = self._restated([(m.message, m.logged_at, []) for m in logged], "message")
        return [
            (m.number, self._masked(m.message, "message", partial(is_afresh, m.number), more))
            for m, more in zip(logged, restated, strict=True)
        ]

    def records(self, rows: Sequence[RunRecord], payloads: Sequence[Any]) -> list[Any]:
        named = zip(rows, map(self._with_alias, rows, payloads), strict=True)
        return self._records([(row.number, row.created_at, payload) for row, payload in named])

    def new_record(self, payload: Any) -> Any:
        """As it would be shown if it were put now."""
        return self._records([(self._run.record_count + 1, self._tx.now, payload)])[0]

    def put_again(self, payload: Any) -> Iterator[Said]:
        """The user's old messages that a new record has with their withdrawn words."""
        for each in self._withdrawn:
            strings = {span.string for span in each.quotes.find(payload, RunRecord.shape)}
            for said in said_in(payload, RunRecord.shape) if strings else ():
                is_users_quote = said.string in strings and said.speaker == "user"
                if is_users_quote and self._is_put_again(each, said):
                    yield said

    def _is_put_again(self, each: _Withdrawn, said: Said) -> bool:
        """A record that is one message is put once. A list is put again, with its old messages."""
        is_alone = said.path[:2] == ("value", "content") and not said.message_id
        return not is_alone and identity(said) in self._said_in_records(each.reached.records)

    def _records(self, records: Sequence[tuple[int, datetime, Any]]) -> list[Any]:
        def is_afresh(number: int, payload: Any, each: _Withdrawn, said: Said) -> bool:
            is_old = number <= each.reached.records or _is_carried(payload, said)
            return not (is_old or self._is_put_again(each, said))

        def carried(payload: Any) -> list[Any]:
            return [[said.speaker, said.text] for said in _carried(payload)] if self else []

        shape = RunRecord.shape
        restated = self._restated([(each, at, carried(each)) for _, at, each in records], shape)
        return [
            self._masked(payload, shape, partial(is_afresh, number, payload), more)
            for (number, _, payload), more in zip(records, restated, strict=True)
        ]

    def _with_alias(self, row: Run | RunRecord, payload: Any) -> Any:
        found = ids.find(self._tx, row, payload, self._quotes_in) if self else {}
        return ids.replace(self._tx, row, payload, found)

    def _quotes_in(self, texts: list[str]) -> list[Span]:
        return [span for each in self._withdrawn for span in each.quotes.find(texts)]

    def _said_in_state(self, revision: int) -> set[str]:
        if revision not in self._in_state:
            log, tx, run = queries.run_log, self._tx, self._run
            patches = log.step_at(tx, run, revision).patch_count if revision else 0
            state = log.state_after(tx, run, patches)
            self._in_state[revision] = set(map(identity, said_in(state, "data")))
        return self._in_state[revision]

    def _said_in_records(self, number: int) -> set[str]:
        """In those up to `number`, or carried over from them into the latest."""
        if number not in self._in_records:
            rows = {
                row.number: row
                for last in {number, self._run.record_count}
                for row in queries.run_records.up_to(self._tx, self._run, last, RECORDS_SEARCHED)
            }
            self._in_records[number] = {
                identity(said)
                for row, old in unseal_intact(self._tx, list(rows.values()))
                for said in (_carried(old) if row.number > number else said_in(old, row.shape))
            }
        return self._in_records[number]

    def _masked(
        self, document: Any, shape: Shape, is_afresh: _IsAfresh, restated: Collection[str] = ()
    ) -> Any:
        if not self:
            return document
        key = self._tx.keys.digest("masked names", self._run.space, self._run.id)
        spans, renames = [], []
        if restated:
            spans += (sentences := Quotes((), restated)).find(document, shape)
            renames += members.find(document, shape, sentences.find, key).renames
        for each in self._withdrawn:
            found = each.quotes.find(document, shape)
            named = members.find(document, shape, each.quotes.find, key).renames
            strings = {span.string for span in found}
            heard = {
                said.string: said.path
                for said in (said_in(document, shape) if found or named else ())
                if (named or said.string in strings)
                and _is_users_own(said)
                and is_afresh(each, said)
            }
            spans += [span for span in found if span.string not in heard]
            names, paths = members.names_in(document) if named else [], set(heard.values())
            renames += [rename for rename in named if names[rename.number].path not in paths]
        return members.rename(document, apply(document, spans) if spans else document, renames)

    def _restated(
        self, documents: Sequence[tuple[Any, datetime, Any]], shape: Shape
    ) -> list[set[str]]:
        """The assistant's sentences that must go from each document.

        Each comes with when it was stored, and with its messages that are older than that.
        """
        if not (read := [each for each in self._withdrawn if each.reached.was_read]):
            return [set() for _ in documents]
        texts, until = [each.content for each in read], max(each.at for each in read) + _LATE
        quotes = Quotes(texts)
        said = [
            set(restatements.assistant_sentences(whole if at < until else old, shape, quotes.find))
            for whole, at, old in documents
        ]
        close = restatements.close_to(self._tx.keys, texts, {s.unquoted for g in said for s in g})
        return [{s.text for s in group if s.unquoted in close} for group in said]


def for_caller(tx: Transaction, run: Run) -> Mask:
    """What was withdrawn since the run began. The memory's owner and admins see it."""
    return _mask(tx, run, _noted(run), spares_owner=True)


def for_chat(tx: Transaction, run: Run, *, spares_owner: bool = False) -> Mask:
    """With what was withdrawn before the run began, which a reply may yet repeat."""
    named = _noted(run) | queries.withdrawals.named_in(tx, run.space)()
    return _mask(tx, run, named, spares_owner=spares_owner)


def for_writer(tx: Transaction, run: Run, sent: Any) -> Mask:
    """What the caller was shown. It may have read the run before the memories came back."""
    mask = for_caller(tx, run)
    if mask or not (run.withdrawals and has_marker(sent)):
        return mask
    back = queries.memories.live_memories(tx, _noted(run))
    return Mask(tx, run, _opened(tx, run, back, _is_kept_from_caller), is_lifted=True)


def for_anyone(tx: Transaction, run: Run) -> Mask:
    """Whoever the caller is. Never for a reply."""
    return Mask(tx, run, _opened(tx, run, _waiting(tx, _noted(run)), lambda *_: True))


def carrying(payload: dict[str, Any], old: Iterable[Said]) -> dict[str, Any]:
    """Note a record's old messages, since the records that show them to be old may be deleted."""
    places = {*map(_place_of, old), *map(tuple, payload.get(_CARRIED, ()))}
    return payload | {_CARRIED: sorted(map(list, places))} if places else payload


def _place_of(said: Said) -> tuple[int, ...]:
    """Without the names, which may be words and which an erasure may change."""
    return tuple(step for step in said.path if isinstance(step, int))


def _is_carried(payload: Any, said: Said) -> bool:
    return list(_place_of(said)) in payload.get(_CARRIED, ())


def _carried(payload: Any) -> list[Said]:
    said = said_in(payload, RunRecord.shape) if _CARRIED in payload else ()
    return [each for each in said if _is_carried(payload, each)]


def _noted(run: Run) -> set[Ref]:
    return {Ref.parse(memory_id, "mem") for memory_id in run.withdrawals or ()}


def _waiting(tx: Transaction, memories: set[Ref]) -> dict[Ref, Memory]:
    """What its user withdrew counts past its expiry too, until the sweep erases it."""
    found = queries.memories.unhidden_memories(tx, memories) if memories else {}
    return {
        ref: memory
        for ref, memory in found.items()
        if memory.withdrawn_at
        if withdrawal.is_by_user(memory) or not memory.expires_at or memory.expires_at > tx.now
    }


def _mask(tx: Transaction, run: Run, memories: set[Ref], *, spares_owner: bool) -> Mask:
    applies = _is_kept_from_caller if spares_owner else _could_read
    return Mask(tx, run, _opened(tx, run, _waiting(tx, memories), applies))


def _opened(
    tx: Transaction,
    run: Run,
    memories: dict[Ref, Memory],
    applies: Callable[[Transaction, str, Memory], bool],
) -> list[_Withdrawn]:
    if not memories:
        return []
    owners = queries.owners.named_or_blank(tx, by_space(memories))
    return [
        _Withdrawn(
            fields["content"],
            Quotes(as_recalled([fields["content"]])),
            memory.withdrawn_at or tx.now,
            queries.withdrawals.reached(run, memory.ref),
        )
        for memory, fields in withdrawal.with_fields(tx, memories)
        if memory.kind != "summary" and fields["content"]
        if applies(tx, owners[memory.space].owner, memory)
    ]


def _could_read(tx: Transaction, owner: str, memory: Memory) -> bool:
    """Or a caller could test guesses at what its labels keep from it."""
    return tx.caller.grant.can_read(owner, labels.of(tx, memory))


def _is_kept_from_caller(tx: Transaction, owner: str, memory: Memory) -> bool:
    return _could_read(tx, owner, memory) and not tx.caller.grant.speaks_for(owner)


def _is_users_own(said: Said) -> bool:
    return said.speaker == "user" and without_recalled(said.text) == said.text
