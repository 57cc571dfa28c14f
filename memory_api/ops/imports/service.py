"""Write a file's items for one owner, a batch at a time, through the write policy."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from memory_api.core.errors import Invalid, NotFound, StaleRevision, TooLarge
from memory_api.core.ids import Ref
from memory_api.core.validation import validated
from memory_api.memory import review, save, screen, succession
from memory_api.memory.schemas import MemoryWrite, WriteResult
from memory_api.memory.screen import Draft, Screened
from memory_api.ops.imports.erased import ErasedSince, ref_of
from memory_api.ops.imports.items import Broken, Caveat, Entry, Item, Place, Skipped
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction

OUTCOMES = ("stored", "duplicate", "review", "rejected", "skipped", "broken")

_BATCH_ITEMS = 200
_BATCH_CHARACTERS = 1_000_000


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # By reason.
    former_owners: set[str] = field(default_factory=set)
    caveats: list[str] = field(default_factory=list)


class _DryRun(Exception):
    """Rolls a batch back."""


class Importer:
    """Imports for one owner. Each batch commits and duplicates are skipped, so a rerun resumes."""

    def __init__(
        self,
        services: Services,
        caller: Caller,
        owner: str,
        *,
        dry_run: bool,
        report: Callable[[Place, str], None],
        keep_confirmations: bool = False,
        restore_erased: bool = False,
    ) -> None:
        validated(MemoryWrite, {"owner": owner})
        self._services = services
        self._caller = caller
        self._space = caller.space_to_write(owner)
        self._dry_run = dry_run
        self._report = report
        self._keep_confirmations = keep_confirmations
        self._restore_erased = restore_erased
        self._erased = ErasedSince(services.ledger)
        self._batch: list[tuple[Item, Screened]] = []
        self._characters = 0
        self._new_ids: dict[str, Ref] = {}  # By the id that a memory had in our own export.
        self._tried: set[tuple[bytes, datetime | None]] = set()  # What a dry run would have kept.
        self._refused: set[str | None] = set()  # The former ids of what was erased.
        self._successors: dict[str, str] = {}  # By former ids, for what this import has stored.
        self.tally = Tally()

    def run(self, entries: Iterable[Entry]) -> Tally:
        for entry in sources_first(entries):
            if isinstance(entry, Item):
                self._take(entry)
            else:
                self._pass_over(entry)
        self._flush()
        self._link()
        return self.tally

    def _link(self) -> None:
        """Last, since a successor may come anywhere in the file."""
        pairs = [
            (self._new_ids[old], self._new_ids[new])
            for old, new in self._successors.items()
            if old in self._new_ids and new in self._new_ids
        ]
        for start in range(0, len(pairs), _BATCH_ITEMS):
            with self._services.transaction(self._caller, self._space) as tx:
                tx.lock([self._space.id])
                for old, new in pairs[start : start + _BATCH_ITEMS]:
                    found = queries.memories.usable_memories(tx, [old, new])
                    if old in found and new in found and not found[old].superseded_by:
                        succession.link(tx, found[new], [found[old]])

    def _pass_over(self, entry: Skipped | Broken | Caveat) -> None:
        if isinstance(entry, Caveat):
            self.tally.caveats.append(f"{entry.place}: {entry.message}")
            self._report(entry.place, entry.message)
        elif isinstance(entry, Broken):
            self.tally.outcomes["broken"] += 1
            self._report(entry.place, entry.cause)
        else:
            self.tally.outcomes["skipped"] += 1
            self.tally.skipped[entry.reason] += 1

    def _take(self, item: Item) -> None:
        if item.former_owner:
            self.tally.former_owners.add(item.former_owner)
        body = {**item.body, "owner": self._space.owner}
        if item.former_owner not in (None, self._space.owner) and not item.former_id:
            # Or several people's rows could never be told apart again.
            body["metadata"] = {"former_owner": item.former_owner, **body.get("metadata", {})}
        if any(waiting.former_id in item.former_sources for waiting, _ in self._batch):
            self._flush()
        try:
            write = validated(MemoryWrite, body)
            if write.expires_at and write.expires_at <= self._services.clock():
                return self._pass_over(Skipped("a memory that has expired", item.place))
            draft = self._with_sources(item, screen.from_write(self._services, self._caller, write))
        except (Invalid, NotFound, TooLarge) as problem:
            return self._pass_over(Broken(problem.detail, item.place))
        # Our own export says which links there are.
        draft = replace(
            draft, despite_erasure=self._restore_erased, infers_links=not item.former_id
        )
        self._batch.append((item, screen.decided(self._caller, draft)))
        self._characters += len(repr(item.body))
        if len(self._batch) >= _BATCH_ITEMS or self._characters >= _BATCH_CHARACTERS:
            self._flush()
        return None

    def _with_sources(self, item: Item, draft: Draft) -> Draft:
        if draft.sources:
            with self._services.transaction(self._caller) as tx:
                found = queries.memories.readable_memories(tx, draft.sources)
            queries.memories.all_of(found, draft.sources, "provenance.derived_from")
        remapped = [self._new_ids[id_] for id_ in item.former_sources if id_ in self._new_ids]
        lost = {*item.former_sources} - self._new_ids.keys() - self._refused
        if lost and not self._dry_run:
            self._report(item.place, "a source of it is not in the file, so that link is lost")
        return replace(draft, sources=[*draft.sources, *remapped])

    def _flush(self) -> None:
        batch, self._batch, self._characters = self._batch, [], 0
        if batch:
            with self._services.transaction(self._caller, self._space) as tx:
                batch = self._not_yet_there(tx, batch)
        if not batch:
            return
        writes = [write for _, write in batch]
        if not self._dry_run:
            writes = screen.with_chunks(self._services, self._caller, writes)
        with suppress(_DryRun), self._services.transaction(self._caller) as tx:
            results = [
                self._confirmed(tx, result) if item.was_confirmed else result
                for (item, _), result in zip(batch, save.store(tx, writes), strict=True)
            ]
            if self._dry_run:
                raise _DryRun
        for (item, _), result in zip(batch, results, strict=True):
            self.tally.outcomes[result.outcome] += 1
            if result.memory is None:
                rules = ", ".join(r.rule for r in result.reasons if r.action == "reject")
                self._report(item.place, f"rejected by the rule {rules}")
            elif item.former_id and not self._dry_run:
                self._new_ids[item.former_id] = Ref.parse(result.memory.id, "mem")
                if item.former_successor:
                    self._successors[item.former_id] = item.former_successor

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

    def _not_yet_there(
        self, tx: Transaction, batch: list[tuple[Item, Screened]]
    ) -> list[tuple[Item, Screened]]:
        """Drop duplicates and the erased before embedding, which is most of a write's cost."""
        prints = [save.fingerprint_of(tx, write.draft) for _, write in batch]
        known: dict[tuple[bytes | None, datetime | None], Ref] = {}
        # Any revision counts, or a repeated import would undo a correction or refill a slot.
        for memory, revision in queries.memories.with_fingerprints(tx, self._space.id, prints):
            known[revision.fingerprint, None] = memory.ref
            known[revision.fingerprint, revision.observed_at] = memory.ref
        originals = [ref for item, _ in batch if (ref := self._original(item))]
        still_here = queries.memories.live_memories(tx, originals)
        fresh = []
        erased = self._erased.among(tx, [item for item, _ in batch])
        for (item, write), fingerprint, is_erased in zip(batch, prints, erased, strict=True):
            identity = (fingerprint, write.draft.observed_at)
            original = None if is_erased else self._original(item)
            there = original if original in still_here else known.get(identity)
            if there or identity in self._tried:
                self.tally.outcomes["duplicate"] += 1
                if there and item.former_id:
                    self._new_ids[item.former_id] = there
            elif is_erased and not self._restore_erased:
                self._refused.add(item.former_id)
                self.tally.outcomes["rejected"] += 1
                self._report(item.place, f"rejected by the rule {save.PREVIOUSLY_ERASED.rule}")
            else:
                fresh.append((item, write))
                if self._dry_run and write.decision.verdict != "reject":
                    self._tried.add(identity)
        return fresh

    def _original(self, item: Item) -> Ref | None:
        """The memory itself, if this is its owner's export coming back."""
        ref = ref_of(item.former_id)
        return ref if ref and ref.space == self._space.id else None


def sources_first(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The same entries, but a memory with a source that has not come yet waits until the end.

    A correction can give a memory a source that is newer, and so comes later in an export.
    """
    seen: set[str | None] = set()
    waiting: list[Item] = []
    for entry in entries:
        if isinstance(entry, Item):
            if not seen.issuperset(entry.former_sources):
                waiting.append(entry)
                continue
            seen.add(entry.former_id)
        yield entry
    yield from _depth_first(waiting)


def _depth_first(items: list[Item]) -> Iterator[Item]:
    """Order the items so that each follows its sources. In a cycle, one has to go first."""
    places = {item.former_id: place for place, item in enumerate(items)}
    reached: set[int] = set()
    stack = [(place, False) for place in reversed(range(len(items)))]
    while stack:
        place, is_ready = stack.pop()
        if is_ready:
            yield items[place]
        elif place not in reached:
            reached.add(place)
            stack.append((place, True))
            stack += [(places[id_], False) for id_ in items[place].former_sources if id_ in places]
