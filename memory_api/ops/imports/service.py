"""Write a source's items, a batch at a time, through the write policy."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from memory_api.core.errors import Invalid, NotFound, StaleRevision, TooLarge
from memory_api.core.ids import Ref
from memory_api.core.validation import validated
from memory_api.memory import review, save, screen
from memory_api.memory.schemas import MemoryWrite, WriteResult
from memory_api.memory.screen import Draft, Screened
from memory_api.ops.imports import chats
from memory_api.ops.imports.erased import ErasedSince, ref_of
from memory_api.ops.imports.items import Broken, Entry, Item, Place, Skipped, UnreadableFile
from memory_api.ops.imports.links import Links
from memory_api.ops.imports.order import sources_first
from memory_api.ops.imports.tally import Tally
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction

_BATCH_ITEMS = 200
_BATCH_CHARACTERS = 1_000_000

Batch = list[tuple[Item, Screened]]


class _DryRun(Exception):
    """Rolls a batch back."""


class Importer:
    """Each batch commits and duplicates are skipped, so a rerun resumes.

    `owner` is None if each item names its own.
    """

    def __init__(
        self,
        services: Services,
        caller: Caller,
        owner: str | None,
        *,
        dry_run: bool,
        report: Callable[[Place, str], None],
        keep_confirmations: bool = False,
        restore_erased: bool = False,
    ) -> None:
        if owner is not None:
            validated(MemoryWrite, {"owner": owner})
        self._services = services
        self._caller = caller
        self._owner = owner
        self._dry_run = dry_run
        self._keep_confirmations = keep_confirmations
        self._restore_erased = restore_erased
        self._erased = ErasedSince(services.ledger)
        self._links = Links()
        self._batch: Batch = []  # Turns of one chat, or else no turns.
        self._characters = 0
        self._tried: set[tuple[bytes, datetime | None]] = set()  # What a dry run would have kept.
        self._refused: set[str | None] = set()  # The former ids of what was erased.
        self.tally = Tally(report)

    def run(self, entries: Iterable[Entry]) -> Tally:
        try:
            for entry in sources_first(entries):
                if isinstance(entry, Item):
                    self._take(entry)
                else:
                    self.tally.pass_over(entry)
        except UnreadableFile:
            self._flush()  # A store may fail at any page, and those before it are sound.
            raise
        self._flush()
        return self.tally

    def _take(self, item: Item) -> None:
        if item.former_owner:
            self.tally.former_owners.add(item.former_owner)
        body = {**item.body, "owner": self._owner or item.owner}
        if item.former_owner not in (None, body["owner"]) and not item.former_id:
            # Or several people's rows could never be told apart again.
            body["metadata"] = {"former_owner": item.former_owner, **body.get("metadata", {})}
        if any(waiting.former_id in item.former_sources for waiting, _ in self._batch):
            self._flush()
        try:
            write = validated(MemoryWrite, body)
            if write.expires_at and write.expires_at <= self._services.clock():
                return self.tally.pass_over(Skipped("a memory that has expired", item.place))
            draft = self._with_sources(item, screen.from_write(self._services, self._caller, write))
        except (Invalid, NotFound, TooLarge) as problem:
            return self.tally.pass_over(Broken(problem.detail, item.place))
        draft = replace(
            draft,
            despite_erasure=self._restore_erased,
            infers_links=not item.former_id,  # Our own export says which links there are.
            by_person=draft.by_person or item.by_person,
            message=item.message,
        )
        self._add((item, screen.decided(self._caller, draft)))
        return None

    def _add(self, pair: tuple[Item, Screened]) -> None:
        if self._batch and _chat(self._batch[-1]) != _chat(pair):
            self._flush()
        self._batch.append(pair)
        self._characters += len(repr(pair[0].body))
        if len(self._batch) >= _BATCH_ITEMS or self._characters >= _BATCH_CHARACTERS:
            self._flush()

    def _with_sources(self, item: Item, draft: Draft) -> Draft:
        if draft.sources:
            with self._services.transaction(self._caller) as tx:
                found = queries.memories.readable_memories(tx, draft.sources)
            queries.memories.all_of(found, draft.sources, "provenance.derived_from")
        new_ids = self._links.new_ids
        remapped = [new_ids[id_] for id_ in item.former_sources if id_ in new_ids]
        lost = {id_ for id_ in item.former_sources if id_ not in new_ids} - self._refused
        if lost and not self._dry_run:
            self.tally.report(item.place, "a source of it is not in the file, so that link is lost")
        return replace(draft, sources=[*draft.sources, *remapped])

    def _flush(self) -> None:
        batch, self._batch, self._characters = self._batch, [], 0
        if batch and _chat(batch[0]):
            # The erased turns are left, to be rejected or restored as plain episodes.
            services, caller = self._services, self._caller
            batch = chats.add(services, caller, batch, self.tally, dry_run=self._dry_run)
        by_space: defaultdict[Space, Batch] = defaultdict(list)
        for item, write in batch:
            by_space[write.draft.space].append((item, write))
        for space, own in by_space.items():
            with self._services.transaction(self._caller, space) as tx:
                fresh = self._not_yet_there(tx, space, own)
            if fresh:
                self._store(fresh)

    def _store(self, batch: Batch) -> None:
        items, writes = [item for item, _ in batch], [write for _, write in batch]
        if not self._dry_run:
            writes = screen.with_chunks(self._services, self._caller, writes)
        with suppress(_DryRun), self._services.transaction(self._caller) as tx:
            results = [
                self._confirmed(tx, result) if item.was_confirmed else result
                for item, result in zip(items, save.store(tx, writes), strict=True)
            ]
            if self._dry_run:
                raise _DryRun
            for item, result in zip(items, results, strict=True):
                self._mark(tx, item, result)
        for item, result in zip(items, results, strict=True):
            if result.memory is None:
                self.tally.reject(item.place, result.reasons)
            else:
                self.tally.outcomes[result.outcome] += 1

    def _mark(self, tx: Transaction, item: Item, result: WriteResult) -> None:
        """Give it what no write can set."""
        if result.memory is None:
            return
        ref, is_new = Ref.parse(result.memory.id, "mem"), result.outcome != "duplicate"
        self._links.make(tx, self._links.note(item, ref, is_new=is_new))
        if item.is_archived and is_new:
            for memory in queries.memories.live_memories(tx, [ref]).values():
                if memory.revision == result.memory.revision:
                    tx.update(memory, archive_at=tx.now)

    def _confirmed(self, tx: Transaction, result: WriteResult) -> WriteResult:
        """Confirm as the file says, but only if the operator asks: anyone can edit a file."""
        memory = result.memory
        if not self._keep_confirmations or memory is None or result.outcome == "duplicate":
            return result
        # The import itself may have filled the slot again, later in this batch.
        with suppress(StaleRevision):
            review.confirm_within(tx, memory.id, memory.revision)
            return result.model_copy(update={"outcome": "stored"})
        return result

    def _not_yet_there(self, tx: Transaction, space: Space, batch: Batch) -> Batch:
        """Drop duplicates and the erased before embedding, which is most of a write's cost."""
        prints = [write.draft.hashes.fingerprint for _, write in batch]
        known: dict[tuple[bytes | None, datetime | None], Ref] = {}
        # Any revision counts, or a repeated import would undo a correction or refill a slot.
        for memory, revision in queries.memories.with_fingerprints(tx, space.id, prints):
            known[revision.fingerprint, None] = memory.ref
            known[revision.fingerprint, revision.observed_at] = memory.ref
        items = [item for item, _ in batch]
        originals = [ref for item in items if (ref := _original(item, space))]
        still_here = queries.memories.live_memories(tx, originals)
        origins = [item.body["provenance"]["origin"] for item in items]
        blocked = queries.origins.erased(tx, space.id, origins)
        fresh = []
        facts = zip(batch, prints, origins, self._erased.among(tx, items), strict=True)
        for (item, write), fingerprint, origin, is_erased in facts:
            identity = (fingerprint, write.draft.observed_at)
            original = None if is_erased else _original(item, space)
            there = original if original in still_here else known.get(identity)
            if there or identity in self._tried:
                self.tally.outcomes["duplicate"] += 1
                if there:
                    self._links.make(tx, self._links.note(item, there, is_new=False))
            elif (is_erased or origin in blocked) and not self._restore_erased:
                self._refused.add(item.former_id)
                self.tally.reject(item.place, [save.PREVIOUSLY_ERASED])
            else:
                fresh.append((item, write))
                if self._dry_run and write.decision.verdict != "reject":
                    self._tried.add(identity)
        return fresh


def _chat(pair: tuple[Item, Screened]) -> tuple[str, str] | None:
    return chats.chat_of(pair) if pair[0].is_turn else None


def _original(item: Item, space: Space) -> Ref | None:
    """The memory itself, if this is its owner's export coming back."""
    ref = ref_of(item.former_id)
    return ref if ref and ref.space == space.id else None
