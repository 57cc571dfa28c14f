"""Redact what a run is sent after an erasure, by a worker that had read the words before it.

For a day, a `Guard` keeps keyed fingerprints of the quotes. A run names its guards, so one that has
none pays nothing.
"""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, partial
from typing import Any, Literal, TypeVar, cast
from uuid import UUID

import numpy as np

from memory_api.erasure.redaction import ids, restatements
from memory_api.erasure.redaction.restatements import Meaning, Unjudged, Vectors
from memory_api.store import queries
from memory_api.store.sealing import seal, unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.erasure import Guard
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from policies.fence import without_recalled
from retention import fingerprints, members
from retention.fingerprints import Fingerprints, keyed
from retention.mentions import Mention, in_words
from retention.phrases import Phrases
from retention.quotes import Finder, Quotes, Shape, Span, apply, spans_of, standing_alone
from retention.shapes import Path
from retention.speakers import Said, said_in

# The sweeper counts a guard's day in two halves, so that no one jump of the clock can end it.
HALF_A_DAY = timedelta(hours=12)
ANY_RUN = 0  # In place of a run's id, in a guard that waits for its run.

# A step logs each message once. A state is sent whole, with its old messages. A call has none.
Sent = Literal["step", "state", "call"]

_Document = TypeVar("_Document")


@dataclass
class Watch:
    """What some runs of one space are to be guarded against."""

    quotes: Quotes
    runs: list[Run] = field(default_factory=list)
    restated: set[str] = field(default_factory=set)
    old_messages: set[str] = field(default_factory=set)  # Users' messages that were redacted.
    meanings: dict[int, Meaning] = field(default_factory=dict)  # By the id of the run.
    key: bytes = field(default_factory=secrets.token_bytes)  # The one that renamed their members.
    mention: Mention | None = None


def identity(said: Said) -> str:
    """What tells a user's message that is sent again from one that is said afresh."""
    return said.message_id or said.text


def set_up(tx: Transaction, watch: Watch, model: str | None) -> None:
    quotes = watch.quotes
    if not watch.runs or not (quotes.phrases or quotes.fillers or watch.restated or watch.mention):
        return
    guard = Guard.new(tenant_id=tx.tenant.id, expires_at=tx.now + HALF_A_DAY)
    guard_id = _add(tx, guard, watch.runs[0].space, payload_of(watch, model))
    for run in watch.runs:
        tx.update(run, guards=[*(run.guards or ()), guard_id])


def payload_of(watch: Watch, model: str | None) -> dict[str, Any]:
    key, mention = watch.key, watch.mention
    return {
        "key": key.hex(),
        "phrases": fingerprints.table(key, watch.quotes.phrases | watch.restated),
        "fillers": fingerprints.table(key, watch.quotes.fillers),
        "mention": mention and [fingerprints.table(key, [mention.text]), mention.words],
        "old_messages": [keyed(key, message) for message in watch.old_messages],
        "model": model,
        "meanings": {id_: [*map(_packed, meaning)] for id_, meaning in watch.meanings.items()},
    }


def hand_over(tx: Transaction, waiting: Sequence[Guard], run: Run) -> Run:
    """Give the run its own copies of guards that waited for it."""
    added = [_add(tx, row, run.space, payload) for row, payload in unseal_intact(tx, waiting)]
    return tx.update(run, guards=[*(run.guards or ()), *added]) if added else run


def age(tx: Transaction, guards: Iterable[Guard]) -> list[Guard]:
    """Start the next half of each one's day, and return those that have had both."""
    spent = []
    for guard in guards:
        if guard.expires_at > tx.now:  # The clock has gone back, so this half starts again.
            tx.update(guard, expires_at=tx.now + HALF_A_DAY)
        elif guard.is_half_spent:
            spent.append(guard)
        else:
            tx.update(guard, expires_at=tx.now + HALF_A_DAY, is_half_spent=True)
    return spent


def _judge(waiting: list[tuple["_Opened", set[str]]], services: Services) -> None:
    embedder = restatements.embedder_of(services)
    texts = {text for _, group in waiting for text in group}
    vectors = restatements.embedded(embedder, texts) if embedder else {}
    verdicts = {}
    for guard, group in waiting:
        is_comparable = embedder and embedder.revision == guard.payload["model"]
        meaning = guard.meaning(embedder.dimensions) if embedder and is_comparable else None
        for text in group:
            verdicts[guard.name(text)] = bool(meaning and meaning.is_restated_by(vectors[text]))
    restatements.keep_verdicts(verdicts)


class Guards:
    """Those of one run. The caller holds the lock of its space."""

    def __init__(
        self, tx: Transaction, run: Run, *, tidy: bool = True, waiting: Sequence[Guard] = ()
    ) -> None:
        """With `tidy`, which needs the exclusive lock, the run forgets guards that have gone."""
        rows = queries.guards.of_run(tx, run) if run.guards else []
        # Oldest first, since the first erasure to find a name gave it its new one.
        rows = sorted(rows, key=lambda row: (run.guards or []).index(row.id))
        self._opened = [
            _Opened(row, payload, run.id) for row, payload in unseal_intact(tx, [*rows, *waiting])
        ]
        self._finders = [finder for guard in self._opened for finder in guard.finders]
        if tidy and run.guards and len(rows) < len(run.guards):
            tx.update(run, guards=[row.id for row in rows] or None)

    def redact(
        self, document: _Document, shape: Shape = "data", sent: Sent = "call", state: Any = None
    ) -> _Document:
        """A name that `state` still has is kept, or a patch would miss its member."""
        if not self._opened:
            return document
        restated = Phrases(self._restated(document, shape)).occurrences
        spans = spans_of([*self._finders, restated], document, shape)
        if spans and sent != "call":
            new = {said.string for said in said_in(document, shape) if self._is_new(said, sent)}
            spans = [span for span in spans if span.string not in new]
        redacted = apply(document, spans) if spans else document
        renames = self._renames(document, shape, sent, state)
        return cast(_Document, members.rename(document, redacted, renames))

    def with_alias(self, tx: Transaction, row: Sealed, payload: Any) -> Any:
        """The payload of a new run, action or record, with no erased words in its id."""
        found = ids.find(tx, row, payload, self.quotes_in) if self._opened else {}
        return ids.replace(tx, row, payload, found)

    def quotes_in(self, text: str | list[str]) -> list[Span]:
        return spans_of(self._finders, text, "data") if self._opened else []

    def passed_to(self, tx: Transaction, space: UUID) -> list[int] | None:
        """The guards of a child run, which are copied if it is another owner's."""
        return [
            guard.row.id if guard.row.space == space else _add(tx, guard.row, space, guard.payload)
            for guard in self._opened
        ] or None

    def _renames(self, document: Any, shape: Shape, sent: Sent, state: Any) -> list[members.Rename]:
        @cache
        def spared() -> tuple[set[str], set[Path]]:
            said = said_in(document, shape) if sent != "call" else ()
            kept = {name.text for name in members.names_in(state)}
            return kept, {each.path for each in said if self._is_new(each, sent)}

        def is_spared(name: members.Name) -> bool:
            kept, said_afresh = spared()
            return name.text in kept or name.path in said_afresh

        renames = []
        for guard in self._opened:
            quotes_in = partial(spans_of, list(guard.finders), shape="data")
            renames += members.find(document, shape, quotes_in, guard.key, is_spared).renames
        return renames

    def _is_new(self, said: Said, sent: Sent) -> bool:
        # A context that was pasted into a user's message is not the user's words.
        if said.speaker != "user" or without_recalled(said.text) != said.text:
            return False
        is_logged_once = sent == "step" and said.path[0] == "messages" and not said.message_id
        return is_logged_once or not any(guard.has_redacted(said) for guard in self._opened)

    def _restated(self, document: Any, shape: Shape) -> Collection[str]:
        readers = [guard for guard in self._opened if guard.vectors]
        if not readers:
            return ()
        said = set(restatements.assistant_sentences(document, shape, self.quotes_in))
        verdicts = {(g, s): restatements.verdict(g.name(s.unquoted)) for g in readers for s in said}
        if None in verdicts.values():
            waiting = [(g, {s.unquoted for s in said if verdicts[g, s] is None}) for g in readers]
            raise Unjudged(partial(_judge, waiting))
        return {sentence.text for (_, sentence), is_close in verdicts.items() if is_close}


class _Opened:
    def __init__(self, row: Guard, payload: dict[str, Any], run_id: int) -> None:
        self.row, self.payload = row, payload
        meanings = payload["meanings"]
        self.vectors: list[str] | None = meanings.get(str(run_id)) or meanings.get(str(ANY_RUN))
        self._run_id = run_id
        self.key = key = bytes.fromhex(payload["key"])
        self._old_messages = set(payload["old_messages"])
        self.finders: list[Finder] = [
            Fingerprints(key, payload["phrases"]).occurrences,
            standing_alone(Fingerprints(key, payload["fillers"]).occurrences),
        ]
        if mention := payload.get("mention"):
            self.finders.append(in_words(Fingerprints(key, mention[0]).occurrences, mention[1]))

    def has_redacted(self, said: Said) -> bool:
        return keyed(self.key, identity(said)) in self._old_messages

    def name(self, sentence: str) -> str:
        return keyed(self.key, f"{self._run_id} {sentence}")

    def meaning(self, dimensions: int) -> Meaning:
        return Meaning(*(_unpacked(vectors, dimensions) for vectors in self.vectors or ()))


def _add(tx: Transaction, guard: Guard, space: UUID, payload: dict[str, Any]) -> int:
    row = guard.changed(space=space, id=secrets.randbits(63), key_id=0, asker=None)
    tx.add(seal(tx, row, payload))
    return row.id


def _packed(vectors: Vectors) -> str:
    return b64encode(vectors.astype("<f2").tobytes()).decode()


def _unpacked(text: str, dimensions: int) -> Vectors:
    return np.frombuffer(b64decode(text), "<f2").astype(np.float32).reshape(-1, dimensions)
