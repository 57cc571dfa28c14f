"""Find what must change in one run, and rewrite its rows under new keys."""

import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from memory_api.core.ids import Ref
from memory_api.erasure.destroy import retire
from memory_api.erasure.redaction import ids, sources
from memory_api.erasure.redaction.erased_words import ErasedWords, Promoted, as_recalled
from memory_api.erasure.targets import Mentioned
from memory_api.store import queries
from memory_api.store.promotion_origin import MessageOrigin
from memory_api.store.sealing import seal, unseal_intact
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.erasure import RedactionTask
from memory_api.store.tables.runs import Action, Run, RunPart, Step
from memory_api.store.transaction import Transaction
from retention import members
from retention.cascade import Node
from retention.members import Rename
from retention.mentions import Mention
from retention.quotes import Quotes, Shape, Span, apply
from retention.shapes import string_values
from retention.speakers import Said, opaque_values, said_in

_BATCH = 200
_WORDS_IN_A_PIECE = 5
_CHARACTERS_IN_A_PIECE = 20


class Edit(NamedTuple):
    row: Sealed
    payload: Any
    spans: list[Span]
    renames: Sequence[Rename] = ()
    words_in_names: Collection[str] = ()
    id_segments: Collection[int] = ()

    def redacted(self, tx: Transaction) -> Any:
        renamed = members.rename(self.payload, apply(self.payload, self.spans), self.renames)
        return ids.replace(tx, self.row, renamed, self.id_segments)

    def strings(self) -> list[str]:
        return [value.text for value in string_values(self.payload)]

    def messages(self) -> set[int]:
        """The numbers of the run's messages that it changes."""
        if not isinstance(self.row, Step):
            return set()
        values = list(string_values(self.payload))
        paths = (values[span.string].path for span in self.spans)
        return {self.row.first_message + int(path[1]) for path in paths if path[0] == "messages"}

    def removed(self) -> list[str]:
        strings = self.strings()
        in_values = [strings[number][start:end] for number, start, end in self.spans]
        return [*in_values, *self.words_in_names]


@dataclass
class Search:
    """How one run is searched, and what `find` has met in it."""

    restated: Collection[str] = ()
    spares_users: bool = False
    mention: Mentioned | None = None
    message: MessageOrigin | None = None  # One to blank, whatever it says.
    key: bytes = field(default_factory=secrets.token_bytes)  # For new names. The guard gets it.
    removed: set[str] = field(default_factory=set)
    report: Counter[str] = field(default_factory=Counter)
    users_redacted: list[Said] = field(default_factory=list)


def find(
    tx: Transaction, run: Run, task: RedactionTask, words: ErasedWords, search: Search
) -> Iterator[Edit]:
    """The caller holds the lock of the run's space, and may rewrite each row as it comes."""
    sought = [words.quotes(None if task.is_reader else run.space)]
    sought += [Quotes((), search.restated)] if search.restated else []
    quotes: list[Quotes | Mention] = [*sought]
    if search.mention and search.mention.reaches(run.ref):
        quotes.append(search.mention.text)
    # Once the ledger has redacted a source, its quote is gone and it would pass for a reworded one.
    cited = [] if task.is_counted else sources.locate(tx, run, words.promoted_from(run.ref))
    if search.message and search.message.run == run.ref:
        cited += sources.locate(tx, run, [Promoted(search.message, Quotes(()))])
    structure: set[str] = set()

    def quotes_in(texts: list[str]) -> list[Span]:
        return [span for each in quotes for span in each.find(texts)] if texts else []

    for rows in queries.run_log.sealed_rows(tx, run):
        opened = unseal_intact(tx, rows)
        search.report["damaged_rows"] += len(rows) - len(opened)
        for row, payload in opened:
            search.report["opaque_values"] += opaque_values(payload)
            spans = {span for source in cited for span in source.spans(row, payload)}
            if not (spans or search.mention or any(each.may_be_in(payload) for each in sought)):
                continue
            spans.update(*(each.find(payload, row.shape) for each in quotes))
            if spans and not isinstance(row, Action):
                spans = _seen_to_users(search, spans, said_in(payload, row.shape))
            renames, in_names = _names(row, payload, quotes_in, search)
            in_id = ids.find(tx, row, payload, quotes_in)
            in_names.update(*in_id.values())
            edit = Edit(row, payload, sorted(spans), renames, in_names, sorted(in_id))
            is_changed = bool(spans or in_names)
            structure.update(_structure(edit.redacted(tx) if is_changed else payload, row.shape))
            if is_changed:
                yield edit
    # A run that is searched for a mention is searched again for the quotes.
    left = (search.mention.text.find if search.mention else quotes_in)(list(structure))
    search.report["structural_names"] += len({span.string for span in left})


def _structure(payload: Any, shape: Shape) -> Iterator[str]:
    """The strings in which words can outlast a redaction."""
    yield from (unquote(v.text) for v in string_values(payload, shape) if v.shape == "fixed")
    yield from (name.text for name in members.names_in(payload) if name.path)


def _names(
    row: RunPart | Run, payload: Any, quotes_in: Callable[[list[str]], list[Span]], search: Search
) -> members.Found:
    said = said_in(payload, row.shape) if search.spares_users else ()
    spared = {s.path for s in said if s.speaker == "user" and not isinstance(row, Action)}
    return members.find(payload, row.shape, quotes_in, search.key, lambda name: name.path in spared)


def _seen_to_users(search: Search, spans: set[Span], messages: Iterator[Said]) -> set[Span]:
    """Spare the users' messages among the spans, or else note them."""
    strings = {span.string for span in spans}
    users = {s.string: s for s in messages if s.speaker == "user" and s.string in strings}
    if not search.spares_users:
        search.users_redacted += users.values()
        return spans
    search.report["users_messages_spared"] += len(users)
    return {span for span in spans if span.string not in users}


def rewrite(tx: Transaction, edit: Edit, key_id: int | None = None) -> int:
    """The old key goes, or an old backup would still open. Returns the new key's id."""
    retire(tx, edit.row.space, [edit.row])
    resealed = seal(tx, edit.row, edit.redacted(tx), key_id=key_id)
    tx.update(edit.row, key_id=resealed.key_id, sealed=resealed.sealed)
    return resealed.key_id


def contexts_showing(tx: Transaction, run: Run, removed: Collection[str]) -> set[Node]:
    """A context may have cut a message short, so a few words in a row are enough."""
    refs = [
        Ref(run.space, link.record_id)
        for link in queries.lineage.out_of(tx, [run.ref])
        if link.record_type == "context"
    ]
    if not refs:
        return set()
    shown = as_recalled(list(removed))
    pieces = Quotes((), identifiers=(piece for text in shown for piece in _pieces(text)))
    return {
        Node("context", *context.ref)
        for start in range(0, len(refs), _BATCH)
        for context, payload in unseal_intact(
            tx, queries.erasure_scope.kept_contexts(tx, refs[start : start + _BATCH])
        )
        if pieces.find(payload["text"])
    }


def _pieces(text: str) -> Iterator[str]:
    yield text
    words = text.split()
    for start in range(len(words) - _WORDS_IN_A_PIECE + 1):
        yield " ".join(words[start : start + _WORDS_IN_A_PIECE])
    if len(words) < _WORDS_IN_A_PIECE:
        # Scripts without spaces.
        for end in range(_CHARACTERS_IN_A_PIECE, len(text), _CHARACTERS_IN_A_PIECE // 2):
            yield text[end - _CHARACTERS_IN_A_PIECE : end]
