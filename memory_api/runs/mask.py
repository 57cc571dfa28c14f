"""Keep withdrawn words out of what is shown of a run, which itself still has them.

A mask hides what an erasure would redact. So a user who has said the words afresh is heard.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from memory_api.core.chat_messages import Message
from memory_api.erasure.redaction import ids, restatements
from memory_api.erasure.redaction.late_writes import identity
from memory_api.runs.schemas import ActionView
from memory_api.store import queries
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

_LATE = timedelta(days=1)  # For how long a reply may restate what was read before the withdrawal.
RECORDS_SEARCHED = 200
_CARRIED = "carried"  # In a record's payload: the places of old messages that were written back.


class Withdrawn(NamedTuple):
    content: str
    quotes: Quotes
    at: datetime
    reached: Reached
    owner: str
    memory: Memory


Opened = Sequence[tuple[RunRecord, Any]]
_IsAfresh = Callable[[Withdrawn, Said], bool]


class Mask:
    def __init__(
        self,
        tx: Transaction,
        run: Run,
        withdrawn: Sequence[Withdrawn] = (),
        *,
        is_lifted: bool = False,
    ) -> None:
        """One that `is_lifted` is what the caller was shown until the memories came back."""
        self._tx, self._run, self._withdrawn, self.is_lifted = tx, run, withdrawn, is_lifted
        self._in_state: dict[int, set[str]] = {}
        self._in_records: dict[int, set[str]] = {}
        self._in_removed: dict[int, set[str]] = {}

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
        def is_afresh(each: Withdrawn, said: Said) -> bool:
            then = each.reached.revision
            return self._run.revision >= then and identity(said) not in self._said_in_state(then)

        return self._masked(state, "data", is_afresh)

    def messages(self, logged: Sequence[LoggedMessage]) -> list[tuple[int, Message]]:
        def is_afresh(number: int, each: Withdrawn, _: Said) -> bool:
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

    def put_again(self, payload: Any, removed: Callable[[], Opened]) -> Iterator[Said]:
        """The user's old messages that a new record has with their withdrawn words.

        `removed` gives the records that its call replaces or deletes.
        """
        for each in self._withdrawn:
            strings = {span.string for span in each.quotes.find(payload, RunRecord.shape)}
            for said in said_in(payload, RunRecord.shape) if strings else ():
                if said.string not in strings or said.speaker != "user":
                    continue
                if (last_old := each.reached.records) not in self._in_removed:
                    self._in_removed[last_old] = _old_in(removed(), last_old)
                if identity(said) in self._in_removed[last_old] or self._is_put_again(each, said):
                    yield said

    def _is_put_again(self, each: Withdrawn, said: Said) -> bool:
        """A list is put again with its old messages. Another record of one message is new."""
        is_alone = said.path[:2] == ("value", "content") and not said.message_id
        return not is_alone and identity(said) in self._said_in_records(each.reached.records)

    def _records(self, records: Sequence[tuple[int, datetime, Any]]) -> list[Any]:
        def is_afresh(number: int, payload: Any, each: Withdrawn, said: Said) -> bool:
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
            opened = unseal_intact(self._tx, list(rows.values()))
            self._in_records[number] = _old_in(opened, number)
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


def _old_in(records: Opened, last_old: int) -> set[str]:
    return {
        identity(said)
        for row, payload in records
        for said in (_carried(payload) if row.number > last_old else said_in(payload, row.shape))
    }


def _is_users_own(said: Said) -> bool:
    return said.speaker == "user" and without_recalled(said.text) == said.text
