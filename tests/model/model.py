"""What each write, review and hold does, from the contract and the docs, and not the product.

A method raises before it changes anything. `settle` then works out labels and expiry afresh from
the whole lineage, where the product passes them on step by step.
"""

from collections import Counter
from dataclasses import replace
from math import inf

from tests.model import erasure, expiry, withdrawal
from tests.model.access import Labels, Unspecified, require
from tests.model.records import DAY, Copy, Memory, Revision, Run

DEFAULT_RULES = [
    {"records": ["pending", "finished_run"], "max_age": 30 * DAY},
    {"records": ["context"], "max_age": 7 * DAY},
]


class Model:
    def __init__(self):
        self.now = 0
        self.rules = DEFAULT_RULES
        self.memories, self.records = [], []
        self.holds = {}  # From id to owner.
        self.erased, self.perhaps_erased = set(), set()  # Of records.
        self.blocked = set()  # The owner and origin of each revision that was redacted.
        self.keys, self.still_named = [], []  # The second: keys, with the erased owner.
        self.awaits_a_sweep = False  # Until then, a source that has lapsed still sets an expiry.
        self.reached = Counter()

    def live(self, type_):
        return [record for record in self.records if record.live and isinstance(record, type_)]

    # Writing

    def write(self, key, owner, new, slot=None, labels=None, floor=None):
        """`labels` holds those that the write names, and `floor` those that a run has read."""
        require(key.writes(owner), 403)
        same_origin = {r for r in self.revisions_of(owner) if new.origin and r.origin == new.origin}
        self.note("erased origin", same_origin & self.erased)
        require(not same_origin & self.erased, 422)
        require(not new.origin or (owner, new.origin) not in self.blocked, 422)
        require(not any(r.live and r.withdrawn_with for r in same_origin), 422)
        # One that expired while it was withdrawn keeps its origin blocked until it is swept.
        unswept = any(r.withdrawn_with and r.fate != "destroyed" for r in same_origin)
        if unswept or same_origin & self.perhaps_erased:
            raise Unspecified
        require(all(source.memory.usable_by(key) for source in new.sources), 404)
        seen = [m for m in self.memories if m.owner == owner and m.usable_by(key)]
        for equal in (m.current for m in seen if m.current.number == 1):
            if (equal.content, equal.kind) == (new.content, new.kind):
                return equal  # The machine repeats a text only by repeating its whole write.
        holder = next((m for m in reversed(seen) if slot and m.slot == slot), None)
        if holder and any(holder in {s.memory, *s.memory.ancestors} for s in new.sources):
            raise Unspecified  # A lineage with a loop.
        labels = replace(holder.labels if holder else Labels(), **labels or {}) & (
            floor or Labels()
        )
        waits = (
            new.gives_orders
            or (new.run is not None and new.source != "user")
            or any(source.waits or source.owner != owner for source in new.sources)
        )
        self.note("slot rewritten", holder)
        memory = holder or Memory(owner, slot)
        return self._store(key, memory, new, memory.current, labels, waits, bool(new.sources))

    def change(self, key, base, content=None, labels=None, asked=None, purges=False):
        require(base.memory.seen_by(key), 404)
        require(key.writes(base.owner), 403)
        require(base in (base.memory.current, base.memory.queued) and base.seen_by(key), 409)
        require(not base.memory.withdrawn, 409)
        by_owner = key.speaks_for(base.owner)
        own_source = "user" if key.role == "user" and not key.is_models else "model"
        takes_over = content or (key.is_models and base.source == "user")
        new = replace(
            base,
            source=own_source if takes_over else base.source,
            by_person=by_owner if takes_over else base.by_person,
            withdrawn_with=frozenset(),
            content=content or base.content,
            since=self.now if content else base.since,
            asked=asked or base.asked,
            purges=purges,
            gives_orders=base.gives_orders and not content,
            confirmed=base.confirmed and by_owner and not content,
            waiting_since=None,
            active_from=None,
            active_until=inf,
            pauses=(),
        )
        waits = (new.gives_orders and not new.confirmed) or (
            base.waits and not (by_owner and content)
        )
        labels = replace(base.labels, **labels or {})
        return self._store(key, base.memory, new, base, labels, waits)

    def _store(self, key, memory, new, base, labels, waits, new_sources=False):
        by_owner = key.speaks_for(memory.owner)
        protected = base and key.is_models and withdrawal.stakes_a_person(self, memory)
        waits = waits or protected
        for source in new.lineage:
            labels &= source.memory.labels if source.memory.live else Labels()
        require(not base or by_owner or not labels.looser_than(base.labels), 403)
        require(not (new_sources and labels.admit_nobody), 422)
        if base:
            back_in_review = memory.current.waits and any(r.confirmed for r in memory.revisions)
            waits = waits or ((memory.current.confirmed or back_in_review) and not by_owner)
            self._require_settled_labels(memory, new, labels, waits, protected)
            self.note("labels loosened", labels.looser_than(base.labels))
        else:
            self.memories.append(memory)
        new.memory, new.labels, new.number = memory, labels, len(memory.revisions) + 1
        memory.revisions.append(new)
        self.records.append(new)
        if waits:
            new.waiting_since = self.now
            memory.queued = memory.current if protected and memory.current.waits else new
        if protected:
            self.note("a model's change waits")
        elif waits and base and not memory.current.waits:
            self.note("change waits")
        else:
            self._make_current(new, key)
        return new

    def _require_settled_labels(self, memory, new, labels, waits, protected):
        """The revisions of one derived memory may disagree. Which then holds is left open."""
        others = [r for r in memory.revisions if r.live]
        if not any(r.sources for r in (new, *others)):
            return
        drafts = [r.labels for r in others if r.waits]
        stays = protected or (waits and not memory.current.waits)
        mixed = stays or drafts or any(r.sources != new.sources for r in others)
        if (labels.looser_than(memory.labels) and mixed) or (
            not stays and any(draft.looser_than(labels) for draft in drafts)
        ):
            raise Unspecified

    def _make_current(self, new, key):
        memory, old = new.memory, new.memory.current
        memory.current = new
        if old and old is not new and not old.waits:
            old.active_until = self.now
        if not new.waits:
            if new.active_from:
                new.pauses += ((new.active_until, self.now),)
            new.active_from, new.active_until = new.active_from or self.now, inf
            earlier = memory.revisions[: new.number - 1]
            for revision in earlier:
                revision.overtaken = revision.waits
                if revision.active_from:
                    revision.waiting_since = None  # It served once, so it is history.
        memory.queued = new if new.waits else next(reversed(memory.drafts), None)
        if old and (old.content, old.since) != (new.content, new.since):
            self._corrected(memory)
        if new.purges and not new.waits:
            self.note("history purged", any(r.live for r in earlier))
            erasure.destroy(self, earlier, key, purged=memory)

    def _corrected(self, memory):
        doubted = {memory}
        while more := {
            m
            for m in self.memories
            if m.live and m not in doubted and any(s.memory in doubted for s in m.current.lineage)
        }:
            doubted |= more
        copies = [c for c in self.live(Copy) if any(s.memory in doubted for s in c.sources)]
        self.note("copy dropped by a correction", copies)
        self.end(copies)
        for heir in doubted - {memory}:
            if heir.current.kind == "summary" and not heir.current.is_spared:
                self.note("summary dropped")
                self.end(heir.revisions)
            elif not heir.current.waits:
                self.note("sent back to review")
                self.note("sent back while a change waits", heir.drafts)
                heir.current.waiting_since = heir.current.active_until = self.now
                heir.queued = heir.current

    def decide(self, key, memory, action):
        require(memory.seen_by(key), 404)
        require(key.governs(memory.owner), 403)
        if memory.withdrawn and action == "reject":
            erasure.reject_withdrawn(self, key, memory)
            return
        if memory.withdrawn:
            withdrawal.bring_back(self, memory)
            action = "confirm"
        if action == "confirm" and not memory.current.waits:
            memory.current.confirmed = True
            return
        draft = memory.queued
        require(draft and draft.live, 409)
        self.note("rejected" if action == "reject" else "approved")
        if action != "reject":
            draft.confirmed, draft.waiting_since, draft.withdrawn_with = True, None, frozenset()
            self._make_current(draft, key)
            return
        memory.queued = next((r for r in reversed(memory.drafts) if r is not draft), None)
        self.note("another draft waits again", memory.queued)
        rejected = [draft]
        if memory.queued and memory.current is draft:
            self._make_current(memory.queued, key)
        elif memory.current is draft and (earlier := self._a_persons_last_words(memory)):
            self.note("a person's earlier words wait")
            earlier.labels, earlier.waiting_since = memory.labels, self.now
            self._make_current(earlier, key)
            rejected = memory.revisions[earlier.number :]
        going = self.with_heirs(rejected, sparing=True)
        self.end(going)
        # What a hold keeps is destroyed only by the sweep after its release.
        is_held = memory.owner in self.holds.values()
        for revision in rejected if memory.live else ():
            revision.unlinked_if = ("destroyed",) if is_held else ("hidden", "destroyed")
        self.note("outlived a source", self.is_outlived(going))

    def _a_persons_last_words(self, memory):
        theirs = [r for r in reversed(memory.revisions) if r.live and r.is_a_persons]
        others = [r for r in theirs if r.active_from and r.since != memory.current.since]
        return next((r for r in others if expiry.had_it_stayed(self, r) > self.now), None)

    # Copies and runs

    def cache(self, key, entry):
        require(key.writes(entry.owner), 403)
        require(all(source.memory.usable_by(key) for source in entry.sources), 404)
        self.end([c for c in self.live(Copy) if (c.owner, c.id) == (entry.owner, entry.id)])
        self.records.append(entry)

    def searchable(self, key, owners):
        require(all(key.reaches(owner) for owner in owners), 403)
        current = (m.current for m in self.memories if m.owner in owners)
        return [
            revision for revision in current if not revision.is_pending and revision.seen_by(key)
        ]

    def start(self, key, run):
        require(key.writes(run.owner), 403)
        require(not run.run or run.run.seen_by(key), 404)
        run.only_by_tokens = key.is_models
        run.guards = list(run.run.guards) if run.run else []
        self.records.append(run)

    def advance_run(self, key, run, finish=False):
        require(run.seen_by(key), 404)
        require(key.writes(run.owner), 403)
        require(not run.finished, 409)
        run.since, run.finished = self.now, finish
        run.only_by_tokens &= key.is_models

    def delete_run(self, key, run):
        require(run.seen_by(key) or (run.live and key.governs(run.owner)), 404)
        require(key.writes(run.owner), 403)
        require(run.only_by_tokens or not key.is_models, 403)
        self.end([run, *(copy for copy in self.live(Copy) if copy.run is run)])

    def exposure(self, run):
        """The labels of all that the run and its kin have read."""
        labels = Labels()
        for kin in self.records:
            if isinstance(kin, Run) and kin.root is run.root:
                if not kin.live or not all(r.live and r is r.memory.current for r in kin.read):
                    raise Unspecified  # What has been destroyed is unknown.
                for revision in kin.read:
                    labels &= revision.memory.labels
        return labels

    # Removal

    def with_heirs(self, roots, sparing=False):
        doomed, more = set(), set(roots)
        while more:
            doomed |= more
            more = {
                record
                for record in self.records
                if record not in doomed
                and (
                    record.run in doomed
                    or doomed & (self._exposed_to(record) if sparing else record.lineage)
                    or (isinstance(record, Revision) and record.memory.current in doomed)
                )
            }
        return doomed

    def _exposed_to(self, record):
        """The sources whose rejection would take it."""
        if isinstance(record, Revision) and record.is_spared:
            return set()
        return {r for source in record.sources for r in (source, *self._exposed_to(source))}

    def is_outlived(self, gone):
        return any(heir.lineage & {*gone} for heir in self.live(Revision))

    def end(self, records, fate="hidden"):
        for record in records:
            if record.live:
                record.fate = "kept" if record.owner in self.holds.values() else fate

    # Holds, time and retention

    def release(self, hold_id):
        owner = self.holds.pop(hold_id)
        if owner not in self.holds.values():
            for record in self.records:
                if record.owner == owner and record.fate == "kept":
                    record.fate = "hidden"

    def sweep(self):
        self.awaits_a_sweep = False
        for run in self.live(Run):
            run.guards = [
                g
                if self.now < g.until
                else replace(g, until=self.now + DAY / 2, is_half_spent=True)
                for g in run.guards
                if self.now < g.until or not g.is_half_spent
            ]
        for key, owner in [
            named for named in self.still_named if named[1] not in self.holds.values()
        ]:
            key.forget(owner)
            self.still_named.remove((key, owner))
        for record in self.records:
            if record.fate == "hidden" and record.owner not in self.holds.values():
                record.fate = "destroyed"

    def settle(self):
        while self._inherit_labels():
            self.note("labels followed a source")
        expiry.settle(self)

    def _inherit_labels(self):
        tightened = False
        for revision in self.live(Revision):
            memory = revision.memory
            served = [r for r in memory.revisions if r.active_from or r is memory.current]
            for source in {s.memory for r in (revision, *served) if r.live for s in r.lineage}:
                if source.live and revision.labels.looser_than(source.labels):
                    revision.labels &= source.labels
                    tightened = True
        return tightened

    def keeps_for(self, owner):
        return any(r.owner == owner and r.fate in ("live", "kept") for r in self.records)

    def revisions_of(self, owner):
        return [r for memory in self.memories if memory.owner == owner for r in memory.revisions]

    def note(self, state, condition=True):
        self.reached[state] += bool(condition)
