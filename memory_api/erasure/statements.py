"""Find the statements that are sentences of an episode. No edge ties them: each expires alone."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.erasure import withdrawal
from memory_api.store import queries
from memory_api.store.payload import Payload
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction
from policies.statements import plain_words
from retention.cascade import Node
from retention.quotes import Quotes
from retention.sentences import sentences


class Text(NamedTuple):
    """A revision with its payload."""

    row: Revision
    payload: Payload

    @property
    def content(self) -> str:
        return self.payload["fields"]["content"]

    @property
    def cited(self) -> tuple[str | None, int | None]:
        """An imported message has no run, but still names its conversation."""
        return self.payload["run_id"] or self.payload["fields"]["episode"], self.payload["message"]

    @property
    def sentences(self) -> set[str]:
        return {plain_words(self.content[start:end]) for start, end in sentences(self.content)}

    def has(self, part: "Text") -> bool:
        if f" {plain_words(part.content)} " in f" {plain_words(self.content)} ":
            return True
        return Quotes([part.content]).has_whole(self.content)

    def still_has(self, part: "Text", before: "Text") -> bool:
        """What was a sentence must still be one: "I live in York" is not "I live in York Road"."""
        words = plain_words(part.content)
        return words in self.sentences if words in before.sentences else self.has(part)


def going_with(tx: Transaction, erased: Collection[Node]) -> set[Node]:
    """The statements of the episodes among these. One that was corrected loses only its past."""
    found = set()
    for space, nodes in by_space(n for n in erased if n.type in ("memory", "revision")).items():
        rows = [statement.row for statement in of(tx, episodes(tx, nodes))]
        ids = [row.record_id for row in rows]
        current = queries.erasure_scope.current_numbers(tx, space, ids) if ids else {}
        for row in rows:
            is_current = current.get(row.record_id) == row.number
            found.add(
                Node("memory", *row.ref) if is_current else Node("revision", *row.ref, row.number)
            )
    return found


def listed(tx: Transaction, space: UUID, but: Collection[Ref]) -> list[Ref]:
    return sorted({*queries.conversations.statements(tx, space)}.difference(but))


def said(tx: Transaction, refs: Sequence[Ref]) -> list[Ref]:
    """Those that came from a message, and so carry the description of its chat."""
    opened = queries.kept_records.opened(tx, "memory", refs)
    return sorted({row.ref for row, payload in opened if payload["message"] is not None})


def episodes(tx: Transaction, nodes: Sequence[Node]) -> list[Text]:
    """The revisions among these nodes, all of one space, that keep a message whole."""
    named = {(node.id, node.revision) for node in nodes}
    with queries.memories.including_unreadable(tx):
        rows = queries.conversations.episode_revisions(tx, {Ref(n.space, n.id) for n in nodes})
        rows = [r for r in rows if {(r.record_id, 0), (r.record_id, r.number)} & named]
        return [Text(*each) for each in unseal_intact(tx, rows) if each[1]["message"] is not None]


def of(tx: Transaction, messages: Sequence[Text]) -> Iterator[Text]:
    """Each revision of a statement that these episodes, all of one space, have as a sentence.

    A statement that is only a clause counts where it was picked, at first or as a duplicate.
    """
    if not messages:
        return
    space = messages[0].row.space
    by_sentence: defaultdict[str, list[Text]] = defaultdict(list)
    by_origin: defaultdict[bytes | None, list[Text]] = defaultdict(list)
    for episode in messages:
        by_origin[episode.row.origin_hash].append(episode)
        for sentence in episode.sentences:
            by_sentence[sentence].append(episode)
    by_origin.pop(None, None)
    own = {episode.cited for episode in messages}
    repeats = queries.origins.repeated_by(tx, space, by_origin)
    candidates = queries.conversations.statements(tx, space)
    for statement in map(Text._make, queries.kept_records.opened(tx, "memory", candidates)):
        origins = (statement.row.origin_hash, *repeats.get(statement.row.record_id, ()))
        is_picked = any(e.has(statement) for origin in origins for e in by_origin.get(origin, ()))
        sayers = by_sentence.get(plain_words(statement.content), ())
        cites = statement.payload["message"] is not None
        is_said = is_picked or (cites and any(_one_speaker(statement, e) for e in sayers))
        if is_said and (statement.cited in own or _is_in_hand(tx, statement)):
            yield statement


def _is_in_hand(tx: Transaction, statement: Text) -> bool:
    """An agent could say another message's words itself, to reach what it may not change."""
    node = Node("memory", *statement.row.ref)
    return tx.caller.grant.role != "agent" or not withdrawal.out_of_hand(tx, [node])


def _one_speaker(statement: Text, episode: Text) -> bool:
    """A user's message with no name may be anyone's but the assistant's."""
    names = {text.payload["fields"]["speaker"] for text in (statement, episode)}
    return len(names) == 1 or ("user" in names and episode.row.source != "model")
