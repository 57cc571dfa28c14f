"""Find the records, other than runs, that hold an erasure's words and are not among its targets."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memory_api.core.ids import Ref, by_space
from memory_api.erasure import plan, statements, withdrawal
from memory_api.erasure.kept_records import carried_over
from memory_api.erasure.kept_records.rewrites import Changes, Rewrite, redactable
from memory_api.erasure.plan import Planned
from memory_api.erasure.redaction import erased_words
from memory_api.erasure.redaction.erased_words import ErasedRevision, ErasedWords
from memory_api.erasure.targets import Mentioned, Target
from memory_api.store import queries
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from retention import members
from retention.cascade import Event, Node, NodeType
from retention.mentions import Mention, strings
from retention.quotes import Quotes, Shape, Span

# A namespace and a subject say where a memory lies and whom it is about, and must go on doing so.
_FIELDS: Mapping[str, Shape] = {"namespace": "fixed", "subjects": "fixed", "value": "marked"}
# A statement's words are a memory of their own. What its chat was called or tagged is not.
_DESCRIPTION: Shape = {**_FIELDS, "content": "fixed", "value": "fixed"}


class Found(NamedTuple):
    planned: Planned  # With the copies that must go too, and with their counts.
    changes: Changes


def find_words(tx: Transaction, target: Target, planned: Planned) -> Found:
    """Find what must be rewritten or dropped. Call before anything is hidden."""
    search = _Search(tx, planned)
    with queries.memories.including_unreadable(tx):
        for nodes in by_space(n for n in planned.quotable if not target.cuts_off(n)).values():
            search.for_words_of(nodes, target.spared, is_purge=target.kind == "purge")
        if target.mention:
            search.for_mention(target.mention)
        dropped = search.copies_to_drop()
        going = _refs(dropped)
        edits = [edit for edit in search.edits.values() if edit.row.ref not in going]
        refs = {edit.row.ref for edit in edits if isinstance(edit.row, Revision)}
        live = queries.memories.live_memories(tx, refs)
    held_back = sorted(search.unredactable - going)
    episodes = [ref for ref, memory in live.items() if memory.kind == "episode"]
    # The memory that a purge leaves is its target, and no side effect.
    others = live.keys() - {*episodes} - {Ref(node.space, node.id) for node in target.roots}
    changed = {"episodes_redacted": {*episodes}, "memories_redacted": others}
    readable = {*episodes, *others}
    if readable and not tx.caller.is_admin:
        readable = set(queries.memories.readable_memories(tx, readable))
    # Another owner's run that read an episode may have taken the quote from there.
    readers = queries.erasure_scope.runs_that_read(tx, [Node("memory", *ref) for ref in episodes])
    planned = plan.widened(tx, planned, dropped, readers)
    seen = search.episodes
    if seen and not tx.caller.is_admin:
        seen = list(queries.memories.readable_memories(tx, seen))
    erasure = planned.erasure.changed(
        report={"episodes": len(search.episodes), "episodes_spared": search.episodes_spared},
        requester_report={"episodes": len(seen)},
        counts=planned.erasure.counts | {name: len(refs) for name, refs in changed.items()},
        requester_counts=planned.erasure.requester_counts
        | {name: len(refs & readable) for name, refs in changed.items()},
    )
    planned = replace(planned, erasure=erasure, redacted=sorted(readable))
    return Found(planned, Changes(edits, held_back))


def in_episodes(
    tx: Transaction, erasure: Erasure, quotes: Mapping[Ref, Quotes]
) -> tuple[list[Rewrite], set[Node]]:
    """What to rewrite and to drop, for each of these episodes to lose its own quotes."""
    search = _Search(tx, Planned(erasure, set(), set(), [], []))
    for ref, found in quotes.items():
        search.in_memory(ref, found)
    dropped = search.copies_to_drop()
    going = _refs(dropped)
    return [edit for edit in search.edits.values() if edit.row.ref not in going], dropped


def _refs(nodes: Iterable[Node]) -> set[Ref]:
    return {Ref(node.space, node.id) for node in nodes if node.type != "revision"}


class _Search:
    def __init__(self, tx: Transaction, planned: Planned) -> None:
        self._tx, self._planned = tx, planned
        self._by_model = planned.erasure.by_model
        # An agent may have written the erased words itself, to have them taken from elsewhere.
        self._by_agent = self._by_model or tx.caller.grant.role == "agent"
        self._gone = _refs(planned.nodes)
        self._copies: set[Node] = set()
        self._key = secrets.token_bytes()
        self.edits: dict[str, Rewrite] = {}
        self.unredactable: set[Ref] = set()
        self.episodes: list[Ref] = []  # Those that were searched.
        self.episodes_spared = 0

    def for_words_of(
        self, nodes: Sequence[Node], spared: Collection[Ref], *, is_purge: bool
    ) -> None:
        """The nodes are erased memories and revisions of one owner."""
        tx, space = self._tx, nodes[0].space
        every_episode = self._staying(queries.kept_records.episodes(tx, space))
        episodes, notes = [] if self._by_model else self._in_hand(every_episode), []
        if not self._by_model and len(episodes) < len(every_episode):
            # A statement's own episode is reached as by a cascade, whatever its labels.
            own = {m.part_of for m in queries.memories.unhidden_memories(tx, _refs(nodes)).values()}
            episodes = sorted({*episodes, *(ref for ref in every_episode if ref.id in own)})
        episodes = [ref for ref in episodes if ref not in spared]
        facts = [] if self._by_model else self._staying(statements.listed(tx, space, every_episode))
        if not self._by_agent:
            notes = self._staying(queries.kept_records.records(tx, "request", space))
        cached = []
        if is_purge or not self._by_agent:
            cached = self._staying(queries.kept_records.records(tx, "cache", space))
        self.episodes += episodes
        self.episodes_spared += len(every_episode) - len(episodes)
        if not (episodes or facts or notes or cached or is_purge):
            return
        erased = erased_words.read(tx, nodes)
        if is_purge:
            erased = self._for_old_words(erased)
        # A summary repeats its sources, which were not asked to go with it.
        told = [each for each in erased if each.kind != "summary"]
        quotes = ErasedWords(told).quotes(space)
        self._redact("request", notes, quotes)
        # Few hold a quote, so only those that may are read whole.
        facts = queries.kept_records.sifted(tx, space, facts, quotes.may_be_in)
        said = self._in_hand(statements.said(tx, facts))
        episodes = queries.kept_records.sifted(tx, space, episodes, quotes.may_be_in)
        described = self._redact("memory", said, quotes, _DESCRIPTION)
        self._follow(self._redact("memory", episodes, quotes) | described, quotes)
        self._drop_cached(cached, quotes)
        if is_purge:
            self._for_dropped_statements(nodes)

    def in_memory(self, ref: Ref, quotes: Quotes) -> None:
        self._follow(self._redact("memory", [ref], quotes), quotes)

    def for_mention(self, mention: Mentioned) -> None:
        """Every memory that has it is a target already."""
        for node_type in ("cache", "context", "request"):
            refs = self._staying(queries.kept_records.records(self._tx, node_type, mention.space))
            for row, payload in queries.kept_records.opened(self._tx, node_type, refs):
                if node_type == "request":
                    self._add(row, payload, mention.text.find(payload), mention.text)
                elif mention.text.is_in(list(payload.values())):
                    self._copies.add(Node(node_type, *row.ref))

    def copies_to_drop(self) -> set[Node]:
        if not self._copies:
            return set()
        onward = queries.cascade.plan_cascade(self._tx, Event.CORRECTED, self._copies).destroy
        return {node for node in self._copies | onward if node[1:3] not in self._gone}

    def _for_old_words(self, erased: list[ErasedRevision]) -> list[ErasedRevision]:
        """In the memory that a purge leaves, and in what was made from it at any revision."""
        if not erased:
            return []
        memory = erased[0].memory
        own = list(self._rows("memory", [memory]))
        current = queries.erasure_scope.current_numbers(self._tx, memory.space, [memory.id])
        earlier = set(strings([each.payload["fields"] for each in erased]))
        for row, payload in own:
            if row.number == current[memory.id]:
                erased = carried_over.replaced_by(payload["fields"], erased)
        quotes = ErasedWords(erased).quotes(memory.space)
        for row, payload in own:
            spans = quotes.find(payload["fields"], _FIELDS)
            quoting = {span.string for span in spans}
            repeats = carried_over.old_words(payload["fields"], erased)
            spans += [span for span in repeats if span.string not in quoting]
            spans += carried_over.dropped_words(payload["fields"], erased, earlier)
            self._add(row, payload, spans, quotes)
        self._for_chats_description(memory, erased, quotes)
        derived = [ref for ref in self._follow({memory}, quotes, in_full=True) if ref != memory]
        dropped = carried_over.dropped_terms(erased)
        for row, payload in self._rows("memory", derived if dropped else []):
            edit = self.edits.get(row.place, Rewrite(row, payload, []))
            if dropped & carried_over.terms_of(edit.redacted()):
                self.unredactable.add(row.ref)
        return erased

    def _for_chats_description(
        self, memory: Ref, erased: list[ErasedRevision], quotes: Quotes
    ) -> None:
        """A chat gives the same tags and metadata to all of its memories, old words included."""
        tx, space = self._tx, memory.space
        chats = {each.payload["run_id"] for each in erased if each.payload["message"] is not None}
        if self._by_model or not chats - {None}:
            return
        episodes = queries.kept_records.episodes(tx, space)
        said = statements.said(tx, statements.listed(tx, space, episodes))
        others = {*episodes, *said} - {memory}
        for row, payload in self._rows("memory", self._in_hand(self._staying(sorted(others)))):
            if payload["run_id"] and payload["run_id"] in chats:
                self._add(row, payload, carried_over.old_words(payload["fields"], erased), quotes)

    def _for_dropped_statements(self, nodes: Sequence[Node]) -> None:
        """Those that only the purged revisions of an episode have."""
        if not (old := statements.episodes(self._tx, nodes)):
            return
        kept = [statements.Text(*each) for each in self._rows("memory", [old[0].row.ref])]
        for statement in statements.of(self._tx, old):
            is_spared = self._by_model and statement.row.is_a_persons
            if not (is_spared or any(text.still_has(statement, old[0]) for text in kept)):
                self.in_memory(statement.row.ref, Quotes([statement.content], [statement.content]))

    def _follow(self, sources: set[Ref], quotes: Quotes, *, in_full: bool = False) -> list[Ref]:
        """Search all that was made from these, however indirectly. Returns the memories of it.

        `in_full` goes beyond what an agent may change, as a cascade does.
        """
        links = self._made_from(sources)
        made: defaultdict[NodeType, list[Ref]] = defaultdict(list)
        for node_type, ref in sorted({(link.record_type, link.ref) for link in links}):
            made[node_type] += self._staying([ref])
        derived = queries.memories.unhidden_memories(self._tx, made["memory"])
        changeable = [ref for ref, memory in derived.items() if self._may_change(memory)]
        changeable = changeable if in_full else self._in_hand(changeable)
        summaries = {
            r for r in self._redact("memory", changeable, quotes) if derived[r].kind == "summary"
        }
        revisions = queries.memories.unexpired_revisions(self._tx, summaries)
        spared = {revision.ref for revision in revisions if revision.is_a_persons}
        self._copies |= {Node("summary", *ref) for ref in summaries - spared}
        if not self._by_model and (in_full or not self._by_agent):
            self._redact("request", made["request"], quotes)
        self._drop_cached(made["cache"], quotes)
        # A context may have cut the memory short, in the middle of the quote.
        rewritten = {edit.row.ref for edit in self.edits.values()}
        self._copies |= {
            Node("context", *link.ref)
            for link in links
            if link.record_type == "context" and link.source in rewritten
        }
        return list(derived)

    def _made_from(self, sources: set[Ref]) -> list[Edge]:
        tx, found, seen, level = self._tx, [], set(sources), sources
        while level:
            links = [
                link for link in queries.lineage.out_of(tx, level) if link.record_type != "run"
            ]
            # What was read of a space before its lock was held may have changed.
            if not tx.lock({link.space for link in links}):
                found += links
                level = {link.ref for link in links if link.record_type == "memory"} - seen
                seen |= level
        return found

    def _in_hand(self, refs: list[Ref]) -> list[Ref]:
        """For an agent, only the memories that it could have named for erasure."""
        if not (self._by_agent and refs):
            return refs
        beyond = _refs(withdrawal.out_of_hand(self._tx, [Node("memory", *ref) for ref in refs]))
        return [ref for ref in refs if ref not in beyond]

    def _may_change(self, memory: Memory) -> bool:
        return not self._by_model or (memory.kind != "episode" and not memory.is_a_persons)

    def _redact(
        self, node_type: NodeType, refs: list[Ref], quotes: Quotes, fields: Shape = _FIELDS
    ) -> set[Ref]:
        """Returns those that hold a quote."""
        shape = fields if node_type == "memory" else "data"
        return {
            row.ref
            for row, payload in self._rows(node_type, refs)
            if quotes.may_be_in(part := redactable(row, payload))
            and self._add(row, payload, quotes.find(part, shape), quotes)
        }

    def _drop_cached(self, refs: list[Ref], quotes: Quotes) -> None:
        self._copies |= {
            Node("cache", *row.ref)
            for row, payload in self._rows("cache", refs)
            if quotes.may_be_in(payload)
            and (quotes.find(payload) or members.find(payload, {}, quotes.find, self._key).renames)
        }

    def _rows(self, node_type: NodeType, refs: list[Ref]) -> Iterable[tuple[Any, Any]]:
        for row, payload in queries.kept_records.opened(self._tx, node_type, refs):
            is_revision = isinstance(row, Revision)
            if not (
                is_revision
                and Node("revision", row.space, row.ref.id, row.number) in self._planned.erased
            ):
                yield row, payload

    def _add(
        self, row: Any, payload: Any, spans: Collection[Span], words: Quotes | Mention
    ) -> bool:
        """With the names that hold the words. Returns whether there is anything to redact."""
        shape = _FIELDS if isinstance(row, Revision) else {}
        renames = members.find(redactable(row, payload), shape, words.find, self._key).renames
        if spans or renames:
            earlier = self.edits.get(row.place, Rewrite(row, payload, []))
            self.edits[row.place] = Rewrite(
                row, payload, sorted({*earlier.spans, *spans}), sorted({*earlier.renames, *renames})
            )
        return bool(spans or renames)

    def _staying(self, refs: Iterable[Ref]) -> list[Ref]:
        return [ref for ref in refs if ref not in self._gone]
